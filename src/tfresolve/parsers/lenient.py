"""Parses requirements as old releases wrote them, which `packaging` rejects.

Repairing the one entry keeps the release. Dropping it sends a resolver years back: pandas 0.24 asks
for `pytz>=2011k`.
"""

import re
from functools import cache

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import InvalidSpecifier, Specifier, SpecifierSet

_CLAUSE = re.compile(r"(===|==|~=|!=|<=|>=|<|>)?\s*([^\s,<>=!~()'\"]+)")
_PARTS = re.compile(r"\s*([A-Za-z0-9][\w.-]*\s*(?:\[[^\]]*\])?)([^;]*)(;.*)?", re.DOTALL)


@cache
def specifier(text: str) -> SpecifierSet:
    """Parse a version specifier, repairing or dropping each clause that is invalid."""
    try:
        return SpecifierSet(text)
    except InvalidSpecifier:
        mended = (_clause(operator or ">=", version) for operator, version in _CLAUSE.findall(text))
        return SpecifierSet(",".join(filter(None, mended)))


@cache
def requirement(text: str) -> Requirement | None:
    """Parse a requirement, repairing its specifier. Return None if it is beyond repair."""
    try:
        return Requirement(text)
    except InvalidRequirement:
        parts = _PARTS.fullmatch(text)
    if not parts:
        return None
    try:
        return Requirement(f"{parts[1]}{specifier(parts[2])}{parts[3] or ''}")
    except InvalidRequirement:
        return None


def _clause(operator: str, version: str) -> str:
    numbers = re.match(r"\d+(\.\d+)*", version)
    wildcard = ".*" if version.endswith("*") and operator in ("==", "!=") else ""
    attempts = [operator + version]
    if numbers:
        attempts += [operator + numbers[0] + wildcard, f">={numbers[0]}"]
    for attempt in attempts:
        try:
            return str(Specifier(attempt))
        except InvalidSpecifier:
            continue
    return ""
