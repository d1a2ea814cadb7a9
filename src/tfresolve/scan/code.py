"""Reads a repository's source files, and those that they import."""

import gc
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from posixpath import dirname

from packaging.specifiers import SpecifierSet

from tfresolve.errors import InputError
from tfresolve.graphs import reachable
from tfresolve.scan import roles
from tfresolve.scan.documents.shell import Instructions
from tfresolve.scan.facts import ClueKind, PythonClue, Skipped, SourceFile
from tfresolve.scan.listing import Listing, parents, read_limited
from tfresolve.scan.native import read_native
from tfresolve.scan.notebook import Notebook, NotPython, read_notebook
from tfresolve.scan.python.index import ModuleIndex
from tfresolve.scan.python.link import link
from tfresolve.scan.python.locate import Locator
from tfresolve.scan.python.module import Module
from tfresolve.scan.python.parsing import Code, decode, parse
from tfresolve.scan.python.resolve import Resolver
from tfresolve.scan.python.statements import read_module

MOST_FILES = 25_000
LARGEST_FILE = 2 << 20
LARGEST_NOTEBOOK = 50 << 20
_GIT_LFS = b"version https://git-lfs"
_CYTHONS_OWN = re.compile(r"(?m)^(?!(from [\w.]+ )?import [\w.,* ]+$).*|^\w+ cython\b.*")


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Pause the cycle collector, which would walk every fact so far again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _unparsed(path: str, content: bytes, error: Exception) -> Skipped:
    if isinstance(error, NotPython):
        return Skipped(path, "not-python", str(error))
    if isinstance(error, RecursionError):
        hint = "split its longest expression"
        return Skipped(path, "limit", "its code is nested too deeply", hint)
    if content.startswith(_GIT_LFS):
        return Skipped(path, "unreadable", "it is a Git LFS pointer", "run `git lfs pull`")
    if not path.endswith(".ipynb"):
        return Skipped(path, "unreadable", str(error), "save it as UTF-8")
    if content.decode(errors="ignore").encode() != content:
        return Skipped(
            path, "unreadable", "it isn't in UTF-8, as a notebook must be", "save it as UTF-8"
        )
    return Skipped(path, "unreadable", str(error), "mend its JSON, until Jupyter opens it")


