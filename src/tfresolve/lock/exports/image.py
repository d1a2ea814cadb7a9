"""The shell commands that install a lock in an image, for Docker and for Apptainer.

micromamba links the conda packages. The installer that a bundle has does all the rest.
"""

import base64
import re
import shlex
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from tfresolve.errors import InputError
from tfresolve.knowledge.compilers import GCC
from tfresolve.knowledge.cuda_layout import cuda_layout
from tfresolve.lock import warnings
from tfresolve.lock.exports import explicit, requirements
from tfresolve.lock.model import Lock, UrlOf
from tfresolve.model import urls
from tfresolve.model.packages import PipPackage
from tfresolve.sources.gateway import bundle_name
from tfresolve.sources.git import Revision

BASE = "mambaorg/micromamba:2"
PREFIX = "/opt/env"

# Apptainer reads no section of over 64 kB. Docker gives a RUN to the shell as one argument.
_LARGEST_STEP = 50_000


@dataclass(frozen=True)
class Image:
    lock: Lock
    url_of: UrlOf
    index_url: Callable[[str], str]
    """Gives the address of the main index, or of one with a name."""
    installer: bytes

    def __post_init__(self) -> None:
        if not self.lock.target.platform.linux:
            raise InputError(
                f"an image needs a lock for Linux, and this one is for {self.lock.platform}",
                hint="lock with --platform linux-64",
            )

    @property
    def title(self) -> str:
        python = f" on Python {self.lock.stack.python}" if self.lock.stack.distribution else ""
        return f"{self.lock.label}: {self.lock.title}{python}, by tfresolve."

    def conda_steps(self) -> Iterator[list[str]]:
        """Yield the commands of each step that needs no file of the project."""
        lock = self.lock
        has_gcc = any(package.name == GCC for package in lock.conda)
        packages = ["build-essential"] if warnings.needs_compiler(lock) and not has_gcc else []
        packages += ["git"] if any(not package.sha256 for package in lock.pip) else []
        if packages:
            install = f"apt-get install --yes --no-install-recommends {' '.join(packages)}"
            yield ["apt-get update", install, "rm -rf /var/lib/apt/lists/*"]
        yield from _writing(explicit.lines(lock, self.url_of, md5=False), "conda.txt")
        yield [
            'micromamba create --yes --prefix "$PREFIX" --file "$PREFIX.setup/conda.txt"',
            "micromamba clean --yes --all",
        ]

    def pip_steps(self) -> Iterator[list[str]]:
        """Yield the commands of the other steps. They start in the project's folder."""
        packages = {bundle_name(p): p for p in (*self.lock.pip, *self.lock.build_tools)}
        downloads = (f"{name} {p.digest} {self._place_of(p)}" for name, p in packages.items())
        yield from _writing(downloads, "pip.txt")
        yield from _writing(base64.encodebytes(self.installer).decode().split(), "installer.txt")
        yield [
            'base64 --decode "$PREFIX.setup/installer.txt" > "$PREFIX.setup/installer.zip"',
            '"$PREFIX/bin/python" -BES "$PREFIX.setup/installer.zip" image "$PREFIX.setup/pip.txt"'
            ' "$PREFIX" "$PWD"',
            'rm -r "$PREFIX.setup"',
        ]

    def local_files(self) -> list[str]:
        """Return the packages that are files of the project."""
        paths = [p.local_file for p in (*self.lock.pip, *self.lock.build_tools) if p.local_file]
        if outside := next((path for path in paths if path.startswith(("../", "/"))), None):
            raise InputError(
                f"{outside} lies outside the project, where an image's build can't reach it",
                hint="move it into the project, and lock again",
            )
        return list(dict.fromkeys(paths))

    def _place_of(self, package: PipPackage) -> str:
        """Return a file's kind of source and its address, for `payload/standalone/download.py`."""
        if not package.sha256:
            return f"git {Revision.parse(package.url).repository}"
        if package.local_file:
            return f"file {package.local_file}"
        if package.url:
            return f"url {package.url.partition('#')[0]}"
        if package.index in self.lock.request.find_links:
            return f"page {package.index}"
        is_main = package.index in ("", "pypi")
        is_url = urls.is_url(package.index)
        index = package.index if is_url else self.index_url(package.index or "pypi")
        return f"{'pypi' if is_main else 'page'} {urls.joined(index, package.name)}"


def variables(lock: Lock) -> dict[str, str]:
    """Return those that the image sets itself, so that its user can change them."""
    found = lock.request.environment_variables
    if lock.stack.cuda:
        folders = (cuda_layout().driver_in_container, found.get("LD_LIBRARY_PATH"))
        found["LD_LIBRARY_PATH"] = ":".join(filter(None, folders))
        found = {
            "NVIDIA_VISIBLE_DEVICES": "all",
            "NVIDIA_DRIVER_CAPABILITIES": "compute,utility",
        } | found
    return found


def caveats(lock: Lock, other_base: str) -> Iterator[str]:
    """Yield warnings about what an image leaves out. `other_base` says how to choose one."""
    yield from requirements.unfilled_variables(lock)
    cuda = lock.stack.cuda
    if cuda and cuda.supplier == "system":
        yield (
            f"CUDA {cuda.version} and cuDNN {cuda.cudnn} aren't locked; {other_base}, "
            "for an image that has them and micromamba"
        )
    for path in (*lock.projects.values(), *lock.request.python_path):
        if path.startswith(("..", "/")):
            yield f"{path} lies outside the project, so the image lacks it; mount it when you run"


def one_line(text: str) -> str:
    if re.search(r"[\r\n]", text):
        raise InputError(
            f"an image's recipe can't hold the line break in {text!r}",
            hint="remove it, and lock again",
        )
    return text


def _writing(lines: Iterable[str], name: str) -> Iterator[list[str]]:
    """Yield the steps that write a file with printf. Only BuildKit reads here-documents."""
    parts: list[str] = [""]
    for line in lines:
        if len(parts[-1]) > _LARGEST_STEP:
            parts.append("")
        parts[-1] += f"    {shlex.quote(one_line(line))} \\\n"
    for part in parts:
        yield [
            'mkdir -p "$PREFIX.setup"',
            f"printf '%s\\n' \\\n{part}    >> \"$PREFIX.setup/{name}\"",
        ]
