"""Keeping large pages out of memory, since only a few entries of each are ever read."""

import os
import tempfile
import threading
from collections.abc import Callable
from typing import IO

Span = tuple[int, int]
Excerpt = Callable[[Span], bytes]

_WORTH_IT = 1 << 16


class Spool:
    """One nameless file. The cache's copy won't do: another process may replace that."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()

    def keep(self, content: bytes) -> Excerpt:
        if len(content) < _WORTH_IT:
            return lambda span: content[span[0] : span[1]]
        with self._lock:
            file = self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
            offset = file.seek(0, os.SEEK_END)
            file.write(content)
        return self._excerpt(file, offset)

    def close(self) -> None:
        with self._lock:
            if self._file:
                self._file.close()

    def _excerpt(self, file: IO[bytes], offset: int) -> Excerpt:
        def read(span: Span) -> bytes:
            with self._lock:
                file.seek(offset + span[0])
                return file.read(span[1] - span[0])

        return read
