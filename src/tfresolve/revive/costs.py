"""What it costs an era to depart from each kind of evidence."""

from collections.abc import Sequence

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfresolve.model.versions import has_upper_bound, overlap, starting_with
from tfresolve.revive.draft import Limit, Rank

# A choice costs the share of the code that it breaks, from 0 to 1, plus what follows.
AGAINST_A_LIMIT = {
    Rank.DOCUMENT: 0.02,
    Rank.FILE: 0.04,
    Rank.CODE: 0.5,
    Rank.REPAIR: 5.0,
    Rank.USER: 100.0,
}
AGAINST_ITS_MAJOR_VERSION = 0.15
"""Names don't show that a major version runs the same calls in another way."""
AGAINST_THE_DATES_MAJOR_VERSION = 0.1
PER_YEAR = 0.004
UNPAIRED_KERAS = 0.08
UNPAIRED_COMPANION = 0.3
WITHOUT_THE_GPU = 0.2
WEAK_CLUES = 0.1
FOR_PYTHON_2 = 0.0005
FOR_A_KEYWORD_OF_OTHER_RELEASES = 0.01


def of_leaving(
    version: Version, limits: Sequence[Limit], other_major: float, is_series: bool = False
) -> float:
    """Return what it costs to take a version that some limits rule out.

    Documents often list several versions that work, so it is enough to meet one of them.
    """
    own = starting_with(str(version)) if is_series else SpecifierSet(f"=={version}")
    costs: dict[Limit, float] = {}
    for limit in limits:
        named = [_numbers(clause.version) for clause in limit.specifier if clause.operator != "!="]
        is_other_major = bool(named) and all(max(n[0], 1) != max(version.major, 1) for n in named)
        if overlap(own, limit.specifier):
            is_open = not has_upper_bound(limit.specifier) and limit.rank < Rank.CODE
            costs[limit] = other_major / 10 * (is_other_major and is_open)
        else:
            # The nearer to what it says, the better.
            steps = min((abs(n[1] - version.minor) for n in named), default=0) * (
                not is_other_major
            )
            costs[limit] = AGAINST_A_LIMIT[limit.rank] + other_major * (
                is_other_major + steps / 100
            )
    documents = {x: cost for x, cost in costs.items() if x.rank is Rank.DOCUMENT}
    definite = [cost for x, cost in documents.items() if has_upper_bound(x.specifier)]
    either = (min(definite) + sum(definite) / len(definite) / 10) if definite else 0
    others = [cost for x, cost in costs.items() if x not in documents]
    open_ended = [cost for x, cost in documents.items() if not has_upper_bound(x.specifier)]
    return either + sum(others) + min(open_ended, default=0)


def _numbers(text: str) -> tuple[int, int]:
    parts = [int(part) if part.isdecimal() else 0 for part in f"{text}.0".split(".")]
    return parts[0], parts[1]
