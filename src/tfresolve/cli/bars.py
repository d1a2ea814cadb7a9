"""Progress on standard error: bars on a terminal, and a line for each slow thing elsewhere."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from tfresolve.cli import console
from tfresolve.install.progress import Progress

if TYPE_CHECKING:
    import rich.progress

_WORTH_A_LINE = 20_000_000


@contextmanager
def progress() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield _Lines()
        return
    import rich.console
    import rich.progress as parts

    text = parts.TextColumn("{task.description}", markup=False)
    terminal = rich.console.Console(stderr=True)
    downloads = parts.Progress(
        text,
        parts.BarColumn(),
        parts.DownloadColumn(),
        parts.TransferSpeedColumn(),
        console=terminal,
    )
    stages = parts.Progress(parts.SpinnerColumn(), text, console=terminal)
    from rich.live import Live

    with Live(rich.console.Group(downloads, stages), console=terminal, transient=True):
        yield _Bars(downloads, stages)


class _Lines(Progress):
    def __init__(self) -> None:
        self._announced: set[str] = set()

    def stage(self, text: str) -> None:
        if not text.startswith(("installing", "resolving")):
            console.say(text)

    def download(self, name: str, done: int, total: int | None) -> None:
        if (total or done) > _WORTH_A_LINE and name not in self._announced:
            self._announced.add(name)
            console.say(f"downloading {name}" + (f" ({total // 10**6} MB)" if total else ""))


class _Bars(Progress):
    def __init__(
        self, downloads: "rich.progress.Progress", stages: "rich.progress.Progress"
    ) -> None:
        self._downloads = downloads
        self._stages = stages
        self._stage = stages.add_task("")
        self._tasks: dict[str, rich.progress.TaskID] = {}
        self._lock = threading.Lock()

    def stage(self, text: str) -> None:
        self._stages.update(self._stage, description=text)

    def download(self, name: str, done: int, total: int | None) -> None:
        with self._lock:
            if name not in self._tasks:
                self._tasks[name] = self._downloads.add_task(name[:48].ljust(48))
        self._downloads.update(
            self._tasks[name], completed=done, total=total, visible=done != total
        )
