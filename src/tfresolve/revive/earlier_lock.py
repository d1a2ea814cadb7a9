"""Look at a lock that `revive` is about to use or to replace."""

from collections.abc import Iterator
from pathlib import Path

from tfresolve.errors import InputError
from tfresolve.inputs.config import has_table
from tfresolve.inputs.files import REQUEST_FILE, InputFile
from tfresolve.inputs.options import OPTIONS, to_keywords
from tfresolve.inputs.trust import Trust
from tfresolve.lock import lockfile
from tfresolve.lock.model import Lock
from tfresolve.model.request import Options, Request
from tfresolve.revive.request_file import name_in
from tfresolve.workflows.hints import shell_line, words_for


def read(folder: Path, trust: Trust) -> Lock | None:
    """Return a folder's lock, if any. The repository may have shipped it, so it is checked too."""
    path = folder / lockfile.FILE_NAME
    if not path.is_file():
        return None
    if not folder.is_absolute() and ".." not in folder.parts:  # Or else --output chose it.
        trust.check_file(path, folder.as_posix())
    try:
        lock = lockfile.read(path)
    except lockfile.Damaged:  # A warning follows when it is replaced.
        return None
    for place in filter(None, _places_in(lock)):
        try:
            trust.check_source(place, path.as_posix())
        except InputError as error:
            hint = f"{error.hint}; or delete {folder.as_posix()}"
            raise InputError(error.message, hint=hint) from None
    return lock


def refuse_to_lose(lock: Lock, folder: Path, new: Request, typed: Options, root: Path) -> None:
    """Raise InputError if the user asked something of a lock that the new request lacks.

    The files of `new` are those that count in full. What is `typed` now replaces what was.
    """
    then = lock.options
    files = (InputFile(root, Path(name)) for name in then.files if name != REQUEST_FILE)
    other_name = "choose another --name for the new lock, or delete that folder"
    if table := next(
        (file for file in files if file.path.suffix == ".toml" and has_table(file)), None
    ):
        raise InputError(
            f"{folder.as_posix()} was locked from {table.label}, and `revive` would replace it",
            hint=other_name,
        )
    if words := shell_line([*_lost_specs(then, new, typed), *_lost_flags(then, new, typed)]):
        raise InputError(
            f"{folder.as_posix()} was locked with options that `revive` would drop",
            hint=f"to keep them, add {words}; or {other_name}",
        )


def _places_in(lock: Lock) -> Iterator[str]:
    request, pip = lock.request, (*lock.pip, *lock.build_tools)
    for options in (request, lock.options):
        yield from (*options.channels, *options.extra_indexes, *options.find_links)
        yield from (*options.python_path, *options.files)
    for spec in (*request.pip, *request.constraints, *request.editable):
        yield from (spec.requirement.url or "", spec.index)
    yield from (place for package in pip for place in (package.url, package.index))
    yield from (package.channel for package in lock.conda)


def _lost_specs(then: Options, new: Request, typed: Options) -> Iterator[str]:
    for flag, kind in (("--with", "pip"), ("--conda", "conda")):
        kept = {spec.text for spec in getattr(new, kind)}
        retyped = {name_in(spec.text).lower() for spec in getattr(typed, kind)}
        for text in (spec.text for spec in getattr(then, kind) if not spec.inferred):
            if text not in kept and name_in(text).lower() not in retyped:
                yield from (flag, text)


def _lost_flags(then: Options, new: Request, typed: Options) -> Iterator[str]:
    before, now, given, unset = map(to_keywords, (then, new, typed, Options()))
    for option in (option for option in OPTIONS if option.keyword not in ("conda", "name")):
        key, value = option.keyword, before[option.keyword]
        if option.kind == "list":
            if not {*value} <= {*now[key], *given[key]}:
                yield from words_for(option, [item for item in value if item != REQUEST_FILE])
        elif value not in (unset[key], now[key]) and given[key] == unset[key]:
            yield from words_for(option, value)
