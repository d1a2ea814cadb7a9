"""Merging input files, and what the code tells, into the request that the flags began."""

import datetime
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from tfresolve.errors import InputError
from tfresolve.files import is_plain_name
from tfresolve.inputs import cleanup, code, conda_list, environment_yml, options, projects
from tfresolve.inputs.declared import Declared, conda_spec
from tfresolve.inputs.requirements_txt import Reader
from tfresolve.inputs.text import label, read_text, relative
from tfresolve.knowledge import stacks
from tfresolve.request import DEFAULT_CHANNEL, Request, Spec
from tfresolve.sources.addresses import without_secrets
from tfresolve.sources.conda import specs
from tfresolve.versions import ANY, has_ceiling, overlap

DEFAULT_FILES = (
    "environment.yml",
    "environment.yaml",
    "requirements.txt",
    "Pipfile",
    *projects.FILES,
)
OLD_FILE = datetime.timedelta(days=2 * 365)

_ANACONDAS = ("defaults", "anaconda")


@dataclass(frozen=True)
class Gathered:
    request: Request
    index_url: str
    """One that a file names. It stands in for PyPI, so it is no part of the request."""
    logins: tuple[str, ...]
    """The request's sources as they were written, credentials included."""
    trusted_hosts: tuple[str, ...]
    notes: tuple[str, ...]


def default_files(folder: Path) -> list[Path]:
    paths = (folder / name for name in DEFAULT_FILES)
    return list(islice((path for path in paths if path.is_file() and _is_an_input(path)), 1))


def _is_an_input(path: Path) -> bool:
    """A project's own description counts only if it depends on TensorFlow or Keras."""
    if path.name not in projects.FILES:
        return True
    text = read_text(path)
    try:
        listed = [line for line, _ in projects.lines(path, text, Declared())]
    except InputError:  # Reading it for real will say what is wrong.
        return bool(re.search("tensorflow|keras", text, re.IGNORECASE))
    return any(line.lower().startswith(("tensorflow", "tf-", "keras", "-r ")) for line in listed)


def gather(
    flags: Request,
    files: Sequence[Path],
    build: Callable[[Path], Sequence[str]] | None = None,
    environ: Mapping[str, str] | None = None,
) -> Gathered:
    """`flags` holds specs as they were typed, and no channel unless a flag names one."""
    declared = Declared(build=build, environ=environ or {})
    for path in files:
        _read(path, declared)
    Reader(declared, ()).lines((spec.text, spec.origin) for spec in flags.pip)
    declared.conda += [conda_spec(spec.text, spec.origin) for spec in flags.conda]
    cleanup.clean(declared, flags.platforms)
    channels = _channels(flags, declared)
    indexes = [*flags.extra_indexes, *declared.extra_indexes]
    indexes = [options.address("--extra-index-url", url).rstrip("/") for url in indexes]
    links = [_link(place) for place in (*flags.find_links, *declared.find_links)]
    request = replace(
        flags,
        name=flags.name or _folder_name(declared.name),
        pip=tuple(dict.fromkeys([*declared.pip, *_dated_by_code(flags, declared, files)])),
        conda=tuple(declared.conda),
        constraints=tuple(declared.constraints),
        jupyter=flags.jupyter or declared.jupyter,
        channels=tuple(dict.fromkeys(without_secrets(options.channel(c)) for c in channels)),
        extra_indexes=tuple(dict.fromkeys(map(without_secrets, indexes))),
        find_links=tuple(dict.fromkeys(map(without_secrets, links))),
        variables=tuple(declared.variables),
        files=tuple(map(label, files)),
        changes=tuple(dict.fromkeys(declared.changes)),
    )
    sources = (*channels, *indexes, *links, *declared.logins)
    return Gathered(
        request,
        options.address("--index-url", declared.index_url),
        tuple(source.rstrip("/") for source in sources if "://" in source),
        tuple(declared.trusted_hosts),
        (*declared.notes, *_age_notes(request, files)),
    )


