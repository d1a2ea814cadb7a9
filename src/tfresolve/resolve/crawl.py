"""Going back through a package's releases without reading every one.

boto3 has thousands. When several in a row fail for one reason, those up to the point where the
reason changes are taken to fail too, and that point is found by bisection.
"""

from bisect import bisect_left
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")

STREAK = 5


def crawl(
    ranked: Iterator[T], reason: Callable[[T], Hashable], prepare: Callable[[T], object]
) -> Iterator[T]:
    """Whoever asks for another item has turned down the last.

    `reason` says why an item can't work, or is falsy. `prepare` hears of items that may follow.
    """
    items = [item for item in [next(ranked, None)] if item is not None]
    position = streak = prepared = 0
    previous: Hashable = None
    while position < len(items):
        yield items[position]
        items.extend(ranked)
        for item in items[max(prepared, position + 1) : position + 1 + STREAK]:
            prepare(item)
        prepared = position + 1 + STREAK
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
