"""Go back through a package's releases without reading every one. boto3 has thousands."""

from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")

STREAK = 5


def skip_failing_runs(
    ranked: Iterator[T], reason: Callable[[T], Hashable], prefetch: Callable[[T], object]
) -> Iterator[T]:
    """Yield items in order. After five fail for one reason, skip the rest of that run by bisection.

    An item has failed when the caller asks for the next. `reason` says why an item can't work, or
    is falsy. `prefetch` is called for the items that may come next.
    """
    items = [item for item in [next(ranked, None)] if item is not None]
    position = streak = prefetched = 0
    previous: Hashable = None
    while position < len(items):
        yield items[position]
        items.extend(ranked)
        for item in items[max(prefetched, position + 1) : position + 1 + STREAK]:
            prefetch(item)
        prefetched = position + 1 + STREAK
        current = reason(items[position])
        streak = streak + 1 if current and current == previous else 1
        previous = current
        position += 1
        if streak >= STREAK:
            position, streak = _end_of_run(items, position, current, reason), 0


def _end_of_run(
    items: Sequence[T], start: int, run: Hashable, reason: Callable[[T], Hashable]
) -> int:
    step = STREAK
    while start + step < len(items) and reason(items[start + step]) == run:
        start, step = start + step + 1, step * 4
    end = min(start + step, len(items))
    return bisect_left(items, True, start, end, key=lambda item: reason(item) != run)
