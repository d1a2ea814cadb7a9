"""Change the request that a lock records, or upgrade its packages."""

import os
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from packaging.utils import canonicalize_name

from tfresolve.errors import InputError, NoSolution
from tfresolve.host import detect
from tfresolve.inputs import editors, edits
from tfresolve.inputs.config import LockConfig, lock_names
from tfresolve.inputs.editors import PYPROJECT, Changes, Files
from tfresolve.inputs.edits import ListedSpec
from tfresolve.inputs.files import InputFile
from tfresolve.inputs.options import from_keywords
from tfresolve.inputs.readers import formats
from tfresolve.knowledge.aliases import canonical
from tfresolve.lock import folder, why
from tfresolve.lock.folder import Reference
from tfresolve.lock.model import Lock
from tfresolve.model.request import Options, Request
from tfresolve.progress import SILENT
from tfresolve.resolve.requirements import wants_gpu
from tfresolve.workflows import hints
from tfresolve.workflows.exclusive import changing
from tfresolve.workflows.lock import Locked, Plan, resolve_and_write
from tfresolve.workflows.recorded import Recorded, recorded_in
from tfresolve.workflows.request import typed_specs
from tfresolve.workflows.session import Session

_GROUP_NAME = re.compile(r"[A-Za-z0-9]([\w.-]*[A-Za-z0-9])?", re.ASCII)


class _Edit(NamedTuple):
    """A changed request: the plan for its locks, and the texts of the files that hold it."""

    plan: Plan
    texts: Mapping[Path, str] = {}


def editing(session: Session, lock: Reference | None) -> AbstractContextManager[None]:
    """Return the context in which to call `add`, `remove` or `update`, one command at a time."""
    found = folder.find([lock] if lock else [], session.project)
    return changing(session, (place.resolve().parent for place in found))


def add(
    session: Session,
    specs: Sequence[str],
    conda: Sequence[str],
    lock: Reference | None,
    edit: bool = False,
    group: str = "",
) -> list[Locked]:
    """With `edit`, any input file may be changed, and not only `tfresolve.toml`."""
    (every, so_far), changes = _requests_to_edit(session, lock), []
    if group and (conda or not edit):
        raise InputError(
            "--group puts pip packages into pyproject.toml", hint="add --edit, and give no --conda"
        )
    if group and not _GROUP_NAME.fullmatch(group):
        raise InputError(
            f"{group!r} can't be the name of a group", hint="use letters, digits and hyphens"
        )
    for recorded in every:
        new = from_keywords({"conda": conda}, typed_specs(specs, session.project, recorded.root))
        if recorded.request_file or (edit and _has_files(recorded, group)):
            name = canonicalize_name(group)
            changes.append(_add_to_files(session, recorded, new, edit, name, so_far))
        elif group:
            raise _no_place_for_groups(recorded.lock)
        else:
            changes.append(_add_to_options(session, recorded, new))
    try:
        return _resolve_and_write(session, changes, edit)
    except NoSolution as error:
        if error.hint_names_option:
            first, given = every[0], changes[0].plan.gathered.input
            longer = replace(first, lock=replace(first.lock, input=given))
            place = first.request_file.label if first.request_file else hints.lock_command(longer)
            error.hint += f". Options go into {place}"
        raise


def remove(
    session: Session, names: Sequence[str], lock: Reference | None, edit: bool = False
) -> list[Locked]:
    (every, so_far), changes = _requests_to_edit(session, lock), []
    packages = {canonical(_checked_name(name)): name for name in names}
    unknown = dict(packages)
    for recorded in every:
        options, files = recorded.lock.options, None
        asked = edits.packages_in(options, recorded.lock)
        if recorded.request_file or (edit and _has_files(recorded)):
            files = _files_of(session, recorded, edit, so_far=so_far)
            asked |= files.packages
            files.remove(packages)
        shorter = edits.without(options, packages, recorded.lock)
        now = recorded.plan(_quietly(session), options, files.edited if files else ())
        if lines := edits.lines_to_remove(now.gathered.request, packages, recorded.lock):
            raise _edit_the_file(
                recorded, lines, not edit and _can_remove(session, recorded, packages)
            )
        if found := packages.keys() & asked:
            unknown = {package: name for package, name in unknown.items() if package not in found}
            changes.append(_edit_for_same_device(session, recorded, shorter, files))
    for name in unknown.values():
        raise _not_asked_for(name, every[0].lock)
    return _resolve_and_write(session, changes, edit)


