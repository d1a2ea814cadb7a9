"""Keeps large index pages out of memory, since only a few entries of each are ever read."""

import os
import tempfile
import threading
from typing import IO

from tfresolve.parsers.index_page import Excerpt, Span

_SMALLEST_STORED = 1 << 16


class PageStore:
    """Holds pages in one temporary file, since another process may replace the cached copies."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()

    def add(self, content: bytes) -> Excerpt:
        """Store a page, and return a function that reads parts of it."""
        if len(content) < _SMALLEST_STORED:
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
