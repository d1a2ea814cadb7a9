"""What the input files say, collected as the readers go through them."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import InvalidRequirement, Requirement

from tfresolve.errors import InputError
from tfresolve.inputs.files import InputFile
from tfresolve.inputs.project import Project, ProjectUse
from tfresolve.inputs.trust import Trust
from tfresolve.inputs.variables import VERSION, Use, uses_in
from tfresolve.knowledge.mirrors import is_public_index
from tfresolve.model.request import Change
from tfresolve.model.specs import CondaSpec, PipSpec
from tfresolve.model.urls import comparable, recordable, without_secrets
from tfresolve.model.versions import LONG_NUMBER
from tfresolve.parsers.text import UNDECODED, as_text

MOST_LINES = 50_000

Build = Callable[[Path], Sequence[str]]
"""With `--allow-build`: runs a folder's build code, and returns its requirements."""
Fetch = Callable[[str, "ParsedInputs"], bytes]
"""Downloads a file, with the logins and the trusted hosts that have been read so far."""


class Undecidable(InputError):
    """What a file says depends on something that this command doesn't have, such as a build."""


class Lost(NamedTuple):
    """A line that can't be read, and is left out."""

    text: str
    error: InputError
    is_rest: bool = False
    """Whether all that follows in its file is lost too."""


@dataclass
class ParsedInputs:
    """Each reader adds to it. The first six fields are what they read with."""

    root: Path
    """The project's folder, where relative paths start."""
    build: Build | None = None
    environ: Mapping[str, str] = field(default_factory=lambda: os.environ, repr=False)
    """The values for `${NAME}`."""
    fetch: Fetch | None = None
    """With None, a file that is included by its URL counts as empty."""
    edited: Sequence[InputFile] = ()
    """Files with changes that aren't saved yet."""
    given_trust: Trust | None = None
    """With None, the files are the user's own."""

    lost: list[Lost] | None = None
    """With None, a line that can't be read is an error."""
    names_groups: bool = False
    """Whether the options choose dependency groups."""
    name: str = ""
    pip: list[PipSpec] = field(default_factory=list)
    conda: list[CondaSpec] = field(default_factory=list)
    editable: list[PipSpec] = field(default_factory=list)
    constraints: list[PipSpec] = field(default_factory=list)
    limits: list[PipSpec] = field(default_factory=list)
    """Constraints that follow from a file, such as the gaps between Poetry's alternatives."""
    channels: list[str] = field(default_factory=list)
    index_urls: list[tuple[str, str]] = field(default_factory=list)
    """Each `--index-url`, after the label of its file."""
    extra_indexes: list[str] = field(default_factory=list)
    find_links: list[str] = field(default_factory=list)
    flat_indexes: set[str] = field(default_factory=set)
    """Those of `find_links` that a file calls an index. A request spells them alike everywhere."""
    no_index: bool = False
    replaces_pypi: bool = False
    prereleases: bool = False
    only_binary: set[str] = field(default_factory=set)
    no_binary: set[str] = field(default_factory=set)
    credential_urls: list[str] = field(default_factory=list)
    variables: list[str] = field(default_factory=list)
    trusted_hosts: list[str] = field(default_factory=list)
    jupyter: bool = False
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    files: list[InputFile] = field(default_factory=list)
    """Every file that was read, with those that others include."""
    project_uses: list[ProjectUse] = field(default_factory=list)
    """The projects on this machine that are still to be read."""
    projects: list[tuple[ProjectUse, Project]] = field(default_factory=list)
    """Those that have been read."""
    lines_read: int = 0

    @cached_property
    def trust(self) -> Trust:
        return self.given_trust or Trust(self.root)

    @property
    def index_url(self) -> str:
        """The index that stands in for PyPI. As in pip, the last one wins."""
        return self.index_urls[-1][1] if self.index_urls else ""

    @property
    def other_private_indexes(self) -> list[str]:
        """The indexes that a later `--index-url` would take the place of."""
        places = {comparable(url).rstrip("/"): url for _, url in self.index_urls}
        places.pop(comparable(self.index_url).rstrip("/"), None)
        return [url for url in places.values() if not is_public_index(url)]

    @property
    def sources(self) -> list[str]:
        """Every URL or path that the files name as a place to get packages from."""
        places = [url for _, url in self.index_urls]
        places += [*self.extra_indexes, *self.find_links, *self.channels]
        places += [spec.match.channel for spec in self.conda]
        for spec in (*self.pip, *self.constraints):
            places += [spec.index, spec.requirement.url or ""]
        return list(filter(None, places))

    @contextmanager
    def reading(self, text: str) -> Iterator[None]:
        """Leave out this one line if the block can't read it, and if lines may be lost."""
        try:
            yield
        except InputError as error:
            if self.lost is None:
                raise
            self.lost.append(Lost(text, error))

    def change(self, reason: str, what: str) -> None:
        self.changes.append(Change(reason, what))

    def count_line(self, origin: str) -> None:
        """Stop at `MOST_LINES`, since files that include each other twice over never end."""
        self.lines_read += 1
        if self.lines_read > MOST_LINES:
            raise InputError(
                located(origin, f"the input has more than {MOST_LINES:,} requirements"),
                hint="include each file only once",
            )

    def expanded(self, text: str, origin: str = "") -> str:
        """Return a line with its versions filled in. The variables of its URLs stay."""
        check_readable(text, origin)
        for use in reversed(list(uses_in(text))) if "${" in text else ():
            self.trust.check_variable(use.name, use.url, origin)
            if not use.stays:
                value = self._value_of(use, origin)
                text = text[: use.start] + value + text[use.start + len(f"${{{use.name}}}") :]
        return text

    def expanded_index(self, url: str, origin: str = "") -> str:
        """Like `expanded`, for an index's URL, which may be a variable as a whole."""
        return self.expanded(f"-i {url}", origin).removeprefix("-i ")

    def _value_of(self, use: Use, origin: str) -> str:
        if not (value := self.environ.get(use.name)):
            message = located(origin, f"the variable {use.name} isn't set")
            raise Undecidable(message, hint="set it, and try again")
        if not (use.is_unrecorded or VERSION.fullmatch(value)):
            raise Undecidable(
                located(origin, f"the lock would hold the value of the variable {use.name}"),
                hint="write it out; a variable can stand for a version such as 1.2, a login, an "
                "index, or a folder in an https:// URL",
            )
        return value

    def download(self, url: str) -> InputFile:
        self.credential_urls.append(url)
        if not self.fetch:
            self.change("not read, since that takes the network", without_secrets(url))
        content = self.fetch(url, self) if self.fetch else b""
        return InputFile(self.root, Path(), as_text(content, without_secrets(url)), url)


