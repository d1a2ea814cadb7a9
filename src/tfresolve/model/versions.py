"""Small questions about versions and ranges that `packaging` has no word for."""

from functools import cache, reduce

from packaging.ranges import VersionRange
from packaging.specifiers import SpecifierSet
from packaging.version import Version

ANY = SpecifierSet()


def minor_of(version: Version | str) -> str:
    version = Version(version) if isinstance(version, str) else version
    return f"{version.major}.{version.minor}"


def starting_with(version: str) -> SpecifierSet:
    """`8.1` as people mean it: any 8.1.x."""
    return SpecifierSet(f"=={version}.*")


@cache
def _range_of(specifier: SpecifierSet) -> VersionRange:
    return SpecifierSet(specifier, prereleases=True).to_range()


def overlap(*specifiers: SpecifierSet) -> bool:
    """Whether some version lies in all of them."""
    return not reduce(VersionRange.intersection, map(_range_of, (ANY, *specifiers))).is_empty


def floor_of(specifier: SpecifierSet) -> SpecifierSet:
    """Only its lower limits."""
    floors = (c for c in specifier if c.operator in (">", ">=", "==", "~="))
    return SpecifierSet(
        ",".join(f">={c.version.removesuffix('.*').partition('+')[0]}" for c in floors)
    )


def is_pin(specifier: SpecifierSet) -> bool:
    """Whether it names a version, also as `==1.2.*`."""
    return any(clause.operator in ("==", "===") for clause in specifier)


def is_exact(specifier: SpecifierSet) -> bool:
    return any(c.operator in ("==", "===") and not c.version.endswith("*") for c in specifier)


def has_ceiling(specifier: SpecifierSet) -> bool:
    return any(clause.operator in ("==", "===", "<", "<=", "~=") for clause in specifier)


def spelled(specifier: SpecifierSet) -> str:
    """With the floor first, as people write it; `packaging` sorts by character."""
    return ",".join(sorted(map(str, specifier), key=lambda c: (not c.startswith(">"), c)))
