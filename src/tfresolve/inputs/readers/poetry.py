"""Translate the dependency tables of Poetry and Pipenv into lines that pip would read."""

import re
from collections.abc import Iterator
from typing import Any

_CLAUSE = re.compile(r"(\^|~=|~|===|==|!=|>=|<=|>|<|=)?\s*(\d[\w.*+!-]*|\*)")
_MARKER_KEYS = ("os_name", "platform_machine", "platform_system", "python_version", "sys_platform")


def lines_for(name: str, entry: Any) -> Iterator[str]:
    """Yield the lines for one entry, or raise ValueError if neither tool would take it."""
    for option in entry if isinstance(entry, list) else [entry]:
        table = {"version": option} if isinstance(option, str) else option
        if not isinstance(table, dict):
            raise ValueError(f"{option!r} is neither a version nor a table")
        if not table.get("optional"):
            markers = " and ".join(f"({marker})" for marker in _markers(table))
            yield _requirement(name, table) + (f" ; {markers}" if markers else "")


def specifier(constraint: str) -> str:
    """Translate a constraint. Alternatives become the range that spans them: pip has no "or"."""
    if _CLAUSE.sub("", constraint).strip(" ,|"):
        raise ValueError(f"{constraint!r} isn't a version constraint")
    alternatives = [
        [clause for match in _CLAUSE.findall(part) for clause in _clauses(*match)]
        for part in re.split(r"\|\|?", constraint)
    ]
    if len(alternatives) == 1:
        return ",".join(alternatives[0])
    first, last = (" ".join(clauses) for clauses in (alternatives[0], alternatives[-1]))
    lower = re.findall(r">=?\S+", re.sub(r"==(\S+?)(\.\*)?(?!\S)", r">=\1", first))
    pinned = re.fullmatch(r"==(\S+?)(\.\*)?", last)
    upper = _clauses("~", pinned[1])[1:] if pinned else re.findall(r"<=?\S+", last)
    return ",".join([*lower, *upper])


def _clauses(operator: str, version: str) -> list[str]:
    if version == "*":
        return []
    if operator not in ("^", "~"):
        return [f"{'==' if operator in ('', '=') else operator}{version}"]
    version = version.removesuffix(".*")
    numbers = [int(part) for part in re.findall(r"\d+", re.split(r"[^\d.]", version)[0])]
    if operator == "~":
        kept = min(1, len(numbers) - 1)
    else:  # The first part that isn't zero stays.
        kept = next((i for i, number in enumerate(numbers) if number), len(numbers) - 1)
    return [f">={version}", "<" + ".".join(map(str, [*numbers[:kept], numbers[kept] + 1]))]


def _requirement(name: str, table: dict[str, Any]) -> str:
    extras = f"[{','.join(table['extras'])}]" if table.get("extras") else ""
    if "git" in table:
        revision = next((f"@{table[k]}" for k in ("rev", "ref", "tag", "branch") if k in table), "")
        folder = f"#subdirectory={table['subdirectory']}" if "subdirectory" in table else ""
        url = re.sub(r"^(\w+@[\w.-]+):", r"ssh://\1/", table["git"]).removeprefix("git+")
        return f"{name}{extras} @ git+{url}{revision}{folder}"
    if place := table.get("url") or table.get("file") or table.get("path"):
        return str(place) if "://" in place or place.startswith(".") else f"./{place}"
    return f"{name}{extras}{specifier(table.get('version', '*'))}"


def _markers(table: dict[str, Any]) -> Iterator[str]:
    if "markers" in table:
        yield table["markers"]
    if "platform" in table:
        yield f"sys_platform == '{table['platform']}'"
    for operator, version in _CLAUSE.findall(specifier(table.get("python", "*"))):
        yield f"python_version {operator} '{version}'"
    yield from (f"{key} {table[key]}" for key in _MARKER_KEYS if key in table)
