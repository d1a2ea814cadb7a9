"""Read a project's code for `lock`: once, only when it is needed, and within limits."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from tfresolve.errors import first_few
from tfresolve.inputs.files import InputFile

if TYPE_CHECKING:
    from tfresolve.scan.facts import Location, SourceFile

MOST_FILES = 200
MOST_FOLDERS = 3000
MOST_NAMED = 3

_UNREAD_CODE = ("too-large", "unreadable", "syntax-error", "limit")


@dataclass(frozen=True)
class ProjectCode:
    """The Python files and notebooks below a folder."""

    folder: Path
    root: Path
    """The project's folder, where the paths in messages start."""

    @property
    def files(self) -> "tuple[SourceFile, ...]":
        return self._scanned[0]

    @property
    def notes(self) -> tuple[str, ...]:
        """What the user should know if a limit left some code unread."""
        return self._scanned[1]

    def origin_of(self, location: "Location") -> str:
        """Return `file:line`, as a lock records it."""
        label = InputFile(self.root, (self.folder / location.path).absolute()).label
        return str(replace(location, path=label))

    @cached_property
    def _scanned(self) -> "tuple[tuple[SourceFile, ...], tuple[str, ...]]":
        from tfresolve.scan.listing import list_files  # `check` comes this way, and lists nothing.

        listing = list_files(self.folder.resolve(), MOST_FOLDERS)
        sources, notes = listing.sources, []
        if not listing.is_complete:
            notes.append(f"code was looked for in only {MOST_FOLDERS:,} folders")
        if not sources:
            return (), tuple(notes)
        from tfresolve.scan.code import CodeReader  # It is slow to import, so only for code.

        reader = CodeReader(listing)
        files = reader.read((), most_files=MOST_FILES)
        skipped = (*listing.skipped, *reader.skipped)
        if len(sources) > MOST_FILES and any(entry.kind == "limit" for entry in skipped):
            skipped = tuple(entry for entry in skipped if entry.kind != "limit")
            notes.append(
                f"only {len(files):,} of {len(sources):,} source files were read; "
                "`tfresolve revive` reads more"
            )
        if faults := [f"{s.path} ({s.detail})" for s in skipped if s.kind in _UNREAD_CODE]:
            notes.append(f"some code wasn't read in full: {first_few(faults, MOST_NAMED)}")
        return files, tuple(notes)
