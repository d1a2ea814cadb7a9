"""Read a project's code for `lock`: once, only when it is needed, and within limits."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from tfresolve.inputs.files import InputFile

if TYPE_CHECKING:
    from tfresolve.scan.facts import Location, SourceFile

MOST_FILES = 200
MOST_FOLDERS = 3000

_SKIPPED = {"__pycache__", "node_modules", "site-packages", "dist-packages"}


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
        sources, is_complete = _sources(self.folder)
        notes = [] if is_complete else [f"code was looked for in only {MOST_FOLDERS:,} folders"]
        if not sources:
            return (), tuple(notes)
        # The parser is slow to import, and a folder with no code has no need of it.
        from tfresolve.scan.code import CodeReader
        from tfresolve.scan.listing import Listing
        from tfresolve.scan.repository import scan_code

        if is_complete:
            repository = scan_code(self.folder, most_files=MOST_FILES)
            files, skipped = repository.files, repository.skipped
        else:  # `scan_code` would list every folder.
            reader = CodeReader(Listing(self.folder.resolve(), sources, (), frozenset(), (), ()))
            files, skipped = reader.read((), most_files=MOST_FILES), tuple(reader.skipped)
        if len(sources) > MOST_FILES and any(entry.kind == "limit" for entry in skipped):
            notes.append(
                f"only {len(files):,} of {len(sources):,} source files were read; "
                "`tfresolve revive` reads more"
            )
        return files, tuple(notes)


def _sources(folder: Path) -> tuple[tuple[str, ...], bool]:
    """Return the source files, shallowest first, and whether every folder was looked into."""
    found: list[Path] = []
    walk = os.walk(folder)
    for parent, folders, files in islice(walk, MOST_FOLDERS):
        place = Path(parent).relative_to(folder)
        if place.parts and ("pyvenv.cfg" in files or "conda-meta" in folders):
            folders.clear()
            continue
        folders[:] = sorted(f for f in folders if not f.startswith(".") and f not in _SKIPPED)
        found += (place / name for name in sorted(files) if name.endswith((".py", ".ipynb")))
    found.sort(key=lambda path: len(path.parts))
    return tuple(path.as_posix() for path in found if (folder / path).is_file()), not any(walk)
