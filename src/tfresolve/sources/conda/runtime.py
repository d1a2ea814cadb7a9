"""Lets py-rattler run inside any program, whatever its threads, event loop and variables."""

import asyncio
import os
import threading
from collections.abc import Coroutine, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

T = TypeVar("T")

_VARIABLES_LOCK = threading.Lock()


def run(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine to its end, in another thread if this one has a running event loop."""
    if asyncio._get_running_loop() is None:  # Exported by asyncio, despite its name.
        return _run_in_new_loop(work)
    with ThreadPoolExecutor(1, "rattler") as pool:
        return pool.submit(_run_in_new_loop, work).result()


def _run_in_new_loop(work: Coroutine[Any, Any, T]) -> T:
    # Not `asyncio.run`, which would unset the thread's own event loop.
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        return runner.run(work)


@contextmanager
def native_variables(variables: Mapping[str, str]) -> Iterator[None]:
    """Set variables for native code only, which py-rattler reads when a client is made."""
    with _VARIABLES_LOCK:
        changed = [name for name, value in variables.items() if os.environ.get(name) != value]
        try:
            for name in changed:
                os.putenv(name, variables[name])
            yield
        finally:
            for name in changed:
                if name in os.environ:
                    os.putenv(name, os.environ[name])
                else:
                    os.unsetenv(name)
