"""The platform and Python that a lock is for: its wheel tags and marker values.

Nothing here reads the host, so any machine can lock for any other.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

from packaging import tags
from packaging.markers import Marker, UndefinedComparison, UndefinedEnvironmentName
from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

NEWEST_GLIBC = "2.60"
NEWEST_MACOS = (40, 0)

_MANYLINUX_ALIASES = {5: "manylinux1", 12: "manylinux2010", 17: "manylinux2014"}
_NATIVE = "-"  # No tag has a hyphen.


class Platform(NamedTuple):
    name: str
    system: str
    sys_platform: str
    machine: str

    @property
    def windows(self) -> bool:
        return self.system == "Windows"

    @property
    def linux(self) -> bool:
        return self.system == "Linux"

    @property
    def x86(self) -> bool:
        return self.machine in ("x86_64", "AMD64")


PLATFORMS = {
    platform.name: platform
    for platform in (
        Platform("linux-64", "Linux", "linux", "x86_64"),
        Platform("linux-aarch64", "Linux", "linux", "aarch64"),
        Platform("osx-64", "Darwin", "darwin", "x86_64"),
        Platform("osx-arm64", "Darwin", "darwin", "arm64"),
        Platform("win-64", "Windows", "win32", "AMD64"),
    )
}


@dataclass(frozen=True)
class Target:
    platform: Platform
    python: Version
    """X.Y until conda has chosen the patch release."""
    glibc: str = ""

    @property
    def python_minor(self) -> str:
        return f"{self.python.major}.{self.python.minor}"

    @property
    def abi(self) -> str:
        plain = f"cp{self.python.major}{self.python.minor}"
        if self.python.major == 2 and self.platform.linux:
            return f"{plain}mu"
        return f"{plain}m" if self.python.release < (3, 8) else plain

    @property
    def site_packages(self) -> str:
        """The site-packages folder, relative to the prefix."""
        if self.platform.windows:
            return "Lib/site-packages"
        return f"lib/python{self.python_minor}/site-packages"

    def rank(self, wheel_tags: Iterable[tags.Tag]) -> int | None:
        """Return how well a wheel fits: 0 is best, and None means not at all."""
        return min((r for r in map(self._rank_of, wheel_tags) if r is not None), default=None)

    def accepts_platform(self, platform_tag: str) -> bool:
        return platform_tag in _platform_tags(self.platform, self.glibc)

    def runs(self, requires_python: SpecifierSet) -> bool:
        return requires_python.contains(self._full_python, prereleases=True)

    def holds(self, marker: Marker | None, extra: str = "") -> bool:
        """Whether a marker is true here. One that can't be evaluated is false."""
        try:
            return marker is None or marker.evaluate({**self._markers, "extra": extra})
        except (UndefinedComparison, UndefinedEnvironmentName, InvalidVersion):
            return False

    def _rank_of(self, tag: tags.Tag) -> int | None:
        platforms = _platform_tags(self.platform, self.glibc)
        is_native = tag.platform in platforms
        rank = self._ranks.get((tag.interpreter, tag.abi, _NATIVE if is_native else tag.platform))
        return None if rank is None else rank * len(platforms) + platforms.get(tag.platform, 0)

    @cached_property
    def _ranks(self) -> dict[tuple[str, str, str], int]:
        """The order of the tags. One name stands for all the platform's, which are dozens."""
        python = self.python.release[:2]
        ordered = dict.fromkeys(
            [
                *tags.cpython_tags(python, [self.abi], [_NATIVE]),
                *tags.compatible_tags(python, f"cp{python[0]}{python[1]}", [_NATIVE]),
            ]
        )
        return {(tag.interpreter, tag.abi, tag.platform): rank for rank, tag in enumerate(ordered)}

    @cached_property
    def _full_python(self) -> str:
        known_patch = len(self.python.release) > 2
        return self.python.base_version if known_patch else f"{self.python_minor}.99"

    @cached_property
    def _markers(self) -> dict[str, str]:
        old_linux = self.platform.linux and self.python.major == 2
        return {
            "implementation_name": "cpython",
            "implementation_version": self._full_python,
            "os_name": "nt" if self.platform.windows else "posix",
            "platform_machine": self.platform.machine,
            "platform_python_implementation": "CPython",
            "platform_release": "",
            "platform_system": self.platform.system,
            "platform_version": "",
            "python_full_version": self._full_python,
            "python_version": self.python_minor,
            "sys_platform": "linux2" if old_linux else self.platform.sys_platform,
        }


def is_supported_python(python: Version) -> bool:
    return python.release[:2] == (2, 7) or python.release >= (3, 5)


def system_version(platform_tag: str) -> Version | None:
    """Return the glibc or macOS that a platform tag asks for."""
    for minor, alias in _MANYLINUX_ALIASES.items():
        platform_tag = platform_tag.replace(f"{alias}_", f"manylinux_2_{minor}_")
    match = re.match(r"(?:manylinux|macosx)_(\d+)_(\d+)_", platform_tag)
    return Version(f"{match[1]}.{match[2]}") if match else None


@cache
def _platform_tags(platform: Platform, glibc: str) -> dict[str, int]:
    return {tag: rank for rank, tag in enumerate(_platform_tags_in_order(platform, glibc))}


def _platform_tags_in_order(platform: Platform, glibc: str) -> list[str]:
    """Return the tags, best first. pip prefers the newest system, but a lock needs the oldest."""
    if platform.windows:
        return ["win_amd64"]
    if not platform.linux:
        return sorted(
            tags.mac_platforms(NEWEST_MACOS, platform.machine),
            key=lambda tag: system_version(tag) or Version("0"),
        )
    # Every machine has glibc 2.17, and wheels for older ones come from worse compilers.
    newest = Version(glibc or NEWEST_GLIBC).minor
    minors = [minor for minor in (*range(17, 4, -1), *range(18, newest + 1)) if minor <= newest]
    names = [name for m in minors for name in (f"manylinux_2_{m}", _MANYLINUX_ALIASES.get(m))]
    return [f"{name}_{platform.machine}" for name in (*names, "linux") if name]
