"""Merging input files, and what the code tells, into the request that the flags began."""

import datetime
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from tfresolve.files import is_plain_name
from tfresolve.inputs import cleanup, code, meaning, options, reading
from tfresolve.inputs.declared import Build, Declared, conda_spec
from tfresolve.inputs.job import Job
from tfresolve.inputs.text import label
from tfresolve.knowledge import stacks
from tfresolve.model import matchspec
from tfresolve.model.request import DEFAULT_CHANNEL, Input, Request, Spec
from tfresolve.model.urls import recordable, without_secrets
from tfresolve.model.versions import ANY, has_ceiling, overlap

OLD_FILE = datetime.timedelta(days=2 * 365)

_ANACONDAS = ("defaults", "anaconda")


@dataclass(frozen=True)
class Gathered:
    """A request, with what is needed to resolve it and must not be recorded."""

    request: Request
    input: Input | None = None
    """Its paths start at the working folder."""
    notes: tuple[str, ...] = ()
    index_url: str = field(default="", repr=False)
    """One that a file names. It stands in for PyPI, so it is no part of the request."""
    logins: tuple[str, ...] = field(default=(), repr=False)
    """The request's sources as they were written, credentials included."""
    trusted_hosts: tuple[str, ...] = ()
    allow_build: bool = False


def gather(
    job: Job,
    platforms: tuple[str, ...],
    build: Build | None = None,
    environ: Mapping[str, str] | None = None,
) -> Gathered:
    """`platforms` serve where the job names none."""
    files = list(map(Path, job.flags.files))
    flags = replace(
        job.flags,
        platforms=job.flags.platforms or platforms,
        as_of=options.date(job.flags.as_of, files),
    )
    declared = reading.read(flags, build, environ)
    says = meaning.statements(job, declared)
    cleanup.clean(declared, flags.platforms)
    dated = list(_dated_by_code(flags, declared, files))
    channels = _channels(flags, declared)
    indexes = [*flags.extra_indexes, *declared.extra_indexes]
    indexes = [options.address("--extra-index-url", url).rstrip("/") for url in indexes]
    links = [options.link(place) for place in (*flags.find_links, *declared.find_links)]
    request = replace(
        flags,
        name=flags.name or _folder_name(declared.name),
        pip=tuple(dict.fromkeys([*declared.pip, *dated])),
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
        Input(_as_recorded(job, flags), tuple(sorted([*says, *meaning.of_code(dated)]))),
        (*declared.notes, *_age_notes(request, files)),
        options.address("--index-url", declared.index_url),
        tuple(source.rstrip("/") for source in sources if "://" in source),
        tuple(declared.trusted_hosts),
        allow_build=build is not None,
    )


def _as_recorded(job: Job, flags: Request) -> Request:
    """The typed flags without their logins, and with what they left to this machine or this day."""
    typed = job.typed
    return replace(
        typed,
        platforms=typed.platforms if job.table else flags.platforms,
        as_of=typed.as_of and flags.as_of,
        pip=tuple(Spec(recordable(spec.text)) for spec in typed.pip),
        conda=tuple(conda_spec(spec.text) for spec in typed.conda),
        channels=tuple(map(without_secrets, typed.channels)),
        extra_indexes=tuple(map(without_secrets, typed.extra_indexes)),
        find_links=tuple(without_secrets(options.link(place)) for place in typed.find_links),
    )


def _channels(flags: Request, declared: Declared) -> list[str]:
    # Anaconda's terms are the user's to accept, which a file written by someone else can't do.
    barred = () if "defaults" in flags.channels else _ANACONDAS
    named = [channel for channel in declared.channels if channel != "nodefaults"]
    closed = flags.channels or (named and "nodefaults" in declared.channels)
    named += [] if closed else [DEFAULT_CHANNEL]
    for position, spec in enumerate(declared.conda):
        if channel := matchspec.parse(spec.text).channel:
            named.append(channel)
            if channel in _ANACONDAS:
                declared.conda[position] = replace(spec, text=spec.text.partition("::")[2])
    if swapped := [channel for channel in dict.fromkeys(named) if channel in barred]:
        declared.notes.append(
            f"{DEFAULT_CHANNEL} serves in place of {' and '.join(swapped)}; to use Anaconda's "
            "channels, under their terms, pass --channel defaults"
        )
    return [*flags.channels, *(DEFAULT_CHANNEL if c in barred else c for c in named)]


def _dated_by_code(flags: Request, declared: Declared, files: Sequence[Path]) -> Iterator[Spec]:
    """Where nothing sets TensorFlow a ceiling, the oldest name in the code does."""
    requirements = [
        Requirement(text) for text in (*(s.text for s in declared.pip), *flags.overrides)
    ]
    requirements += [Requirement(spec.text) for spec in declared.constraints]
    asked = [(canonicalize_name(r.name), r.specifier) for r in requirements]
    parsed = [matchspec.parse(spec.text) for spec in declared.conda]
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
