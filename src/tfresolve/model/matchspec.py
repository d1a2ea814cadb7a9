"""conda's match specs, and their translation to and from pip's specifiers.

py-rattler is slow to import, so it is loaded only once a spec is read.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from packaging.specifiers import InvalidSpecifier, Specifier, SpecifierSet
from packaging.version import Version

from tfresolve.model.packages import CondaPackage

if TYPE_CHECKING:
    import rattler


@dataclass(frozen=True)
class MatchSpec:
    name: str
    version: str
    """conda's normal form, such as `1.2.*` or `>=1,<2`; empty for any."""
    channel: str
    build: str = ""
    conditional: bool = False

    @property
    def specifier(self) -> SpecifierSet | None:
        """The same range in pip's syntax, or None where that can't say it."""
        clauses = [clause for clause in self.version.split(",") if clause not in ("", "*")]
        try:
            return SpecifierSet(",".join(f"=={c}" if c[0].isdigit() else c for c in clauses))
        except InvalidSpecifier:
            return None


@cache
def parse(text: str) -> MatchSpec:
    """Parse a conda spec, or raise ValueError."""
    import rattler
    from rattler.exceptions import InvalidMatchSpecError, PackageNameMatcherParseError

    try:
        spec = rattler.MatchSpec(text)
    except (InvalidMatchSpecError, PackageNameMatcherParseError) as error:
        raise ValueError(str(error).splitlines()[0]) from None
    channel = text.partition("::")[0].strip() if "::" in text else ""
    return MatchSpec(
        spec.name.normalized or "",
        spec.version or "",
        channel,
        spec.build or "",
        bool(spec.condition),
    )


def from_specifier(name: str, specifier: SpecifierSet) -> str:
    """Return the conda spec that allows the same versions as a pip specifier."""
    clauses = sorted(text for clause in specifier for text in _translated(clause))
    return f"{name} {','.join(clauses)}".strip()


def _translated(clause: Specifier) -> Iterator[str]:
    if clause.operator == "===":
        return
    if clause.version.endswith(".*"):
        yield clause.version if clause.operator == "==" else str(clause)
        return
    version = Version(clause.version)
    if clause.operator == "<" and not version.is_prerelease:
        yield f"<{version.base_version}a0"  # conda would count 2.0.0rc1 as below 2.
    elif clause.operator == "~=":
        yield f">={version.public}"
        yield ".".join(map(str, version.release[:-1])) + ".*"
    else:
        yield f"{clause.operator}{version.public}"


def matches(text: str, package: CondaPackage) -> bool:
    import rattler

    return rattler.MatchSpec(text.rpartition("::")[2]).matches(record_of(package))


def validate(packages: Iterable[CondaPackage]) -> None:
    """Raise ValueError if py-rattler can't read one of these packages, or what it depends on."""
    for package in packages:
        try:
            record_of(package)
            for text in package.depends:
                parse(text)
        except Exception as error:  # py-rattler's errors share no base class.
            raise ValueError(f"{package.name} is no conda package: {error}") from None


def record_of(package: CondaPackage) -> "rattler.PackageRecord":
    import rattler

    return rattler.PackageRecord(
        name=package.name,
        version=package.version,
        build=rattler.BuildString(package.build),
        build_number=package.build_number,
        subdir=package.subdir,
        noarch=rattler.NoArchType(package.noarch or None),  # type: ignore[arg-type]
        depends=list(package.depends),
        constrains=list(package.constrains),
        sha256=bytes.fromhex(package.sha256),
        md5=bytes.fromhex(package.md5),
        size=package.size or None,
    )
