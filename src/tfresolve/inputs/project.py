"""A project on this machine: what its files declare, and how an input asks for it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from packaging.markers import Marker

from tfresolve.inputs.files import InputFile
from tfresolve.model.specs import PipSpec, Spec

S = TypeVar("S", bound=Spec)


@dataclass(frozen=True)
class Line:
    """A line that pip would read, with what pip's syntax can't say."""

    text: str
    origin: str = ""
    index: str = ""
    """The only index that may supply it."""
    is_limit: bool = False
    """It only narrows the versions of another line: see `ParsedInputs.limits`."""
    is_flat: bool = False
    """Its index is a folder or a page of files, as for `--find-links`.

    With no text, the line adds that index for all packages.
    """


@dataclass(frozen=True)
class Project:
    name: str = ""
    requires: Sequence[Line] = ()
    settings: Sequence[Line] = ()
    """Its Python, and the options that name its indexes."""
    extras: Mapping[str, Sequence[Line]] = field(default_factory=dict)
    """By canonical name."""
    groups: Mapping[str, Sequence[Line]] = field(default_factory=dict)
    """What only its developers install, such as PEP 735's dependency groups."""
    included_groups: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The other groups that a group takes in."""
    has_only_groups: bool = False
    """Its file describes no package and no request, so the groups are all that it can mean."""
    replaces_pypi: bool = False
    computes_requires: bool = False
    computes_extras: bool = False


@dataclass(frozen=True)
class Condition:
    """Where the lines of a file count, given the line that led to that file."""

    platforms: tuple[str, ...] = ()
    """Empty for all."""
    markers: frozenset[str] = frozenset()
    group: str = ""

    def on(self, spec: S) -> S:
        """Return the spec, limited to where this holds."""
        if self.markers and isinstance(spec, PipSpec):
            parts = filter(None, (spec.requirement.marker, *sorted(self.markers)))
            spec = spec.edited(marker=Marker(" and ".join(f"({part})" for part in parts)))
        return replace(spec, platforms=self.platforms or spec.platforms, group=self.group)

    def and_marker(self, marker: Marker | None) -> "Condition":
        return replace(self, markers=self.markers | {str(marker)}) if marker else self

    def covers(self, other: "Condition") -> bool:
        is_wider = self.platforms in ((), other.platforms) and self.markers <= other.markers
        return is_wider and self.group in ("", other.group)


ALWAYS = Condition()


@dataclass(frozen=True)
class ProjectUse:
    """One mention of a project: as an input file, as a folder on a line, or by its name."""

    folder: Path
    origin: str = ""
    extras: tuple[str, ...] = ()
    condition: Condition = ALWAYS
    name: str = ""
    """The name that the line expects it to have."""
    file: InputFile | None = None
    """The one file to read, in place of all that the folder has."""
