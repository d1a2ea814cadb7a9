"""What is changed when a name of the code, or the user's command, fails."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date, timedelta
from itertools import islice

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from tfresolve.diagnose.findings import diagnose
from tfresolve.diagnose.missing import find_missing, public_name
from tfresolve.diagnose.tracebacks import read_log
from tfresolve.knowledge import aliases, frameworks
from tfresolve.knowledge.api_tables import table_for_module
from tfresolve.knowledge.eras import eras_of
from tfresolve.knowledge.modules import provider_of
from tfresolve.model.versions import is_exact, minor_of, version_of
from tfresolve.resolve.previous import NO_PREVIOUS_LOCKS
from tfresolve.revive.evidence.gathered import Evidence
from tfresolve.revive.outcomes import Round
from tfresolve.revive.recipe import Claim, Day, Rank, Recipe
from tfresolve.revive.rules.known_errors import Change, changes_for
from tfresolve.tasks.judging import Run
from tfresolve.verify.names.lookups import NameResult

_OTHER_YEARS = (-1, 1)
_LATE = timedelta(180)
_MAY_BE_A_CHANGE = re.compile(
    r"(?!ZeroDivision|Name|Syntax|Indentation|Tab|UnboundLocal|ModuleNotFound|.*No module named)"
)
_MOST_MAJOR_VERSIONS = 3


def apply_the_repairs_of_known_errors(outcome: Round, evidence: Evidence) -> Iterator[Recipe]:
    """Yield the first repair of every error at once, and then each repair alone."""
    found: list[list[Change]] = []
    counted = {file.path for file in evidence.repository.files}
    failures = (f for f in _mendable(outcome) if any(p.path in counted for p in f.locations))
    for failure in {failure.error: failure for failure in failures}.values():
        findings = diagnose([*failure.output, failure.error], wants_gpu=False)
        # The tables have had their say on the code's own names.
        only_adding = failure.status != "import-error" and _is_measured(failure.name)
        place = str(failure.locations[0])
        found.append(list(changes_for(findings, place, outcome, evidence, only_adding)))
    if run := outcome.failed_run:
        changes = changes_for(run.findings, _describe(run), outcome, evidence)
        found.append([tuple(replace(x, is_from_run=True) for x in change) for change in changes])
    recipe = outcome.draft.recipe
    new = [[change for change in own if recipe.adding(*change) != recipe] for own in found]
    yield recipe.adding(*dict.fromkeys(part for own in new if own for part in own[0]))
    yield from (recipe.adding(*change) for own in new for change in own)


def bisect_for_a_name(outcome: Round, _: Evidence) -> Iterator[Recipe]:
    by_module: dict[str, list[NameResult]] = defaultdict(list)
    for failure in _mendable(outcome):
        by_module[failure.name.partition(".")[0]].append(failure)
    for failures in by_module.values():
        first, failing = failures[0], len({failure.name for failure in failures})
        if all(failure.status == "import-error" for failure in failures):
            failing = (failing + 1) // 2  # A first release imports because it is nearly empty.
        reason = f"{first.locations[0]} uses {first.name}, which works with this release"
        for module in _movable(_suspects_of_name(first), outcome):
            if version := outcome.bisector.for_names(module, first, fewer_than=failing):
                yield outcome.draft.recipe.adding(_pin(module, version, reason, outcome))


def bisect_for_the_command(outcome: Round, _: Evidence) -> Iterator[Recipe]:
    run = outcome.failed_run
    places = (place for failure in _mendable(outcome) for place in failure.locations)
    if run and not any(map(outcome.is_blocking, places)):
        for module in _movable(_suspects_of_run(run, outcome), outcome):
            if version := outcome.bisector.for_command(module, run):
                pin = _pin(
                    module,
                    version,
                    f"{_describe(run)}: the command works with this release",
                    outcome,
                )
                yield outcome.draft.recipe.adding(replace(pin, is_from_run=True))


def try_the_other_managers_build(outcome: Round, evidence: Evidence) -> Iterator[Recipe]:
    """A build that can't be loaded from PyPI may load from conda-forge, and the reverse."""
    recipe = outcome.draft.recipe
    for failure in outcome.names.failures:
        provider = provider_of(failure.name)
        if not provider or not provider.conda or failure.status != "import-error":
            continue
        package = outcome.draft.packages.get(aliases.canonical(provider.distribution))
        if not package or package.rank > Rank.CODE or package.is_complete:
            continue
        reason = f"{failure.locations[0]} can't import {package.manager}'s build"
        other = replace(package, rank=Rank.REPAIR, reason=reason)
        if package.manager == "pip":
            yield recipe.adding(replace(other, text=provider.conda, manager="conda"))
            continue
        for name in (provider.distribution, *provider.alternatives):
            if evidence.releases.has_module(name, provider.module):
                yield recipe.adding(replace(other, text=name, manager="pip"))


