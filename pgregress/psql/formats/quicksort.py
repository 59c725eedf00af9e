"""Bentley and McIlroy's quicksort ("Engineering a Sort Function", 1993).

It is not stable, and that is why it is here: \\crosstabview leaves columns with equal sort keys in
the order that this algorithm does.
"""

from collections.abc import Mapping
from itertools import pairwise
from typing import TypeVar

T = TypeVar("T")

_SMALL = 7  # fewer items are sorted by insertion, which is stable
_LARGE = 40  # more items take their pivot from nine samples


def quicksorted(items: list[T], rank: Mapping[T, int]) -> list[T]:
    ranks = [rank[item] for item in items]
    if len(items) < _SMALL or all(left <= right for left, right in pairwise(ranks)):
        return sorted(items, key=rank.__getitem__)
    less, equal, greater = _partition(items.copy(), rank, _pivot(ranks))
    return quicksorted(less, rank) + equal + quicksorted(greater, rank)


def _pivot(ranks: list[int]) -> int:
    def median(a: int, b: int, c: int) -> int:
        if ranks[a] < ranks[b]:
            return b if ranks[b] < ranks[c] else c if ranks[a] < ranks[c] else a
        return b if ranks[b] > ranks[c] else a if ranks[a] < ranks[c] else c

    count = len(ranks)
    samples = [0, count // 2, count - 1]
    if count > _LARGE:
        step = count // 8
        centres = (step, count // 2, count - 1 - step)
        samples = [median(centre - step, centre, centre + step) for centre in centres]
    return median(*samples) if count > _SMALL else count // 2


def _partition(
    items: list[T], rank: Mapping[T, int], pivot: int
) -> tuple[list[T], list[T], list[T]]:
    """Gathers the pivot's equals at both ends while it scans, then swaps them to the middle."""

    def swap(a: int, b: int, count: int = 1) -> None:
        items[a : a + count], items[b : b + count] = items[b : b + count], items[a : a + count]

    swap(0, pivot)
    middle, count = rank[items[0]], len(items)
    left_equals = low = 1
    right_equals = high = count - 1
    while low <= high:
        if rank[items[low]] <= middle:
            if rank[items[low]] == middle:
                swap(left_equals, low)
                left_equals += 1
            low += 1
        elif rank[items[high]] >= middle:
            if rank[items[high]] == middle:
                swap(high, right_equals)
                right_equals -= 1
            high -= 1
        else:
            swap(low, high)
            low, high = low + 1, high - 1
    less, greater = low - left_equals, right_equals - high
    moved = min(left_equals, less)
    swap(0, low - moved, moved)
    moved = min(greater, count - 1 - right_equals)
    swap(low, count - moved, moved)
    return items[:less], items[less : count - greater], items[count - greater :]
