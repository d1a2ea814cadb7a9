"""What speaks against a version, and which of those things decides a choice."""

import datetime
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from enum import IntEnum, auto
from itertools import chain
from typing import NamedTuple

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfresolve.knowledge.dating import weights
from tfresolve.model.versions import has_upper_bound, overlap, starting_with
from tfresolve.revive.recipe import Claim, Rank


class Kind(IntEnum):
    """The kinds of evidence, starting with the one that tells a reader most."""

    CODE = auto()
    CLAIM = auto()
    KERAS = auto()
    PAIRING = auto()
    GPU = auto()
    DATE = auto()


class Penalty(NamedTuple):
    kind: Kind
    cost: float
    reasons: Sequence[str]
    """The weightiest comes first."""


Options = Mapping[Version, Sequence[Penalty]]


def total(penalties: Iterable[Penalty]) -> float:
    return round(sum(penalty.cost for penalty in penalties), 7)


def cheapest(options: Options, ignored: Kind | None = None) -> Version:
    """Return the newest of the cheapest, leaving out the kinds of evidence up to `ignored`."""

    def cost(version: Version) -> float:
        return total(p for p in options[version] if not ignored or p.kind > ignored)

    return min(sorted(options, reverse=True), key=cost)


def deciding_reason(options: Options, group_of: Callable[[Version], str]) -> str:
    """Return the reason without which a version of another group would be the cheapest.

    The kinds of evidence are set aside one by one. When another version then wins, the reason is
    what spoke against that one, and not against the real winner.
    """
    winner = cheapest(options)
    for kind in Kind:
        rival = cheapest(options, ignored=kind)
        if group_of(rival) != group_of(winner):
            own, others = ([p for p in options[v] if p.kind is kind] for v in (winner, rival))
            return reason_against(others, own)
    return ""


def reason_against(rival: Sequence[Penalty], winner: Sequence[Penalty]) -> str:
    """Return the weightiest reason against a rival, and if possible one that spares the winner."""
    shared = {reason for p in winner if p.cost and p.kind is not Kind.DATE for reason in p.reasons}
    reasons = [r for p in sorted(rival, key=lambda p: -p.cost) if p.cost for r in p.reasons]
    nearest = (f"it comes nearest, though {reason}" for reason in reasons)
    return next(chain((reason for reason in reasons if reason not in shared), nearest), "")


def cost_of_contradicting(claim: Claim) -> float:
    costs = weights().costs
    return {
        Rank.DOCUMENT: costs.against_document,
        Rank.FILE: costs.against_file,
        Rank.CODE: costs.against_code,
        Rank.REPAIR: costs.against_repair,
        Rank.USER: costs.against_user,
    }.get(claim.rank, 0)


def for_a_release(release: Version, claims: Sequence[Claim]) -> Iterator[Penalty]:
    """Yield what claims say against a library's release. The nearer it is to them, the better."""
    costs = weights().costs

    def cost(claim: Claim) -> float:
        named = [_numbers(clause.version) for clause in claim.specifier if clause.operator != "!="]
        has_other_major = bool(named) and not any(is_same_major(release, v) for v in named)
        if overlap(SpecifierSet(f"=={release}"), claim.specifier):
            is_open = claim.rank < Rank.CODE and not has_upper_bound(claim.specifier)
            return costs.past_a_lower_bound if is_open and has_other_major else 0
        if has_other_major:
            return cost_of_contradicting(claim) + costs.other_major
        minors = min((_series_between(version, release) for version in named), default=0)
        return cost_of_contradicting(claim) + costs.per_minor * minors

    return _for_claims(claims, cost)


def for_a_python(python: Version, claims: Sequence[Claim]) -> Iterator[Penalty]:
    series = starting_with(str(python))
    return _for_claims(
        claims, lambda x: 0 if overlap(series, x.specifier) else cost_of_contradicting(x)
    )


def _for_claims(claims: Sequence[Claim], cost: Callable[[Claim], float]) -> Iterator[Penalty]:
    """Documents often list several versions that work, so it is enough to meet one of them."""
    documents = [claim for claim in claims if claim.rank is Rank.DOCUMENT]
    definite = [claim for claim in documents if has_upper_bound(claim.specifier)]
    open_ended = [claim for claim in documents if claim not in definite]
    counted = [min(group, key=cost) for group in (definite, open_ended) if group]
    counted += (claim for claim in claims if claim not in documents)
    yield from (Penalty(Kind.CLAIM, cost(claim), [claim.reason]) for claim in counted)
    # Among the versions that they list, the one that most of them list is the best.
    for claim in definite:
        yield Penalty(Kind.CLAIM, cost(claim) / len(definite) / 10, [claim.reason])


def is_same_major(one: Version, other: Version) -> bool:
    """Return whether two versions share their major version. 0.x counts as 1."""
    return max(one.major, 1) == max(other.major, 1)


def _series_between(one: Version, other: Version) -> int:
    """Every 0.x is one series before 1.0."""
    if one.major == other.major:
        return abs(one.minor - other.minor)
    return max(one, other).minor + 1


def years_between(one: datetime.date, other: datetime.date) -> float:
    return abs((one - other).days) / 365


def _numbers(text: str) -> Version:
    """Return the X.Y of a clause's version, which may have a `*` or any text in their place."""
    parts = (part if part.isdecimal() else "0" for part in f"{text}.0".split(".")[:2])
    return Version(".".join(parts))
