"""Find out when a repository's code was written."""

from collections.abc import Iterator
from datetime import date, timedelta
from functools import reduce
from operator import and_

from packaging.specifiers import SpecifierSet

from tfresolve.knowledge import frameworks
from tfresolve.knowledge.dating import weights
from tfresolve.knowledge.eras import eras_of
from tfresolve.knowledge.frameworks import Framework
from tfresolve.model.versions import has_upper_bound, is_exact
from tfresolve.revive.evidence.gathered import Evidence
from tfresolve.revive.recipe import Day

_FEWEST_PINS = 2


def written_on(evidence: Evidence, leading: Framework | None) -> Day | None:
    """Return the day that the commits or the stated versions show, but none before its models."""
    committed = evidence.repository.written
    own = (
        Day(committed, "the code was written by then", is_the_codes=True)
        if committed
        else _day_of_pins(evidence)
    )
    if leading and not own:
        own = _day_of_lower_bound(evidence, leading)
    day = max(filter(None, [own, *_days_of_models(evidence)]), default=None)
    return day and max([day, *_first_days_of_further_frameworks(evidence, leading)])


def _day_of_pins(evidence: Evidence) -> Day | None:
    """Return a day soon after most of the pinned versions came out."""
    claims = (claim for claim in evidence.declared.claims if claim.name in evidence.packages)
    firsts = (
        evidence.releases.first_day(claim.name, claim.specifier)
        for claim in claims
        if is_exact(claim.specifier)
    )
    days = sorted(filter(None, firsts))
    if len(days) < _FEWEST_PINS:
        return None
    return _after(days[len(days) * 3 // 4], weights().days.series_settles)


def _day_of_lower_bound(evidence: Evidence, framework: Framework) -> Day | None:
    stated = [x.specifier for x in evidence.declared.claims if x.name == framework.name]
    if not stated or any(map(has_upper_bound, stated)):
        return None
    wanted = reduce(and_, stated) & eras_of(framework.name).dated_by_lower_bound
    first = evidence.releases.first_day(framework.name, wanted)
    return _after(first, weights().days.after_a_lower_bound) if first else None


def _after(release: date, days: int) -> Day:
    return Day(release + timedelta(days), "its versions are of then", is_the_codes=True)


def _days_of_models(evidence: Evidence) -> Iterator[Day]:
    framework = frameworks.default().name
    for model in evidence.repository.saved_models:
        saved_with = {eras_of(framework).keras: model.keras, framework: model.tensorflow}
        for name, version in saved_with.items():
            if not version or model.is_tf_keras:
                continue
            if first := evidence.releases.first_day(name, SpecifierSet(f"=={version}")):
                yield Day(first, f"{model.path} was saved with {name} {version}")


def _first_days_of_further_frameworks(
    evidence: Evidence, leading: Framework | None
) -> Iterator[Day]:
    """PyPI has lost the old jaxlib, and those that it has can't stand beside an old stack."""
    for framework in evidence.further_frameworks(leading):
        if first := evidence.releases.first_day(framework.compiled_part):
            yield Day(first, f"no index has an older {framework.compiled_part}")