class CodeReader:
    """Reads source files, and keeps what was skipped on the way."""

    def __init__(self, listing: Listing) -> None:
        self._listing = listing
        self.native = read_native(listing)
        self._index = ModuleIndex(listing, self.native.modules, self._read)
        self._locator = Locator(self._index, listing.root.name)
        self._resolver = Resolver(self._index, self._locator)
        self._problems: dict[str, Skipped] = {}
        self._notebooks: dict[str, Notebook] = {}
        self.skipped: list[Skipped] = []
        self.unread: list[Skipped] = []
        """Those of `skipped` that are Python code, and of which nothing was read."""
        self.notebooks: list[Instructions] = []
        """What the notebooks that were read install and say."""

    @_collector_paused()
    def read(
        self, paths: Sequence[Path], in_readme: Collection[str] = (), most_files: int = MOST_FILES
    ) -> tuple[SourceFile, ...]:
        """Read `paths`, or else every file, and then the own modules that they import."""
        chosen = self._chosen(paths)
        files: dict[str, tuple[SourceFile, Module]] = {}

        def imports_of(path: str) -> Sequence[str]:
            if not (module := self._index.module(path)):
                return ()
            files[path] = link(module, self._resolver), module
            return files[path][0].local_imports

        order = reachable(chosen[:most_files], imports_of)
        seen = set(order)
        imported_files = {path for file, _ in files.values() for path in file.local_imports}
        self._note_skipped(order, imported_files)
        if past := [path for path in chosen if path not in seen]:
            detail = f"{len(past):,} source files are past the limit of {most_files:,}"
            self.skipped.append(Skipped(past[0], "limit", detail, "take one folder at a time"))
            self.unread.append(self.skipped[-1])
        self.notebooks = [
            self._notebooks[path].findings for path in order if path in self._notebooks
        ]

        members = self._package_members([file for file, _ in files.values()])
        return tuple(
            roles.with_role(
                self._with_relative_clue(file, module) if path in members else file,
                module,
                is_in_readme=path in in_readme,
                is_imported=path in imported_files,
                is_vendored=self._listing.is_vendored(path),
            )
            for path, (file, module) in sorted(files.items())
        )

    def _note_skipped(self, paths: Sequence[str], imported: Collection[str]) -> None:
        problems = {path: self._problems[path] for path in paths if path in self._problems}
        self.skipped = list(problems.values())
        self.unread = [
            problem
            for path, problem in problems.items()
            if problem.kind not in ("syntax-error", "not-python")
            if path in imported or not roles.is_tooling(path)
        ]

    def _chosen(self, paths: Sequence[Path]) -> list[str]:
        listing = self._listing
        if not paths:
            return [path for path in listing.sources if not listing.is_vendored(path)]
        chosen: list[str] = []
        for path in paths:
            wanted = self._inside_root(path)
            found = [
                source
                for source in listing.sources
                if source == wanted or wanted in parents(source)
                if not listing.is_vendored(source) or listing.is_vendored(f"{wanted}/")
            ]
            if not found and (listing.root / wanted).is_dir():
                raise InputError(f"{path} holds no Python file or notebook", hint="check the path")
            chosen += found or [wanted]
        return list(dict.fromkeys(chosen))

    def _inside_root(self, path: Path) -> str:
        """Return `path`, which is absolute or starts at the root, as the listing spells it."""
        root = self._listing.root
        full = root / path
        if not full.exists():
            raise InputError(f"{path} doesn't exist", hint="check the path")
        full = full.resolve() if full.is_dir() else full.parent.resolve() / full.name
        if not full.is_relative_to(root):
            raise InputError(f"{path} is outside {root}", hint="run from a folder that holds it")
        return "/".join(full.relative_to(root).parts)

    def _read(self, path: str) -> Module | None:
        largest = LARGEST_NOTEBOOK if path.endswith(".ipynb") else LARGEST_FILE
        content = self._listing.closed.get(path) or read_limited(self._listing.root, path, largest)
        if isinstance(content, Skipped):
            self._problems[path] = content
            return None
        try:
            module = read_module(path, self._parse(path, content))
        except (ValueError, SyntaxError, LookupError, RecursionError) as error:
            self._problems[path] = _unparsed(path, content, error)
            return None
        if module.syntax_error:
            detail = f"{module.syntax_error} doesn't parse"
            self._problems[path] = Skipped(path, "syntax-error", detail)
        return replace(module, has_hidden_names=True) if path.endswith(".pyx") else module

    def _parse(self, path: str, content: bytes) -> list[Code]:
        if path.endswith(".ipynb"):
            notebook = self._notebooks[path] = read_notebook(path, content)
            return [parse(text, number) for number, text in notebook.cells]
        if b"\0" in content:
            raise ValueError("it is binary or UTF-16, which Python can't read")
        text = decode(content)
        if path.endswith(".pyx"):  # Only its plain imports are Python for sure.
            text = _CYTHONS_OWN.sub("", text.replace("cimport numpy", "import numpy"))
        return [parse(text)]

    def _package_members(self, files: list[SourceFile]) -> set[str]:
        """Return the files that are imported as part of a package that is never on `sys.path`."""
        modules = [module for file in files if (module := self._index.module(file.path))]
        on_path = {folder for module in modules for folder in module.sys_path}
        imported = {
            path
            for file in files
            for path in file.local_imports
            if dirname(path) != dirname(file.path) and dirname(path) not in file.search_path
        }
        return {
            p for p in imported if self._index.is_package(dirname(p)) and dirname(p) not in on_path
        }

    def _with_relative_clue(self, file: SourceFile, module: Module) -> SourceFile:
        """Add the clue that a package's module imports its neighbour as only Python 2 allows."""
        for use in module.references:
            if not use.is_import or use.target.level or use.target.optional or use.in_main_guard:
                continue
            name = use.target.parts[0]
            entry = self._locator.locate(module, name)
            if entry and entry.place and dirname(entry.place) == dirname(module.path):
                kind: ClueKind = "implicit-relative-import"
                clue = PythonClue(SpecifierSet("<3"), kind, name, use.location, use.at_import_time)
                return replace(file, python=(*file.python, clue))
        return file
