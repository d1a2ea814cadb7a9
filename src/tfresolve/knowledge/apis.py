"""The names by which code shows its age."""

from functools import cache

from packaging.version import Version

from tfresolve.knowledge.tables import table


@cache
def _gone_in() -> dict[str, Version]:
    groups = table("apis")["gone-in"]
    return {name: Version(series) for series, names in groups.items() for name in names}


@cache
def root_modules() -> frozenset[str]:
    return frozenset(name.partition(".")[0] for name in _gone_in())


def first_without(dotted_name: str) -> Version | None:
    """The first series in which this name fails."""
    parts = dotted_name.split(".")
    prefixes = (".".join(parts[: length + 1]) for length in range(len(parts)))
    return min((_gone_in()[name] for name in prefixes if name in _gone_in()), default=None)