def with_own_source(requirement: str) -> str:
    """Return a line for `reading` which says that a package doesn't come from the main index."""
    return f"{re.split(r'[^A-Za-z0-9_.-]', requirement)[0]} @ source"


def with_braces(text: str) -> str:
    """Write `$NAME` as `${NAME}`. conda's channels and Pipenv's sources may have either."""
    return re.sub(r"(?<=[/:@=])\$([A-Z_][A-Z\d_]*)(?=[/:@&]|$)|^\$(\w+)", r"${\1\2}", text)


def check_readable(text: str, origin: str) -> None:
    if UNDECODED in text:
        raise InputError(
            located(origin, "this line has bytes that aren't UTF-8"), hint="save the file as UTF-8"
        )
    if LONG_NUMBER.search(text):
        message = located(origin, "this line has a number of more than 1,000 digits")
        raise InputError(message, hint="correct it")


def pip_spec(text: str, origin: str = "") -> PipSpec:
    """Parse a requirement, or raise an InputError that names its origin."""
    spec = PipSpec(" ".join(text.split()), origin)
    try:
        if spec.requirement.marker:  # With an escape in its quotes, it couldn't be read back.
            Requirement(str(spec.requirement))
    except (InvalidRequirement, RecursionError) as error:
        raise InputError(
            located(origin, f"{without_secrets(text)!r} isn't a requirement"),
            details=without_secrets(str(error)).splitlines(),
            hint='write a name and its versions, such as "numpy>=1.20,<2"; name a file with -f',
        ) from None
    return spec


def conda_spec(text: str, origin: str = "") -> CondaSpec:
    """Parse a conda spec, or raise an InputError that names its origin."""
    spec = CondaSpec(" ".join(recordable(text).split()), origin)
    try:
        _ = spec.match
    except ValueError as error:
        raise InputError(
            located(origin, f"{without_secrets(text)!r} isn't a conda spec"),
            details=[without_secrets(str(error))],
            hint='write a name and its versions, such as "numpy=1.19" or "numpy>=1.19,<2"',
        ) from None
    return spec


def located(origin: str, message: str) -> str:
    return f"{origin}: {message}" if origin else message
