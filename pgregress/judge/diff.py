"""This module makes unified diffs. It works a statement at a time, as matching is quadratic."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from pgregress.model.report import Difference

CONTEXT = 3
# Past this many pairs of lines, two stretches are shown as replaced whole.
_MOST_PAIRS = 10**10


class LineChange(NamedTuple):
    """A LineChange replaces lines old_start:old_end with lines new_start:new_end."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


class Patch(NamedTuple):
    """A Patch is the hunks that lead from an expected file to a result, with no file header."""

    text: bytes = b""
    lines_changed: int = 0


def patch(expected: bytes, actual: bytes, differences: Sequence[Difference]) -> Patch:
    """Return the patch for these differences. What masks cover is left out."""
    old, new = NumberedLines(expected), NumberedLines(actual)
    found: list[LineChange] = []
    for each in differences:
        within = LineChange(*old.covering(*each.expected_span), *new.covering(*each.actual_span))
        if found:  # After `\echo -n`, two statements share a line.
            within = within._replace(
                old_start=max(within.old_start, found[-1].old_end),
                new_start=max(within.new_start, found[-1].new_end),
            )
        found += changes(old.lines, new.lines, within)
    changed = sum(each.old_end - each.old_start + each.new_end - each.new_start for each in found)
    return Patch(hunks(old.lines, new.lines, found), changed)


class NumberedLines:
    def __init__(self, text: bytes) -> None:
        self.lines = split_lines(text)
        self._ends = list(accumulate(map(len, self.lines)))

    def number(self, offset: int) -> int:
        return bisect_right(self._ends, offset) + 1

    def covering(self, start: int, end: int) -> tuple[int, int]:
        """Return the range of the lines that a range of bytes touches."""
        first = bisect_right(self._ends, start)
        return first, bisect_right(self._ends, end - 1) + 1 if end > start else first


def split_lines(text: bytes) -> list[bytes]:
    """Return the lines with their ends. Unlike with `splitlines`, a CR ends no line."""
    *lines, last = text.split(b"\n")
    return [line + b"\n" for line in lines] + ([last] if last else [])


def changes(old: Sequence[bytes], new: Sequence[bytes], within: LineChange) -> list[LineChange]:
    """Return what changed within one stretch of two files."""
    from rapidfuzz.distance import Indel  # A run in which all matches never loads it.

    old_start, old_end, new_start, new_end = within
    while old_start < old_end and new_start < new_end and old[old_start] == new[new_start]:
        old_start, new_start = old_start + 1, new_start + 1
    while old_start < old_end and new_start < new_end and old[old_end - 1] == new[new_end - 1]:
        old_end, new_end = old_end - 1, new_end - 1
    if (old_end - old_start) * (new_end - new_start) > _MOST_PAIRS:
        return [LineChange(old_start, old_end, new_start, new_end)]
    return [
        LineChange(
            old_start + edit.src_start,
            old_start + edit.src_end,
            new_start + edit.dest_start,
            new_start + edit.dest_end,
        )
        for edit in Indel.opcodes(*_ids(old[old_start:old_end], new[new_start:new_end]))
        if edit.tag != "equal"
    ]


def unified(old: bytes, new: bytes, old_line: int = 1, new_line: int = 1) -> bytes:
    """Return the hunks between two texts, which start at those lines of their files."""
    a, b = split_lines(old), split_lines(new)
    return hunks(a, b, changes(a, b, LineChange(0, len(a), 0, len(b))), old_line, new_line)


def hunks(
    old: Sequence[bytes],
    new: Sequence[bytes],
    found: Sequence[LineChange],
    old_line: int = 1,
    new_line: int = 1,
) -> bytes:
    out = []
    for group in _neighbours(found):
        before = min(CONTEXT, group[0].old_start)
        after = min(CONTEXT, len(old) - group[-1].old_end)
        position = start = group[0].old_start - before
        body: list[bytes] = []
        for change in group:
            body += [b" " + line for line in old[position : change.old_start]]
            body += [b"-" + line for line in old[change.old_start : change.old_end]]
            body += [b"+" + line for line in new[change.new_start : change.new_end]]
            position = change.old_end
        body += [b" " + line for line in old[position : position + after]]
        old_range = _range(start + old_line, sum(line[:1] != b"+" for line in body))
        new_first = max(group[0].new_start - before, 0) + new_line
        new_range = _range(new_first, sum(line[:1] != b"-" for line in body))
        out.append(b"@@ -%s +%s @@\n" % (old_range, new_range))
        out += [
            line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"
            for line in body
        ]
    return b"".join(out)


def _neighbours(found: Sequence[LineChange]) -> Iterator[list[LineChange]]:
    """Group the changes whose contexts meet. Those that touch become one change."""
    group: list[LineChange] = []
    for change in found:
        if group and change.old_start <= group[-1].old_end:
            group[-1] = group[-1]._replace(old_end=change.old_end, new_end=change.new_end)
            continue
        if group and change.old_start - group[-1].old_end > 2 * CONTEXT:
            yield group
            group = []
        group.append(change)
    if group:
        yield group


def _range(first: int, count: int) -> bytes:
    return b"%d" % first if count == 1 else b"%d,%d" % (first if count else first - 1, count)


def _ids(old: Sequence[bytes], new: Sequence[bytes]) -> tuple[list[int], list[int]]:
    """Number the lines. The matcher compares hashes, and those of small numbers never collide."""
    ids: dict[bytes, int] = {}
    return (
        [ids.setdefault(line, len(ids)) for line in old],
        [ids.setdefault(line, len(ids)) for line in new],
    )
