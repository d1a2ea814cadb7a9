"""Reading a log line by line, each with the traceback that leads up to it."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tfresolve.knowledge.messages import CONTEXT_LINES, plain_lines

EXCEPTION = re.compile(r"[\w.]*[A-Z]\w*(: |$)")
"""The start of the line that ends a traceback."""

_START = re.compile(r"Traceback \(most recent call last\)")
_FRAME = re.compile(
    r"""File "(?P<python>[^"]+)", line \d+"""
    r"|(?:File )?(?P<ipython>\S+\.pyc?|<ipython\S+|Cell)(?::\d+,)? [iI]n\b"
)
_LIBRARY = re.compile(r"(?:site|dist)-packages[/\\](?:[^/\\]+\.egg[/\\])?(\w+)")
_ARROW = re.compile(r"-*> *\[?\d+\]? (.*)")
_DEEPEST = 200


@dataclass(frozen=True)
class Frame:
    library: str
    """The installed top module that its file belongs to, if any."""
    statement: str = ""


@dataclass(frozen=True)
class LogLine:
    text: str
    earlier: tuple[str, ...]
    """The lines just before it, back to the start of its traceback at most."""
    frames: tuple[Frame, ...]
    """The outermost first."""
    traceback: int
    """How many tracebacks have begun so far."""

    @property
    def is_exception(self) -> bool:
        """Whether it is an error that Python raised, and not a library's log line."""
        return re.match(r"[\w.]*\w(Error|Exception): ", self.text) is not None

    @property
    def statements(self) -> list[str]:
        """Return the lines of code that led here, innermost first, or else the line before."""
        found = [frame.statement for frame in reversed(self.frames) if frame.statement]
        return found or [line for line in self.earlier if line][-1:]


def read_log(lines: Iterable[str]) -> Iterator[LogLine]:
    """Yield the lines that may be messages. Those that quote a frame's code are not."""
    earlier: deque[str] = deque(maxlen=CONTEXT_LINES)
    frames: deque[Frame] = deque(maxlen=_DEEPEST)
    tracebacks = 0
    expects_statement = False
    for text in filter(None, plain_lines(lines)):
        frame = _FRAME.match(text)
        arrow = _ARROW.match(text)
        if _START.search(text):
            tracebacks += 1
            earlier.clear()
            frames.clear()
        elif frame:
            library = _LIBRARY.search(frame["python"] or frame["ipython"])
            frames.append(Frame(library[1] if library else ""))
        elif frames and (arrow or (expects_statement and not EXCEPTION.match(text))):
            frames[-1] = Frame(frames[-1].library, arrow[1].strip() if arrow else text)
        else:
            yield LogLine(text, tuple(earlier), tuple(frames), tracebacks)
        expects_statement = bool(frame and frame["python"])
        earlier.append(text)
