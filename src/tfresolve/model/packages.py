"""A package as a lock holds it: all that identifies the file, and no address."""

from dataclasses import dataclass
from typing import ClassVar
from urllib.parse import unquote


@dataclass(frozen=True, kw_only=True)
class CondaPackage:
    manager: ClassVar[str] = "conda"
    name: str
    version: str
    build: str
    build_number: int = 0
    channel: str
    subdir: str
    file: str
    sha256: str
    md5: str
    size: int = 0
    noarch: str = ""
    depends: tuple[str, ...] = ()
    constrains: tuple[str, ...] = ()
    provides: tuple[str, ...] = ()
    """The Python distributions in it, as `name==version` with PyPI's names."""
    held_by: tuple[str, ...] = ()
    """What rules out a later version."""

    @property
    def distributions(self) -> dict[str, str]:
        return {name: version for name, _, version in (p.partition("==") for p in self.provides)}

    @property
    def identity(self) -> str:
        return self.sha256


@dataclass(frozen=True, kw_only=True)
class PipPackage:
    manager: ClassVar[str] = "pip"
    name: str
    version: str
    index: str = ""
    """An extra index that the request names. Empty for PyPI, or whatever stands in for it."""
    url: str = ""
    """If no index has it: an address, `file:` and a relative path, or `git+` and a commit."""
    revision: str = ""
    """The branch or tag that led to that commit."""
    file: str
    sha256: str = ""
    """Empty only for a commit."""
    requires_python: str = ""
    extras: tuple[str, ...] = ()
    requires: tuple[str, ...] = ()
    """Its own words, markers included, less what only other extras need."""
    built_with: tuple[str, ...] = ()
    """For an sdist: the files of the lock's build tools that turn it into a wheel."""
    held_by: tuple[str, ...] = ()

    @property
    def distributions(self) -> dict[str, str]:
        return {self.name: self.version}

    @property
    def identity(self) -> str:
        return self.sha256 or self.url

    @property
    def path(self) -> str:
        """For a file of the project's own: from the request's root."""
        return unquote(self.url.removeprefix("file:")) if self.url.startswith("file:") else ""

    @property
    def local_file(self) -> str:
        """Like `path`, and also for one from a folder of links."""
        in_folder = self.index and "://" not in self.index
        return f"{self.index}/{self.file}" if in_folder else self.path

    @property
    def digest(self) -> str:
        """Its hash, or else its commit."""
        return self.sha256 or self.url.partition("#")[0].rpartition("@")[2]

    @property
    def is_wheel(self) -> bool:
        return self.file.endswith(".whl")


Package = CondaPackage | PipPackage
