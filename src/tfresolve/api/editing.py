"""Changing a recorded request, or moving its packages."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from tfresolve.api import hints
from tfresolve.api.locking import Locked, Plan, carry_out
from tfresolve.api.recorded import Reader, Recorded, recorded_in
from tfresolve.errors import InputError, NoSolution
from tfresolve.host import detect
from tfresolve.host.network import USERS_OWN, Network
from tfresolve.inputs import edits, options
from tfresolve.lock import folder, reasons
from tfresolve.lock.folder import Reference
from tfresolve.lock.model import Lock
from tfresolve.model.request import Request
from tfresolve.progress import SILENT, Progress
from tfresolve.resolve.wishes import wants_gpu


def add(
    *specs: str,
    conda: Sequence[str] = (),
    lock: Reference | None = None,
    allow_build: bool = False,
    dry_run: bool = False,
    network: Network = USERS_OWN,
    progress: Progress = SILENT,
) -> list[Locked]:
    """Add to a lock's request, in place of what it says of the same packages."""
    reader, plans = Reader(allow_build, network, progress), []
    every = _meant(lock)
    for recorded in every:
        new = options.flags(specs, {"conda": conda}, recorded.root)
        if recorded.flags.files:
            now = reader.plan(recorded, recorded.flags).gathered.request
            raise _edit_the_file(recorded, edits.lines_to_add(now, new, recorded.lock))
        flags = edits.with_added(recorded.flags, new, recorded.lock)
        plans.append(_on_the_same_device(recorded, flags, reader))
    try:
        return carry_out(plans, dry_run, network, progress)
    except NoSolution as error:
        if re.search(r"--(?!allow-build)", error.hint):  # It names options that only `lock` has.
            longer = replace(every[0].lock, input=plans[0].gathered.input)
            error.hint += f". Options go into {hints.lock_command(longer, every[0].folder)}"
        raise


def remove(
    *packages: str,
    lock: Reference | None = None,
    allow_build: bool = False,
    dry_run: bool = False,
    network: Network = USERS_OWN,
    progress: Progress = SILENT,
) -> list[Locked]:
    """Take packages out of a lock's request, and with them what only they needed."""
    reader, plans = Reader(allow_build, network, progress), []
    every, families = _meant(lock), {edits.family(_bare(name)): name for name in packages}
    unknown = dict(families)
    for recorded in every:
        now = reader.plan(recorded, recorded.flags).gathered.request
        if lines := edits.lines_to_remove(now, families, recorded.lock):
            raise _edit_the_file(recorded, lines)
        if found := families.keys() & edits.families_in(recorded.flags, recorded.lock):
            unknown = {family: name for family, name in unknown.items() if family not in found}
            flags = edits.without(recorded.flags, found, recorded.lock)
            plans.append(_on_the_same_device(recorded, flags, reader))
    for name in unknown.values():
        raise _not_asked_for(name, every[0].lock)
    return carry_out(plans, dry_run, network, progress)


def update(
    *packages: str,
    lock: Reference | None = None,
    allow_build: bool = False,
    dry_run: bool = False,
    network: Network = USERS_OWN,
    progress: Progress = SILENT,
) -> list[Locked]:
    """Move these packages and what they force; with none named, all. By default in every lock."""
    every = recorded_in(folder.find([lock] if lock else []))
    locks = [one for recorded in every for one in recorded.locks.values()]
    for name in map(_bare, packages):
        if not any(reasons.packages_called(name, one) for one in locks):
            raise _not_locked(name, locks)
    reader, plans = Reader(allow_build, network, progress), []
    for recorded in every:
        freed = frozenset(
            package.name
            for one in recorded.locks.values()
            for name in packages
            for package in reasons.packages_called(name, one)
        )
        if freed or not packages:
            plan = reader.plan(recorded, recorded.flags)
            plans.append(replace(plan, freed=freed, afresh=not packages))
    return carry_out(plans, dry_run, network, progress)


def _meant(reference: Reference | None) -> list[Recorded]:
    """All that a name stands for. With none: the only request, or this platform's only lock."""
    found = folder.find([reference] if reference else [])
    if len({place.resolve().parent for place in found}) == 1:
        every = recorded_in(found)
        if reference or len(every) == 1:
            return every
    return [Recorded.at(folder.find_single(reference, detect.platform_name()))]


def _on_the_same_device(recorded: Recorded, flags: Request, reader: Reader) -> Plan:
    """A GPU lock stays one, though what named the GPU has gone."""
    plan = reader.plan(recorded, flags)
    if recorded.lock.stack.gpu and not wants_gpu(plan.gathered.request):
        return reader.plan(recorded, replace(flags, gpu=True))
    return plan


def _bare(text: str) -> str:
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
        hint=f"edit that, and then run {hints.lock_command(lock, recorded.folder)}",
    )


def _not_asked_for(name: str, lock: Lock) -> InputError:
    if not reasons.packages_called(name, lock):
        return _not_locked(name, [lock])
    return InputError(
        f"{name} isn't in the request of {lock.label}",
        details=[line for found in reasons.reasons_for(name, lock) for line in found.needed_by],
        hint="it goes once nothing needs it",
    )


def _not_locked(name: str, locks: Sequence[Lock]) -> InputError:
    where = locks[0].label if len(locks) == 1 else "any of these locks"
    return InputError(f"{name} is not in {where}", hint=reasons.spelling_hint(name, locks))
