"""Change the request that a lock records, or upgrade its packages."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from tfresolve.errors import InputError, NoSolution
from tfresolve.host import detect
from tfresolve.inputs import edits
from tfresolve.inputs.options import from_keywords
from tfresolve.knowledge.aliases import canonical
from tfresolve.lock import folder, why
from tfresolve.lock.folder import Reference
from tfresolve.lock.model import Lock
from tfresolve.model.request import Options
from tfresolve.resolve.requirements import wants_gpu
from tfresolve.workflows import hints
from tfresolve.workflows.lock import Locked, Plan, carry_out
from tfresolve.workflows.recorded import Recorded, recorded_in
from tfresolve.workflows.request import typed_specs
from tfresolve.workflows.session import Session


def add(
    session: Session, specs: Sequence[str], conda: Sequence[str], lock: Reference | None
) -> list[Locked]:
    every, plans = _requests_to_edit(session, lock), []
    for recorded in every:
        options = recorded.lock.options
        new = from_keywords({"conda": conda}, typed_specs(specs, session.project, recorded.root))
        if options.files:
            now = recorded.plan(session, options).gathered.request
            raise _edit_the_file(recorded, edits.lines_to_add(now, new, recorded.lock))
        options = edits.with_added(options, new, recorded.lock)
        plans.append(_plan_for_same_device(session, recorded, options))
    try:
        return carry_out(session, plans)
    except NoSolution as error:
        if error.hint_names_option:
            longer = replace(every[0], lock=replace(every[0].lock, input=plans[0].gathered.input))
            error.hint += f". Options go into {hints.lock_command(longer)}"
        raise


def remove(session: Session, names: Sequence[str], lock: Reference | None) -> list[Locked]:
    every, plans = _requests_to_edit(session, lock), []
    packages = {canonical(_checked_name(name)): name for name in names}
    unknown = dict(packages)
    for recorded in every:
        options = recorded.lock.options
        now = recorded.plan(session, options).gathered.request
        if lines := edits.lines_to_remove(now, packages, recorded.lock):
            raise _edit_the_file(recorded, lines)
        if found := packages.keys() & edits.packages_in(options, recorded.lock):
            unknown = {package: name for package, name in unknown.items() if package not in found}
            shorter = edits.without(options, found, recorded.lock)
            plans.append(_plan_for_same_device(session, recorded, shorter))
    for name in unknown.values():
        raise _not_asked_for(name, every[0].lock)
    return carry_out(session, plans)


def update(session: Session, names: Sequence[str], lock: Reference | None) -> list[Locked]:
    every = recorded_in(folder.find([lock] if lock else [], session.project), session.project)
    locks = [one for recorded in every for one in recorded.locks.values()]
    for name in map(_checked_name, names):
        if not any(why.packages_called(name, one) for one in locks):
            raise _not_locked(name, locks)
    plans = []
    for recorded in every:
        upgrade = frozenset(
            package.name
            for one in recorded.locks.values()
            for name in names
            for package in why.packages_called(name, one)
        )
        if upgrade or not names:
            plan = recorded.plan(session, recorded.lock.options)
            plans.append(replace(plan, upgrade=upgrade, upgrade_all=not names))
    return carry_out(session, plans)


def _requests_to_edit(session: Session, reference: Reference | None) -> list[Recorded]:
    """Return what a name stands for; with none, the only request or this platform's lock."""
    project = session.project
    found = folder.find([reference] if reference else [], project)
    if len({place.resolve().parent for place in found}) == 1:
        every = recorded_in(found, project)
        if reference or len(every) == 1:
            return every
    return [Recorded.at(folder.find_single(reference, detect.platform_name(), project), project)]


def _plan_for_same_device(session: Session, recorded: Recorded, options: Options) -> Plan:
    """Keep a GPU lock for the GPU, even if the spec that named the GPU has gone."""
    plan = recorded.plan(session, options)
    if recorded.lock.stack.gpu and not wants_gpu(plan.gathered.request):
        return recorded.plan(session, replace(options, gpu=True))
    return plan


def _checked_name(text: str) -> str:
    if any(sign in text for sign in "=<>~!") and "://" not in text:
        raise InputError(
            f"{text!r} is more than a package's name",
            hint=f'give the name alone; `tfresolve add "{text}"` asks for those versions',
        )
    return text


def _edit_the_file(recorded: Recorded, lines: Iterable[str]) -> InputError:
    lock = recorded.lock
    return InputError(
        f"the request of {lock.label} is in {' and '.join(lock.request.files) or 'a file'}",
        details=lines,
        hint=f"edit that, and then run {hints.lock_command(recorded)}",
    )


def _not_asked_for(name: str, lock: Lock) -> InputError:
    if not why.packages_called(name, lock):
        return _not_locked(name, [lock])
    return InputError(
        f"{name} isn't in the request of {lock.label}",
        details=[line for found in why.reasons_for(name, lock) for line in found.needed_by],
        hint="it goes once nothing needs it",
    )


def _not_locked(name: str, locks: Sequence[Lock]) -> InputError:
    where = locks[0].label if len(locks) == 1 else "any of these locks"
    return InputError(f"{name} is not in {where}", hint=why.spelling_hint(name, locks))
