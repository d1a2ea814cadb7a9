"""Weigh the Pythons by the code's syntax and names, and by the claims on them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfresolve.knowledge.dating import lifetime_of, weights
from tfresolve.model.versions import starting_with
from tfresolve.resolve.dependencies import PYTHON
from tfresolve.revive.era import penalties
from tfresolve.revive.era.penalties import Kind, Options, Penalty
from tfresolve.revive.recipe import Claim, Claims, Day, Rank
from tfresolve.scan.facts import PythonClue, SourceFile
from tfresolve.scan.weights import Breakage

PYTHON_3 = SpecifierSet(">=3")

_SURE_KINDS = ("syntax", "builtin", "stdlib", "implicit-relative-import")
_WEAK_KINDS = ("method", "shebang")
_NO_NEED_FOR_2 = "nothing needs Python 2"


@dataclass(frozen=True)
class PythonChooser:
    files: Sequence[SourceFile]
    pythons: Sequence[Version]
    """All that can be locked, the oldest first."""

    def options(self, claims: Claims, written: Day | None) -> Options:
        return {p: list(self._penalties(p, claims.on(PYTHON), written)) for p in self.pythons}

    @property
    def needs_python_2(self) -> bool:
        return all(python not in PYTHON_3 for python in self._sure.best)

    @cached_property
    def _sure(self) -> Breakage[PythonClue]:
        return Breakage.of_python(self.files, self.pythons, _SURE_KINDS)

    @cached_property
    def _weak(self) -> Breakage[PythonClue]:
        return Breakage.of_python(self.files, self.pythons, _WEAK_KINDS)

    def _penalties(
        self, python: Version, claims: Sequence[Claim], written: Day | None
    ) -> Iterator[Penalty]:
        costs = weights().costs
        for breakage, share in ((self._sure, 1), (self._weak, costs.weak_clue_share)):
            reasons = [_describe(clue) for clue, having in breakage.needs if python not in having]
            yield Penalty(Kind.CODE, share * breakage.share[python], reasons)
        yield from penalties.for_a_python(python, claims)
        if python not in PYTHON_3:
            yield Penalty(Kind.DATE, costs.python_2, [_NO_NEED_FOR_2])
        elif written and written.date < lifetime_of(min(PYTHON_3.filter(self.pythons))).first:
            yield Penalty(Kind.DATE, costs.python_3_too_early, [describe_date(written)])


def claim_on_python(
    best: Sequence[Version], available: Sequence[Version], options: Options
) -> Claim:
    """Return the claim that leaves the `best` of the `available` Pythons, with what decided."""
    newest = best[-1]
    rivals = [python for python in reversed(available) if python not in best]
    if newest not in PYTHON_3:
        rivals += (python for python in reversed(list(options)) if python in PYTHON_3)
    worse = (p for p in rivals if penalties.total(options[p]) > penalties.total(options[newest]))
    reason = next((penalties.reason_against(options[p], options[newest]) for p in worse), "")
    if best[0] in PYTHON_3 and not any(python in PYTHON_3 for python in rivals):
        return Claim(PYTHON, PYTHON_3, Rank.ERA, reason or _NO_NEED_FOR_2)
    several = SpecifierSet(f">={best[0]}") & up_to(newest)
    return Claim(PYTHON, several if best[1:] else starting_with(str(newest)), Rank.ERA, reason)


def up_to(python: Version) -> SpecifierSet:
    return SpecifierSet(f"<{python.major}.{python.minor + 1}")


def describe_date(written: Day) -> str:
    return f"{'the code is from' if written.is_the_codes else 'as of'} {written.date:%B %Y}"


def _describe(clue: PythonClue) -> str:
    verb = "has" if clue.kind in ("syntax", "shebang") else "uses"
    return f"{clue.location} {verb} {clue.detail}"