def update(session: Session, names: Sequence[str], lock: Reference | None) -> list[Locked]:
    every = recorded_in(folder.find([lock] if lock else [], session.project), session.project)
    locks = [one for recorded in every for one in recorded.locks.values()]
    for name in map(_checked_name, names):
        if not any(_to_upgrade(name, one) for one in locks):
            raise _not_locked(name, locks)
    plans = []
    for recorded in every:
        upgrade = frozenset(
            package
            for one in recorded.locks.values()
            for name in names
            for package in _to_upgrade(name, one)
        )
        if upgrade or not names:
            plan = recorded.plan(session, recorded.lock.options)
            plans.append(replace(plan, upgrade=upgrade, upgrade_all=not names))
    return resolve_and_write(session, plans)


def _to_upgrade(name: str, lock: Lock) -> list[str]:
    """Return the packages that a name stands for. The request may have one that the lock lacks."""
    lacking = ["keras"] if lock.lacks_keras and name.lower() == "keras" else []
    return [package.name for package in why.packages_called(name, lock)] or lacking


def _requests_to_edit(
    session: Session, reference: Reference | None
) -> tuple[list[Recorded], Changes]:
    """Return what a name stands for; with none, the locks of one file or this platform's lock."""
    project, here = session.project, detect.platform_name()
    found = folder.find([reference] if reference else [], project)
    every = recorded_in(found, project)
    if len({place.resolve().parent for place in found}) == 1:
        if reference or len(every) == 1:
            return every, Changes(for_all_locks=not reference and bool(_file_with_tables(every[0])))
    else:
        fitting = [one for one in every if any(place.name == here for place in one.locks)] or every
        file, *others = dict.fromkeys(map(_file_with_tables, fitting))
        if file and not others:
            return [one for one in every if _file_with_tables(one) == file], Changes(True)
    return [Recorded.at(folder.find_single(reference, here, project), project)], Changes()


def _file_with_tables(recorded: Recorded) -> Path | None:
    """Return the file that has a table for this lock, if there is one."""
    first = (InputFile(recorded.root, Path(name)) for name in recorded.lock.options.files[:1])
    return next((f.location for f in first if recorded.lock.name in lock_names(f)), None)


def _add_to_options(session: Session, recorded: Recorded, new: Options) -> _Edit:
    lock, options = recorded.lock, recorded.lock.options
    if options.files:
        now = recorded.plan(session, options).gathered.request
        raise _cannot_add(session, recorded, now, list(edits.entries_of(new, lock)), False)
    if "." in lock.projects.values() and new.pip and (recorded.root / PYPROJECT).is_file():
        session.progress.note(f"only the lock's request changes; --edit adds to {PYPROJECT}")
    return _edit_for_same_device(session, recorded, edits.with_added(options, new, lock))


def _add_to_files(
    session: Session, recorded: Recorded, new: Options, edit: bool, group: str, so_far: Changes
) -> _Edit:
    lock, options = recorded.lock, recorded.lock.options
    typed = formats.read(LockConfig(recorded.root, new, new), environ=os.environ)
    files = _files_of(session, recorded, edit, group, so_far)
    packages = edits.packages_in(new, lock)
    entries = [entry.in_group(group) for entry in edits.entries_of(new, lock)]
    entries = entries if recorded.request_file else list(map(edits.with_python_from_conda, entries))
    unfiled = [entry for entry in entries if not _belongs_in_a_file(entry, lock, files)]
    filed = [entry for entry in entries if entry not in unfiled]
    if not all(map(files.add, filed)):
        raise _cannot_add(session, recorded, files.request, filed, edit)
    for warning in edits.lost_limits(files.written, filed) if edit else ():
        session.progress.warn(warning)
    overrides = edits.with_added(options, new, lock).overrides
    options = replace(edits.without(options, packages, lock), overrides=overrides)
    if unfiled:
        options = edits.with_added(options, edits.as_options(unfiled), lock)
    if group not in ("", *files.request.groups, *files.request.extras):
        options = _taking_in(group, options, files)
    plan, texts = _edit_for_same_device(session, recorded, options, files)
    # The file never gets the credentials of a URL, but this resolution needs them.
    logins = (*plan.gathered.logins, *typed.credential_urls)
    return _Edit(replace(plan, gathered=replace(plan.gathered, logins=logins)), texts)


def _belongs_in_a_file(entry: ListedSpec, lock: Lock, files: Files) -> bool:
    """A typed request reads only pip's packages from files: those of its projects and groups."""
    if lock.options.files:
        return True
    is_read = lock.request.editable or entry.spec.group or entry.package in files.packages
    return entry.manager == "pip" and bool(is_read)


