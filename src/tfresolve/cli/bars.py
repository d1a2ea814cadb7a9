"""Progress on standard error: bars on a terminal, and a line for each slow thing elsewhere."""

import sys
import threading
import time
from typing import TYPE_CHECKING, Self

from tfresolve.cli import console
from tfresolve.progress import Progress

if TYPE_CHECKING:
    from rich.progress import TaskID

_WORTH_A_LINE = 20_000_000
LONGEST_SILENCE = 12.0
"""In seconds. After that, a log gets a line about the work that is going on."""


class Lines(Progress):
    """Prints a line for each stage, note and warning, and none twice."""

    def __init__(self) -> None:
        self._said: set[str] = set()
        self._work = "working"
        self._downloads: dict[str, str] = {}
        """How far each large download has come since the last line about them."""
        self._began = self._spoke = time.monotonic()
        self._ended = threading.Event()

    def __enter__(self) -> Self:
        threading.Thread(target=self._break_silences, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self.clear()

    def clear(self) -> None:
        """Make way for other output."""

    def stage(self, text: str) -> None:
        self._begin(text)
        self._say(text)

    def brief_stage(self, text: str) -> None:
        self._begin(text)
        if console.Volume.verbose:
            self._say(text)

    def download(self, name: str, done: int, total: int | None) -> None:
        if (total or done) <= _WORTH_A_LINE:
            return
        size = f"{total // 10**6} MB" if total else "an unknown size"
        self._downloads[name] = f"downloading {name}, {done // 10**6} MB of {size}"
        if done == total:
            self._downloads.pop(name, None)
        if self._is_new(name):
            self._say(f"downloading {name}" + (f" ({size})" if total else ""))

    def _begin(self, work: str) -> None:
        self._work, self._began = work, time.monotonic()

    def _say(self, text: str) -> None:
        self._spoke = time.monotonic()
        console.say(text)

    def _break_silences(self) -> None:
        while not self._ended.wait(max(0, self._spoke + LONGEST_SILENCE - time.monotonic())):
            if time.monotonic() >= self._spoke + LONGEST_SILENCE:
                work = "; ".join([self._work, *self._downloads.values()])
                self._downloads.clear()  # One that has failed reports no more.
                self._say(f"  {work} ({time.monotonic() - self._began:.0f} s so far)")

    def note(self, text: str) -> None:
        if self._is_new(text):
            self.clear()
            console.note(text)

    def warn(self, text: str) -> None:
        if self._is_new(text):
            self.clear()
            console.warn(text)

    def _is_new(self, text: str) -> bool:
        is_new = text not in self._said
        self._said.add(text)
        return is_new


class _Bars(Lines):
    """Draws bars. rich is imported at the first slow work, so that a quick command stays quick."""

    def __init__(self) -> None:
        super().__init__()
        self._display: _Display | None = None
        self._lock = threading.Lock()
        self._is_over = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._is_over = True  # A download that is being cancelled may still report.
        self.clear()

    def clear(self) -> None:
        with self._lock:
            if self._display:
                self._display.live.stop()
            self._display = None

    def stage(self, text: str) -> None:
        with self._lock:
            self._display = self._display or _Display()
            self._display.stage(text)

    brief_stage = stage

    def download(self, name: str, done: int, total: int | None) -> None:
        with self._lock:
            if not self._is_over:
                self._display = self._display or _Display()
                self._display.download(name, done, total)


class _Display:
    def __init__(self) -> None:
        from rich import progress
        from rich.console import Console, Group
        from rich.live import Live

        terminal = Console(stderr=True)
        text = progress.TextColumn("{task.description}", markup=False)
        amounts = (progress.BarColumn(), progress.DownloadColumn(), progress.TransferSpeedColumn())
        self._downloads = progress.Progress(text, *amounts, console=terminal)
        self._stages = progress.Progress(
            progress.SpinnerColumn(), text, progress.TimeElapsedColumn(), console=terminal
        )
        self._stage = self._stages.add_task("")
        self._tasks: dict[str, TaskID] = {}
        self.live = Live(Group(self._downloads, self._stages), console=terminal, transient=True)
        self.live.start()

    def stage(self, text: str) -> None:
        self._stages.reset(self._stage, description=text)

    def download(self, name: str, done: int, total: int | None) -> None:
        if name not in self._tasks:
            self._tasks[name] = self._downloads.add_task(name[:48].ljust(48))
        task = self._tasks[name]
        self._downloads.update(task, completed=done, total=total, visible=done != total)


def progress() -> Lines:
    has_room = sys.stderr.isatty() and not console.Volume.quiet and not console.Volume.verbose
    return _Bars() if has_room else Lines()