def try_another_series(outcome: Round, _: Evidence) -> Iterator[Recipe]:
    """The tables take private names on trust. If the framework lacks one, it had it before.

    A public name that can't be imported as a module became one later, as `tensorflow.keras` did.
    """
    framework, release = outcome.lock.framework, outcome.lock.stack.release
    table = table_for_module(framework.module)
    if not table or outcome.lock.request.compat_v1:
        return
    series = [r.version for r in table.releases if r.version.major == release.major]
    own = [version for version in series if version.minor == release.minor]
    earlier = [version for version in series if version.minor <= release.minor][1:]
    for failure in _mendable(outcome):
        is_missing = failure.status == "no-name" and not failure.is_unimported
        is_own = is_missing and failure.name.startswith(f"{framework.module}.")
        if is_own and (table.releases_with(failure.name) or frozenset()).intersection(own):
            reason = f"{failure.locations[0]} uses {failure.name}"
            later = [version for version in series if version.minor > release.minor]
            is_public = ".python." not in failure.name and "._" not in failure.name
            for start in later[len(later) // 2 :][:1] if is_public else ():
                after = SpecifierSet(f">={minor_of(start)}")
                yield outcome.draft.recipe.adding(Claim(framework.name, after, Rank.REPAIR, reason))
            for end in earlier[len(earlier) // 2 :: -(len(earlier) // 3 + 1)]:
                before = SpecifierSet(f"<{minor_of(end)}")
                yield outcome.draft.recipe.adding(
                    Claim(framework.name, before, Rank.REPAIR, reason)
                )
            return


def lock_the_last_release_with_a_module(outcome: Round, evidence: Evidence) -> Iterator[Recipe]:
    """A companion that has dropped a module may take the framework back with it."""
    framework = outcome.lock.framework.name
    for failure in _mendable(outcome):
        place = next(filter(outcome.is_blocking, failure.locations), None)
        module, _, inner = failure.failed_at.partition(".")
        if not (place and inner) or _is_measured(module) or not any(_movable([module], outcome)):
            continue
        distribution, installed = outcome.bisector.distributions[module]
        before = version_of(installed) or Version("0")
        if found := evidence.releases.last_with_module(distribution, failure.failed_at, before):
            (version, requires), reason = found, f"{place} uses {failure.failed_at}"
            needed = (r.specifier for r in requires if r.name == framework and r.specifier)
            yield outcome.draft.recipe.adding(
                _pin(module, version, reason, outcome),
                *(
                    Claim(framework, s, Rank.REPAIR, f"{distribution} {version} needs it")
                    for s in needed
                ),
            )
        return


def lock_earlier_major_versions(outcome: Round, evidence: Evidence) -> Iterator[Recipe]:
    """Bisecting can't give an older release its own dependencies, or its own framework."""
    for failure in _mendable(outcome):
        place = next(filter(outcome.is_blocking, failure.locations), None)
        module = failure.name.partition(".")[0]
        if not place or _is_measured(module) or not any(_movable([module], outcome)):
            continue
        distribution, installed = outcome.bisector.distributions[module]
        version, reason = version_of(installed), f"{place} uses {failure.name}"
        for _ in range(_MOST_MAJOR_VERSIONS):
            if not version:
                break
            earlier = SpecifierSet(f"<{version.major or minor_of(version)}")
            if version := evidence.releases.newest_on(distribution, date.max, earlier):
                claim = Claim(aliases.canonical(distribution), earlier, Rank.REPAIR, reason)
                yield outcome.draft.recipe.adding(claim)
        return


def try_earlier_releases_of_a_traceback(outcome: Round, _: Evidence) -> Iterator[Recipe]:
    """A default, a key or a type may have changed in a library that the error passed through."""
    for name, version, reason in _libraries_in_traceback(outcome):
        earlier = SpecifierSet(f"<{minor_of(version)}")
        yield outcome.draft.recipe.adding(
            Claim(name, earlier, Rank.REPAIR, reason, is_from_run=True)
        )


def try_a_later_release_than_the_pin(outcome: Round, _: Evidence) -> Iterator[Recipe]:
    """A later date doesn't move a pinned library, though its next series may mend the error."""
    for name, version, reason in islice(_libraries_in_traceback(outcome), 1):
        if is_exact(outcome.draft.claims.range_of(name)):
            later = SpecifierSet(f">={version.major}.{version.minor + 1}")
            claim = Claim(name, later, Rank.REPAIR, reason, is_from_run=True)
            yield outcome.draft.recipe.adding(claim)


def _libraries_in_traceback(outcome: Round) -> Iterator[tuple[str, Version, str]]:
    """Yield each with its version and the reason to move it, the innermost first."""
    run, lock = outcome.failed_run, outcome.lock
    if not run or not run.error or any(f.fault != "packages" for f in run.findings):
        return
    # IPython is in every traceback of a notebook, since it runs the cells.
    frames = [frame for frame in run.error.frames if frame.library != "IPython"]
    modules = (public_name(frame.library) for frame in reversed(frames) if frame.library)
    installed = outcome.bisector.distributions
    for module in dict.fromkeys(module for module in modules if module in installed):
        name, version = aliases.canonical(installed[module][0]), version_of(installed[module][1])
        is_stand_in = lock.request.compat_v1 and name == lock.framework.name
        if name in outcome.draft.packages and version and not is_stand_in:
            yield name, version, f"{_describe(run)}: it fails with {name} {version}"


def move_the_date_for_the_command(outcome: Round, evidence: Evidence) -> Iterator[Recipe]:
    """A changed type or default fails in the code's own line, where no library shows.

    Authors mostly had older libraries than those of their last commit. But a small, late commit
    is often the very one that ports the code to newer ones.
    """
    run, draft = outcome.failed_run, outcome.draft
    if not run or not run.error or not draft.day or evidence.asked.as_of or draft.recipe.written:
        return
    if _MAY_BE_A_CHANGE.match(run.error.text) and all(f.fault == "packages" for f in run.findings):
        reason = f"{_describe(run)} fails with the versions of {draft.day.date:%B %Y}"
        last = evidence.repository.last_changed
        late = [last] if last and last > draft.day.date + _LATE else []
        for day in (*late, *(draft.day.date + timedelta(365 * years) for years in _OTHER_YEARS)):
            day = min(day, date.today())
            yield replace(draft.recipe, written=Day(day, reason), previous=NO_PREVIOUS_LOCKS)


def _describe(run: Run) -> str:
    return "--run" if run.task.source == "--run" else f"the task {run.task.name}"


def _mendable(outcome: Round) -> list[NameResult]:
    failures = outcome.names.failures
    return [f for f in failures if f.fault == "packages" and f.status != "syntax-error"]


def _movable(modules: Iterable[str], outcome: Round) -> Iterator[str]:
    """Yield the installed ones of these modules, but for those that move as an era."""
    fixed = {"", eras_of(frameworks.default().name).keras}
    fixed |= {framework.module for framework in frameworks.all_frameworks().values()}
    return (m for m in modules if m not in fixed and m in outcome.bisector.distributions)


def _pin(module: str, version: Version, reason: str, outcome: Round) -> Claim:
    name = aliases.canonical(outcome.bisector.distributions[module][0])
    return Claim(name, SpecifierSet(f"=={version}"), Rank.REPAIR, reason)


def _suspects_of_name(failure: NameResult) -> list[str]:
    """Return the top modules whose version may be at fault, the likeliest first."""
    used = failure.name.partition(".")[0]
    if failure.status == "import-error":
        owner, askers = failure.missing_name.partition(".")[0], reversed(failure.libraries)
        # Much else depends on a measured library, so what asks too much of it moves first.
        return sorted([owner, *askers, used], key=lambda m: m == owner and _is_measured(m))
    return [] if failure.status in ("timed-out", "no-module") or _is_measured(used) else [used]


def _suspects_of_run(run: Run, outcome: Round) -> Iterator[str]:
    """Yield the modules that may have changed, if the error says that something is missing."""
    if run.missing_path:
        yield from (found.raised_in for found in run.findings if found.fault == "packages")
    *_, last = None, *(line for line in read_log(run.output) if find_missing(line))
    missing = last and find_missing(last)
    if not last or not missing or any(f.fault != "packages" for f in run.findings):
        return
    yield missing.name.partition(".")[0]
    yield from (frame.library for frame in reversed(last.frames))
    # An object's class, or a method, is named without its module.
    owner = missing.name.split(".")[0 if missing.kind == "member" else -1]
    imported = {usage.top_level for file in outcome.repository.files for usage in file.usages}
    unmeasured = (module for module in sorted(imported) if not _is_measured(module))
    yield from (module for module in unmeasured if outcome.bisector.defines(module, owner))


def _is_measured(name: str) -> bool:
    return table_for_module(name.partition(".")[0]) is not None
