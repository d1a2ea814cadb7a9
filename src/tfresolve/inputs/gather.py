"""Merging input files into the request that the flags began."""

import datetime
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tfresolve.files import is_plain_name
from tfresolve.inputs import environment_yml, options, requirements_txt
from tfresolve.inputs.declared import Declared
from tfresolve.inputs.text import label, read_text
from tfresolve.request import DEFAULT_CHANNEL, Request
from tfresolve.sources.addresses import without_secrets
from tfresolve.sources.conda import specs

DEFAULT_FILES = ("environment.yml", "environment.yaml", "requirements.txt")
OLD_FILE = datetime.timedelta(days=2 * 365)

_ANACONDAS = ("defaults", "anaconda")


@dataclass(frozen=True)
class Gathered:
    request: Request
    index_url: str
    """One that a file names. It stands in for PyPI, so it is no part of the request."""
    logins: tuple[str, ...]
    """The request's sources as they were written, credentials included."""
    notes: tuple[str, ...]


def default_files(folder: Path) -> list[Path]:
    return [folder / name for name in DEFAULT_FILES if (folder / name).is_file()][:1]


def gather(flags: Request, files: Sequence[Path]) -> Gathered:
    """`flags.channels` is empty where no flag names one."""
    declared = Declared()
    for path in files:
        text = read_text(path)
        reader = environment_yml if environment_yml.recognises(text) else requirements_txt
        reader.read(path, text, declared)
    conda = (*declared.conda, *flags.conda)
    channels = _channels(flags, declared)
    channels += [c for spec in conda if (c := specs.parse(spec.text).channel) and c not in channels]
    indexes = [*flags.extra_indexes, *declared.extra_indexes]
    indexes = [options.address("--extra-index-url", url).rstrip("/") for url in indexes]
    request = replace(
        flags,
        name=flags.name or _folder_name(declared.name),
        pip=(*declared.pip, *flags.pip),
        conda=conda,
        constraints=(*declared.constraints, *flags.constraints),
        channels=tuple(dict.fromkeys(without_secrets(options.channel(c)) for c in channels)),
        extra_indexes=tuple(dict.fromkeys(map(without_secrets, indexes))),
        files=tuple(map(label, files)),
    )
    return Gathered(
        request,
        options.address("--index-url", declared.index_url),
        tuple(source.rstrip("/") for source in (*channels, *indexes) if "://" in source),
        (*declared.notes, *_age_notes(request, files)),
    )


def _channels(flags: Request, declared: Declared) -> list[str]:
    named = [channel for channel in declared.channels if channel != "nodefaults"]
    # Anaconda's terms are the user's to accept, which a file written by someone else can't do.
    swapped = [c for c in named if c in _ANACONDAS and "defaults" not in flags.channels]
    if swapped:
        declared.notes.append(
            f"{DEFAULT_CHANNEL} serves in place of {' and '.join(swapped)}; to use Anaconda's "
            "channels, under their terms, pass --channel defaults"
        )
    channels = [*flags.channels, *(DEFAULT_CHANNEL if c in swapped else c for c in named)]
    closed = flags.channels or (named and "nodefaults" in declared.channels)
    return channels if closed else [*channels, DEFAULT_CHANNEL]


def _folder_name(name: str) -> str:
    """An environment's `name:` may hold spaces, or be a whole path."""
    last = re.split(r"[/\\]", name.rstrip("/\\"))[-1]
    plain = re.sub(r"[^\w.+-]+", "-", last).strip("-.+")
    return plain if is_plain_name(plain) and plain != "null" else ""


def _age_notes(request: Request, files: Sequence[Path]) -> Iterator[str]:
    unpinned = any(
        s.origin and not re.search("[=<]=|<|=[0-9]", s.text) for s in (*request.pip, *request.conda)
    )
    if request.as_of or not unpinned:
        return
    date = max(map(options.last_commit_date, files))
    if date and datetime.date.today() - datetime.date.fromisoformat(date) > OLD_FILE:
        yield (
            f"the input was last changed on {date} and leaves packages unpinned; "
            "--as-of git takes the versions of that time"
        )
