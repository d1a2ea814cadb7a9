"""Caches a wheel's modules and bytecode at its first install, to link them into later ones.

An environment shares these files with the cache, and may have changed them, so each is hashed
before it is used again.
"""

import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from tfresolve.files import remove_tree, sha256_of

Hashes = Mapping[str, str]
"""The SHA-256 of each file, by its path below site-packages."""

_MANIFEST = "list.json"


class UnpackedWheel:
    def __init__(self, folder: Path, site_packages: Path) -> None:
        self._folder = folder
        self._site = site_packages
        self._draft = folder.with_name(f"{folder.name}.{os.urandom(6).hex()}")
        self._modules: Hashes = {}

    def link(self) -> Hashes | None:
        """Link the files into site-packages. Return the modules, or None if any file changed."""
        try:
            modules, bytecode = json.loads((self._folder / _MANIFEST).read_bytes())
            files, source = modules | bytecode, os.fspath(self._folder / "files")
            if any(sha256_of(f"{source}/{name}") != sha256 for name, sha256 in files.items()):
                return None
            _link(files, self._folder / "files", self._site, or_copy=True)
        except (OSError, ValueError, TypeError):
            return None
        return dict(modules)

    def store_modules(self, modules: Hashes) -> None:
        """Cache the modules. Call this before the next wheel can overwrite any of them."""
        with suppress(OSError):  # The cache is on another disk, where a copy would gain little.
            _link(modules, self._site, self._draft / "files")
            self._modules = modules

    def store_bytecode(self) -> None:
        """Cache the modules' bytecode, once it is compiled, and so complete the entry."""
        if not self._modules:
            return
        with suppress(OSError):  # Another install got there first.
            bytecode = {name: sha256_of(self._site / name) for name in self._bytecode()}
            _link(bytecode, self._site, self._draft / "files")
            (self._draft / _MANIFEST).write_text(json.dumps([self._modules, bytecode]), "ascii")
            remove_tree(self._folder)
            self._draft.rename(self._folder)

    def discard_draft(self) -> None:
        """Remove the entry if it was never completed."""
        with suppress(OSError):
            remove_tree(self._draft)

    def _bytecode(self) -> Iterator[str]:
        own = {
            name.removesuffix(".py")
            for name in self._modules
            if name.endswith(".py") and (self._site / name).samefile(self._draft / "files" / name)
        }
        for folder in {name[: name.rfind("/") + 1] for name in own}:
            for place in (f"{folder}__pycache__/", folder):  # Python 3's, and Python 2's.
                for path in (self._site / place).glob("*.pyc"):
                    if folder + path.name.partition(".")[0] in own:
                        yield place + path.name


def _link(names: Hashes, source: Path, destination: Path, or_copy: bool = False) -> None:
    """Hard-link files. Paths are strings, since pathlib is slow for TensorFlow's 20,000 files."""
    for folder in {name.rpartition("/")[0] for name in names}:
        (destination / folder).mkdir(parents=True, exist_ok=True)
    for name in names:
        old, new = f"{source}/{name}", f"{destination}/{name}"
        with suppress(FileNotFoundError):
            os.unlink(new)  # noqa: PTH108
        try:
            os.link(old, new)
        except OSError:
            if not or_copy:
                raise
            shutil.copy2(old, new)
