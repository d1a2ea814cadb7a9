"""Small questions about versions and ranges that `packaging` has no word for."""

from packaging.specifiers import SpecifierSet
from packaging.version import Version

ANY = SpecifierSet()


def minor_of(version: Version | str) -> str:
    version = Version(version) if isinstance(version, str) else version
    return f"{version.major}.{version.minor}"


def starting_with(version: str) -> SpecifierSet:
    """`8.1` as people mean it: any 8.1.x."""
    return SpecifierSet(f"=={version}.*")


def overlap(*ranges: SpecifierSet) -> bool:
    """Whether some version lies in all of them."""
    common = SpecifierSet(prereleases=True)
    for specifier in ranges:
        common &= SpecifierSet(specifier, prereleases=True)
    return not common.is_unsatisfiable()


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
