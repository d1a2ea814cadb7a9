"""Computes a result once, even if several threads ask for it at the same time."""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")


class Memo(Generic[K, V]):
    """Caches a function's results. The first caller computes, and the others wait for it.

    Nobody ever waits for a task that is still queued, so a thread pool can't deadlock on this.
    """

    def __init__(self, compute: Callable[[K], V]) -> None:
        self._compute = compute
        self._results: dict[K, Future[V]] = {}
        self._lock = threading.Lock()

    def __call__(self, key: K) -> V:
        with self._lock:
            first = key not in self._results
            if first:
                self._results[key] = Future()
            result = self._results[key]
        if first:
            try:
                result.set_result(self._compute(key))
            except BaseException as error:
                result.set_exception(error)
        return result.result()