def _taking_in(name: str, options: Options, files: Files) -> Options:
    """Record a group or an extra where the request has its others."""
    key = "extras" if files.is_extra(name) else "groups"
    if not getattr(options, key) and files.take_in(key, name):
        return options
    names = tuple(sorted({*getattr(options, key), name}))
    return replace(options, extras=names) if key == "extras" else replace(options, groups=names)


def _has_files(recorded: Recorded, group: str = "") -> bool:
    given, request = recorded.lock.input, recorded.lock.request
    has_parts = group or request.groups or request.extras
    return bool(given and (given.flags.files or request.editable or has_parts))


def _files_of(
    session: Session, recorded: Recorded, edit: bool, group: str = "", so_far: Changes | None = None
) -> Files:
    """Read a request first, so that a fault in it is reported with its line before any edit."""
    lock, options = recorded.lock, recorded.lock.options
    now = recorded.plan(_quietly(session), options).gathered
    first = [InputFile(recorded.root, Path(name)) for name in options.files[:1]]
    table = recorded.request_file or next((f for f in first if f.path.name == PYPROJECT), None)
    if table and not table.is_request_file and (options.pip or not edit):
        table = None  # Typed specs turn `[tool.tfresolve]` off.
    read = editors.own_files(now.files_read) if edit else []
    if group:
        read = editors.with_file_for_groups(read, now.request, recorded.root)
        if not any(file.path.name == PYPROJECT for file in read):
            raise _no_place_for_groups(lock)
    else:
        read = editors.own_package_first(read, session.project.resolve())
    return Files(lock, now.request, table, read, so_far)


def _edit_for_same_device(
    session: Session, recorded: Recorded, options: Options, files: Files | None = None
) -> _Edit:
    """Keep a GPU lock for the GPU, even if the spec that named the GPU has gone."""
    plan = recorded.plan(session, options, files.edited if files else ())
    if recorded.lock.stack.gpu and not wants_gpu(plan.gathered.request):
        options = options if files and files.keep_gpu() else replace(options, gpu=True)
        plan = recorded.plan(_quietly(session), options, files.edited if files else ())
    return _Edit(plan, files.texts if files else {})


def _resolve_and_write(session: Session, changes: Sequence[_Edit], edit: bool) -> list[Locked]:
    texts = {path: text for change in changes for path, text in change.texts.items()}
    changed = [path for path, text in texts.items() if path.read_bytes() != text.encode()]
    names = " and ".join(hints.shortest(path, session.project.resolve()) for path in changed)
    try:
        results = resolve_and_write(session, [change.plan for change in changes], also=texts)
    except NoSolution as error:
        if changed:
            error.details += (f"nothing was written to {names}; line numbers include your change",)
        raise
    if edit and changed:
        session.progress.note(f"{'would edit' if session.dry_run else 'edited'} {names}")
    return results


def _quietly(session: Session) -> Session:
    """Return the session without its listener, for a reading whose notes another will give."""
    return replace(session, progress=SILENT)


def _checked_name(text: str) -> str:
    if any(sign in text for sign in "=<>~!") and "://" not in text:
        raise InputError(
            f"{text!r} is more than a package's name",
            hint=f'give the name alone; `tfresolve add "{text}"` asks for those versions',
        )
    return text


def _cannot_add(
    session: Session,
    recorded: Recorded,
    request: Request,
    new: Sequence[ListedSpec],
    has_tried: bool,
) -> InputError:
    would_work = False
    if not has_tried and _has_files(recorded):
        with suppress(InputError):
            would_work = all(map(_files_of(session, recorded, True).add, new))
    return _edit_the_file(recorded, edits.lines_to_add(request, new, recorded.lock), would_work)


def _can_remove(session: Session, recorded: Recorded, packages: Collection[str]) -> bool:
    """Whether `--edit` would take these packages out of all the files."""
    if not _has_files(recorded):
        return False
    try:
        files = _files_of(session, recorded, True)
        files.remove(packages)
        now = recorded.plan(_quietly(session), recorded.lock.options, files.edited)
    except InputError:
        return False
    return not edits.lines_to_remove(now.gathered.request, packages, recorded.lock)


def _no_place_for_groups(lock: Lock) -> InputError:
    return InputError(
        f"--group puts packages into {PYPROJECT}, and {lock.label} has none that can be edited",
        hint=f"make an empty {PYPROJECT} in the project's folder, or leave --group out",
    )


def _edit_the_file(recorded: Recorded, lines: Iterable[str], can_edit: bool) -> InputError:
    lock, by_hand = recorded.lock, f"edit that, and then run {hints.lock_command(recorded)}"
    return InputError(
        f"the request of {lock.label} is in {' and '.join(lock.request.files) or 'project files'}",
        details=lines,
        hint=f"{by_hand}; or give --edit to have it done" if can_edit else by_hand,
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