def _read(path: Path, into: Declared) -> None:
    text = read_text(path)
    before = len(into.pip) + len(into.conda)
    if projects.recognises(text):
        into.projects.add(path.parent.resolve())
        Reader(into, (path,)).lines(projects.lines(path, text, into))
    elif environment_yml.recognises(text):
        environment_yml.read(path, text, into)
    elif conda_list.recognises(text):
        conda_list.read(path, text, into)
    else:
        Reader(into, (path,)).read(text)
    if len(into.pip) + len(into.conda) == before and "tool.tfresolve" not in text:
        into.notes.append(f"{label(path)} lists no packages")


def _channels(flags: Request, declared: Declared) -> list[str]:
    # Anaconda's terms are the user's to accept, which a file written by someone else can't do.
    barred = () if "defaults" in flags.channels else _ANACONDAS
    named = [channel for channel in declared.channels if channel != "nodefaults"]
    closed = flags.channels or (named and "nodefaults" in declared.channels)
    named += [] if closed else [DEFAULT_CHANNEL]
    for position, spec in enumerate(declared.conda):
        if channel := specs.parse(spec.text).channel:
            named.append(channel)
            if channel in _ANACONDAS:
                declared.conda[position] = replace(spec, text=spec.text.partition("::")[2])
    if swapped := [channel for channel in dict.fromkeys(named) if channel in barred]:
        declared.notes.append(
            f"{DEFAULT_CHANNEL} serves in place of {' and '.join(swapped)}; to use Anaconda's "
            "channels, under their terms, pass --channel defaults"
        )
    return [*flags.channels, *(DEFAULT_CHANNEL if c in barred else c for c in named)]


def _link(place: str) -> str:
    if "://" in place:
        return options.address("--find-links", place)
    if not Path(place).is_dir():
        raise InputError(f"there is no folder {place} to find links in", hint="correct the path")
    return relative(Path(place))


def _dated_by_code(flags: Request, declared: Declared, files: Sequence[Path]) -> Iterator[Spec]:
    """Where nothing sets TensorFlow a ceiling, the oldest name in the code does."""
    requirements = [
        Requirement(text) for text in (*(s.text for s in declared.pip), *flags.overrides)
    ]
    requirements += [Requirement(spec.text) for spec in declared.constraints]
    asked = [(canonicalize_name(r.name), r.specifier) for r in requirements]
    parsed = [specs.parse(spec.text) for spec in declared.conda]
    limits = [*asked, *((spec.name, spec.specifier or ANY) for spec in parsed)]
    on_tensorflow = [specifier for name, specifier in limits if name in stacks.names().all]
    if any(map(has_ceiling, on_tensorflow)):
        return
    elsewhere = files and not files[0].resolve().is_relative_to(Path.cwd().resolve())
    for clue in code.clues(files[0].parent if elsewhere else Path()):
        ceiling = f"<{clue.gone_in}"
        if overlap(SpecifierSet(ceiling), *on_tensorflow):
            origin = f"{clue.origin} uses {re.sub(r'^tensorflow(?=[.])', 'tf', clue.name)}"
            declared.notes.append(f"{origin}, which needs TensorFlow below {clue.gone_in}")
            yield Spec(stacks.names().default + ceiling, origin, inferred=True)
            if clue.name.startswith("keras") and "keras" not in dict(limits):
                yield Spec("keras", origin, inferred=True)
            return


def _folder_name(name: str) -> str:
    """An environment's `name:` may hold spaces, or be a whole path."""
    last = re.split(r"[/\\]", unicodedata.normalize("NFC", name).rstrip("/\\"))[-1]
    plain = re.sub(r"[^\w.+-]+", "-", last).strip("-.+")
    return plain if is_plain_name(plain) and plain != "null" else ""


def _age_notes(request: Request, files: Sequence[Path]) -> Iterator[str]:
    written = [spec for spec in (*request.pip, *request.conda) if spec.origin and not spec.inferred]
    if request.as_of or all(re.search("[=<~]=|<|@|(?<![>!])=[0-9]", s.text) for s in written):
        return
    date = max(map(options.last_commit_date, files), default="")
    if date and datetime.date.today() - datetime.date.fromisoformat(date) > OLD_FILE:
        yield (
            f"the input was last changed on {date} and leaves packages unpinned; "
            "--as-of git takes the versions of that time"
        )
