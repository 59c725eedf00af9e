"""Compares two tables. A lesser verdict is given only where the text proves it."""

from collections import Counter
from collections.abc import Callable, Sequence

from pgregress.model.verdicts import Verdict
from pgregress.script.output import Grid, rough_width

Value = tuple[bytes, ...]  # its lines
Column = Sequence[Value]
# Given the column names: the column of each ORDER BY key (None for one that is not shown).
SortKeys = Callable[[list[bytes]], list[int | None]]


def compare_grids(expected: Grid, actual: Grid, sort_keys: SortKeys) -> set[Verdict]:
    wrong = {Verdict.WRONG_RESULT}
    if expected.footer != actual.footer or len(expected.widths) != len(actual.widths):
        return wrong
    ways = set()
    if expected.names != actual.names:
        ways.add(Verdict.HEADER)
    elif (expected.header, expected.rule) != (actual.header, actual.rule):
        return wrong
    if expected.body == actual.body:
        return ways

    padded = _columns(expected)
    ours, theirs = padded, _columns(actual)
    if ways:
        pairs = [
            _without_padding(expected, actual, index, ours[index], theirs[index])
            for index in range(len(ours))
        ]
        if None in pairs:
            return wrong
        ours, theirs = [pair[0] for pair in pairs if pair], [pair[1] for pair in pairs if pair]
        if ours == theirs:
            return ways
    elif sorted(expected.body) != sorted(actual.body):
        return wrong

    if Counter(zip(*ours, strict=True)) != Counter(zip(*theirs, strict=True)):
        return wrong
    # Rows have moved among ties only if every key runs through the same values on both sides.
    for key in sort_keys(expected.names):
        if key is None or ours[key] != theirs[key] or _hides_nulls(padded[key]):
            return wrong
    return ways | {Verdict.ORDER}


def _columns(grid: Grid) -> list[Column]:
    return list(zip(*grid.rows(), strict=True)) or [() for _ in grid.widths]


def _without_padding(
    expected: Grid, actual: Grid, index: int, ours: Column, theirs: Column
) -> tuple[Column, Column] | None:
    """Both columns less the padding that a longer name brings; None if more than that differs."""
    for one, other in ((expected, actual), (actual, expected)):
        # A column wider than its name owes that to a value, perhaps to its trailing spaces.
        if rough_width(one.names[index]) < one.widths[index] > other.widths[index]:
            return None
    is_last = index == len(expected.widths) - 1
    pair = _left_aligned(ours, is_last), _left_aligned(theirs, is_last)
    if Counter(pair[0]) == Counter(pair[1]):
        return pair
    if _fills(ours, expected.widths[index]) and _fills(theirs, actual.widths[index]):
        return _right_aligned(ours), _right_aligned(theirs)
    return None


def _left_aligned(column: Column, is_last: bool) -> Column:
    """A value's closing line has no padding in the last column: spaces there are its own."""
    return [
        (*(line.rstrip(b" ") for line in lines), end if is_last else end.rstrip(b" "))
        for *lines, end in column
    ]


def _right_aligned(column: Column) -> Column:
    return [tuple(line.lstrip(b" ") for line in value) for value in column]


def _fills(column: Column, width: int) -> bool:
    return all(rough_width(line) == width for value in column for line in value)


def _hides_nulls(column: Column) -> bool:
    """NULL and '' look alike yet sort apart. Only a column of numbers cannot hold both."""
    lines = [value[0] for value in column]
    blank = [line for line in lines if not line.strip()]
    if len(blank) < 2:
        return False
    shown = [line for line in lines if line.strip()]
    return not (shown and all(line[-1:].isdigit() for line in shown) and _same_length(lines))


def _same_length(lines: list[bytes]) -> bool:
    return len(set(map(len, lines))) == 1
