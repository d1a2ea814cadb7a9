"""A package as a lock holds it: all that identifies the file, and no address."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class CondaPackage:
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


@dataclass(frozen=True, kw_only=True)
class PipPackage:
    name: str
    version: str
    index: str = ""
    """An extra index that the request names. Empty for PyPI, or whatever stands in for it."""
    url: str = ""
    """If no index has it: an address, `file:` and a relative path, or `git+` and a commit."""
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
    def identity(self) -> str:
        return self.sha256 or self.url

    @property
    def is_wheel(self) -> bool:
        return self.file.endswith(".whl")


Package = CondaPackage | PipPackage
