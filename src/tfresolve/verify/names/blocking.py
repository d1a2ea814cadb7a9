"""Decides which failing names stop the main task, for `revive` and for `verify` alike."""

from collections.abc import Collection, Sequence

from tfresolve.knowledge.api_tables import table_for_module
from tfresolve.scan.facts import Location, Repository
from tfresolve.scan.python import stdlib
from tfresolve.tasks.judging import Run
from tfresolve.verify.names.lookups import NameResult


def blocking_places(
    failures: Sequence[NameResult],
    repository: Repository,
    reached: Collection[str],
    run: Run | None = None,
) -> set[Location]:
    """Return the failures' places in the `reached` files, but for those that its `run` avoids."""
    places = {place for f in failures for place in f.locations if place.path in reached}
    if not run or not run.works:
        return places
    return set() if run.status == "finished" else places - _passed_by(failures, repository)


def _passed_by(failures: Sequence[NameResult], repository: Repository) -> set[Location]:
    """Return the places that a training which is under way will hardly come to.

    It has chosen its branches. And its authors didn't come to a name that never existed.
    """
    usages = (u for file in repository.files for u in (*file.usages, *file.stdlib_usages))
    found = {usage.location for usage in usages if usage.is_conditional}
    for failure in failures:
        if failure.fault == "display" or _never_existed(failure):
            found.update(failure.locations)
    return found


def _never_existed(failure: NameResult) -> bool:
    if failure.status != "no-name":
        return failure.status == "no-local-module"
    if stdlib.is_stdlib(module := failure.name.partition(".")[0]):
        return not stdlib.pythons_with(failure.name)
    table = table_for_module(module)
    return table is not None and not table.releases_with(failure.name)
