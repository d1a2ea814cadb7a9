"""Changing a recorded request, or moving its packages."""

import difflib
from collections.abc import Iterator, Sequence
from dataclasses import replace

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from tfresolve.api import project
from tfresolve.api.locking import Locked, Plan, carry_out
from tfresolve.api.recorded import Recorded, recorded_in
from tfresolve.errors import InputError
from tfresolve.host import survey
from tfresolve.host.network import USERS_OWN, Network
from tfresolve.inputs import options
from tfresolve.inputs.declared import conda_spec, pip_spec
from tfresolve.knowledge import cleanup, names, stacks
from tfresolve.lock import folder, reasons
from tfresolve.lock.folder import Reference
from tfresolve.lock.model import Lock
from tfresolve.progress import SILENT, Progress
from tfresolve.request import Request, Spec
from tfresolve.resolve.wishes import wants_gpu
from tfresolve.sources.conda import specs as conda_specs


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
    plans = []
    for recorded in _meant(lock):
        flags = recorded.flags
        new = options.flags(
            specs, {"conda": conda}, project.root_of(recorded.lock, recorded.folder)
        )
        if flags.files:
            now = recorded.plan(flags, allow_build, network, SILENT).gathered.request
            raise _edit_the_file(recorded, list(_lines_to_add(new, now)))
        replaced = {_subject(spec, new) for spec in (*new.pip, *new.conda)}
        flags = _without(flags, [s for s in _specs(flags) if _subject(s, flags) in replaced])
        if not recorded.lock.input:  # Nothing will gather them, and so check them.
            new = replace(new, pip=tuple(pip_spec(s.text) for s in new.pip))
        flags = replace(
            flags, pip=_merged(flags.pip, new.pip), conda=_merged(flags.conda, new.conda)
        )
        plans.append(_on_the_same_device(recorded, flags, allow_build, network, progress))
    return carry_out(plans, dry_run, network, progress)


def remove(
    *packages: str,
    lock: Reference | None = None,
    allow_build: bool = False,
    dry_run: bool = False,
    network: Network = USERS_OWN,
    progress: Progress = SILENT,
) -> list[Locked]:
    """Take packages out of a lock's request, and with them what only they needed."""
    plans = []
    for recorded in _meant(lock):
        flags, wanted = recorded.flags, {_family(_bare(text)): text for text in packages}
        now = recorded.plan(flags, allow_build, network, SILENT).gathered.request
        written = [
            s for s in _specs(now) if s.origin and not s.inferred and _subject(s, now)[0] in wanted
        ]
        if written:
            raise _edit_the_file(recorded, [f"{s.origin}: remove {s.text}" for s in written])
        typed = {s: _name_in_lock(s, flags, recorded.lock) for s in _specs(flags)}
        overrides = {text: _family(Requirement(text).name) for text in flags.overrides}
        for name in wanted.keys() - {*typed.values(), *overrides.values()}:
            raise _not_asked_for(wanted[name], recorded.lock)
        flags = _without(flags, [spec for spec, name in typed.items() if name in wanted])
        flags = replace(
            flags, overrides=tuple(o for o, name in overrides.items() if name not in wanted)
        )
        plans.append(_on_the_same_device(recorded, flags, allow_build, network, progress))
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
    plans = []
    for recorded in every:
        freed = frozenset(
            package.name
            for one in recorded.locks.values()
            for name in packages
            for package in reasons.packages_called(name, one)
        )
        if freed or not packages:
            plan = recorded.plan(recorded.flags, allow_build, network, progress)
            plans.append(replace(plan, freed=freed, afresh=not packages))
    return carry_out(plans, dry_run, network, progress)


def _meant(reference: Reference | None) -> list[Recorded]:
    """All that a name stands for; with none, the only lock for this platform."""
    found = folder.find([reference] if reference else [])
    if len({place.resolve().parent for place in found}) > 1:
        found = [folder.find_single(reference, survey.platform_name())]
    return recorded_in(found)


def _on_the_same_device(
    recorded: Recorded, flags: Request, allow_build: bool, network: Network, progress: Progress
) -> Plan:
    """A GPU lock stays one, though what named the GPU has gone."""
    plan = recorded.plan(flags, allow_build, network, progress)
    if recorded.lock.stack.gpu and not wants_gpu(plan.gathered.request):
        return recorded.plan(replace(flags, gpu=True), allow_build, network, SILENT)
    return plan


def _specs(request: Request) -> tuple[Spec, ...]:
    return (*request.pip, *request.conda)


def _merged(old: Sequence[Spec], new: Sequence[Spec]) -> tuple[Spec, ...]:
    return tuple(sorted({*old, *new}, key=lambda spec: (spec.text, spec.origin)))


def _without(request: Request, gone: Sequence[Spec]) -> Request:
    pip, conda = (
        tuple(s for s in specs if s not in gone) for specs in (request.pip, request.conda)
    )
    return replace(request, pip=pip, conda=conda)


def _subject(spec: Spec, request: Request) -> tuple[str, str]:
    """The package that it is about, and its marker. A bare path or address stands for itself."""
    if spec in request.conda:
        name = conda_specs.parse(conda_spec(spec.text).text).name
        return _family(name), ""
    try:
        requirement = Requirement(spec.text)
    except InvalidRequirement:
        return spec.text, ""
    return _family(requirement.name), str(requirement.marker or "")


def _name_in_lock(spec: Spec, request: Request, lock: Lock) -> str:
    """Only the lock knows what a bare path or address holds."""
    place = spec.text.removeprefix("./").partition("#")[0].rsplit("@", 1)[0]
    holders = (p.name for p in lock.pip if p.url and (p.path or p.url).startswith(place))
    return _family(next(holders, "")) or _subject(spec, request)[0]


def _family(name: str) -> str:
    """One name for all those that mean the same package, on conda or on PyPI."""
    name = canonicalize_name(names.requested_pypi_name(name.lower()) or name)
    if name in (*stacks.names().all, *stacks.names().conda):
        return stacks.names().default
    return cleanup.family_of(cleanup.real_name(name) or name)[0]


def _bare(text: str) -> str:
    if any(sign in text for sign in "=<>~!") and "://" not in text:
        raise InputError(
            f"{text!r} is more than a package's name",
            hint=f'give the name alone; `tfresolve add "{text}"` asks for those versions',
        )
    return text


def _lines_to_add(new: Request, now: Request) -> Iterator[str]:
    written = [spec for spec in _specs(now) if spec.origin and not spec.inferred]
    for spec in _specs(new):
        same = [old for old in written if _subject(old, now) == _subject(spec, new)]
        peers = [old for old in written if (old in now.conda) == (spec in new.conda)]
        if same:
            yield f"{same[0].origin}: change {same[0].text} to {spec.text}"
        elif peers:
            yield f"{peers[-1].origin}: after this line, add {spec.text}"
        else:
            manager = "conda" if spec in new.conda else "pip"
            yield f"{now.files[0]}: add {spec.text} as a {manager} package"


def _edit_the_file(recorded: Recorded, edits: Sequence[str]) -> InputError:
    lock = recorded.lock
    return InputError(
        f"the request of {lock.label} is in {' and '.join(lock.request.files) or 'a file'}",
        details=edits,
        hint=f"edit that, and then run {project.lock_command(lock, recorded.folder)}",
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
    known = {package.name for lock in locks for package in lock.packages}
    nearest = difflib.get_close_matches(name.lower(), sorted(known))
    return InputError(
        f"{name} is not in {locks[0].label if len(locks) == 1 else 'any of these locks'}",
        hint=f"did you mean {' or '.join(nearest)}?" if nearest else "check its name and --lock",
    )
