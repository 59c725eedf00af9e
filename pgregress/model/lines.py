"""This module handles sets of source lines, which a campaign writes as `210-240, 251`."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from typing import Protocol, Self

from msgspec import Struct

_RANGE = re.compile(r"\s*([0-9]{1,9})\s*(?:-\s*([0-9]{1,9})\s*)?")


class LineSet(Struct, frozen=True):
    """A LineSet has sorted, inclusive ranges that neither touch nor overlap."""

    ranges: tuple[tuple[int, int], ...] = ()

    @classmethod
    def of(cls, ranges: Iterable[tuple[int, int]]) -> Self:
        merged: list[tuple[int, int]] = []
        for first, last in sorted(ranges):
            if merged and first <= merged[-1][1] + 1:
                merged[-1] = (merged[-1][0], max(last, merged[-1][1]))
            else:
                merged.append((first, last))
        return cls(tuple(merged))

    @classmethod
    def union(cls, sets: Iterable["LineSet"]) -> Self:
        return cls.of(span for each in sets for span in each.ranges)

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read a set, or raise a ValueError that names the bad part."""
        ranges = []
        for part in text.split(","):
            match = _RANGE.fullmatch(part)
            if not match:
                raise ValueError(f'"{part.strip()}" is not a line or a range such as 210-240')
            first, last = int(match[1]), int(match[2] or match[1])
            if not 1 <= first <= last:
                raise ValueError(f'"{part.strip()}" must start at 1 or later and run forwards')
            ranges.append((first, last))
        return cls.of(ranges)

    def holds(self, first: int, last: int) -> bool:
        """Return whether every line from `first` to `last` is in the set."""
        return self._reach(first) >= last

    def overlaps(self, first: int, last: int) -> bool:
        return self._reach(last) >= first

    def _reach(self, line: int) -> int:
        """Return the end of the last range that starts at or before `line`."""
        index = bisect_right(self.ranges, (line + 1, 0))
        return self.ranges[index - 1][1] if index else -1

    def __or__(self, other: "LineSet") -> "LineSet":
        return LineSet.of(self.ranges + other.ranges)

    def __bool__(self) -> bool:
        return bool(self.ranges)

    def __str__(self) -> str:
        return ", ".join(str(a) if a == b else f"{a}-{b}" for a, b in self.ranges)


class Unit(Protocol):
    """A Unit is the part of a test that gets one verdict, such as a statement of a script."""

    @property
    def line(self) -> int: ...

    @property
    def end_line(self) -> int: ...


def units_within(units: Sequence[Unit], first: int, last: int) -> range:
    """Return the indexes of the units that lie wholly between two lines. Units are in order."""
    start = bisect_left(units, first, key=lambda unit: unit.line)
    return range(start, bisect_right(units, last, key=lambda unit: unit.end_line))


def units_touching(units: Sequence[Unit], first: int, last: int) -> range:
    """Return the indexes of the units that have a line from `first` to `last`."""
    start = bisect_left(units, first, key=lambda unit: unit.end_line)
    return range(start, bisect_right(units, last, key=lambda unit: unit.line))
