"""This module turns a diff into rows of expected beside actual, and marks what changed."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import groupby, zip_longest

from rapidfuzz.distance import Postfix, Prefix
from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchSet

from pgregress.judge.table_changes import TableChange, aligned
from pgregress.model.errors import harness_error
from pgregress.model.report import Difference
from pgregress.model.verdicts import GRAVE, Verdict
from pgregress.render.marks import (
    GAP,
    Marked,
    Row,
    RowKind,
    escape_invisible,
    fitted,
    marked_value,
    near_changes,
)
from pgregress.render.style import LOG_WIDTH
from pgregress.render.table_diff import table_rows
from pgregress.script.output import ROW_COUNT

ERROR_ON_ONE_SIDE = (*GRAVE, Verdict.MISSING_ERROR, Verdict.UNEXPECTED_ERROR)
_ROW_COUNT = re.compile(f"^{ROW_COUNT.pattern.decode()}")
_TABLE_RULE = re.compile(r"-+(\+-+)*")


def diff_rows(difference: Difference, width: int = LOG_WIDTH) -> list[Row]:
    """Return the changed lines, a little of the output around them, and their table's header.

    A table is arranged so that each side fits in `width` columns, as far as its values allow.
    """
    change = None if difference.edit else TableChange.of(difference)
    if not (change and change.old.grid and change.new.grid) or _changes_a_tall_value(change):
        rows = _line_rows(difference)
    else:
        old, new = change.old, change.new
        rows = table_rows(change, width)
        rows[:0] = _marked_rows(old.before, new.before) if old.before != new.before else ()
        rows += _marked_rows(old.after, new.after) if old.after != new.after else ()
    return [fitted(row, width) for row in rows]


def _changes_a_tall_value(change: TableChange) -> bool:
    """Return whether a value of several lines changed, which is best compared line by line."""
    return any("\n" in cell.old + cell.new for cell in change.cells)


def _line_rows(difference: Difference) -> list[Row]:
    output = difference.expected.split("\n")
    # The SQL is shown by itself, so its echo is not wanted as context.
    wanted = set(filter(None, output))
    hunks = list(_hunks(difference.diff))
    removed, added = ([text for hunk in hunks for sign, text in hunk if sign == s] for s in "-+")
    only_spacing = list(map(_unpadded, removed)) == list(map(_unpadded, added))
    has_moved = not only_spacing and any(map(_TABLE_RULE.fullmatch, removed))
    marked_rows = partial(_marked_rows, has_moved=has_moved)
    pair = _unmarked_rows if difference.verdict in ERROR_ON_ONE_SIDE else marked_rows
    rows: list[Row] = []
    for hunk in hunks:
        if rows:
            rows.append(GAP)
        for is_context, run in groupby(hunk, key=lambda line: line[0] == " "):
            lines = list(run)
            if is_context:
                rows += (_same(text) for _, text in lines if text in wanted)
            else:
                old, new = ([text for sign, text in lines if sign == s] for s in "-+")
                rows += pair(old, new)
    return _with_header(list(near_changes(rows)), output, difference.actual.split("\n", 2)[:2])


def _hunks(diff: str) -> Iterator[list[tuple[str, str]]]:
    try:
        patched = PatchSet(f"--- expected\n+++ actual\n{diff}")[0]
    except UnidiffParseError as error:
        raise harness_error(f"a diff in the report is damaged: {error}", "run again") from error
    for hunk in patched:
        lines: list[tuple[str, str]] = []
        for line in hunk:
            if line.line_type == "\\":
                lines[-1] = (lines[-1][0], lines[-1][1] + " (no newline at the end)")
            else:
                lines.append((line.line_type, line.value.removesuffix("\n")))
        yield lines


def _same(text: str) -> Row:
    return Row(RowKind.SAME, (text,), (text,))


def _unmarked_rows(expected: list[str], actual: list[str]) -> Iterator[Row]:
    """Yield an error beside a result. Marks would cover everything, and so say nothing."""
    for left, right in zip_longest(expected, actual):
        yield Row(RowKind.CHANGED, _unpaired(left), _unpaired(right))


def _marked_rows(expected: list[str], actual: list[str], has_moved: bool = False) -> Iterator[Row]:
    """Yield rows that mark only real changes. `has_moved` says that a column's width changed."""
    keys = list(map(_unpadded, expected)), list(map(_unpadded, actual))
    only_blanks = not "".join(expected + actual).strip()
    # A row count is paired with a row count, whatever its number, and never with a row.
    for alike, lefts, rights in aligned(
        *([_ROW_COUNT.sub("()", k) for k in each] for each in keys)
    ):
        for left, right in zip_longest(expected[lefts], actual[rights]):
            if left is None or right is None:
                yield Row(
                    RowKind.CHANGED, _unpaired(left, only_blanks), _unpaired(right, only_blanks)
                )
            elif left == right:
                yield _same(left)
            elif _ROW_COUNT.fullmatch(left) and _ROW_COUNT.fullmatch(right):
                yield Row(RowKind.CHANGED, (left,), (right,))
            elif alike and has_moved:
                yield Row(RowKind.PADDED, (left,), (right,))
            else:
                yield Row(RowKind.CHANGED, *_marked(left, right))


def _unpadded(line: str) -> str:
    if _TABLE_RULE.fullmatch(line):
        return "-" + "+" * line.count("+")
    return "|".join(cell.strip(" ") for cell in line.split("|"))


def _unpaired(line: str | None, only_blanks: bool = False) -> Marked:
    if line is None:
        return ()
    return ("", _dotted(line) or "(blank line)") if only_blanks else (line,)


def _marked(left: str, right: str) -> tuple[Marked, Marked]:
    lefts, rights = left.split("|"), right.split("|")
    values_differ = len(lefts) == len(rights) and _unpadded(left) != _unpadded(right)
    if values_differ and len(lefts) > 1:
        return _changed_cells(lefts, rights), _changed_cells(rights, lefts)
    return _changed_middles(left, right, whole_words=values_differ)


def _changed_cells(cells: list[str], others: list[str]) -> Marked:
    pieces = [""]
    for index, (cell, other) in enumerate(zip(cells, others, strict=True)):
        pieces[-1] += "|" if index else ""
        value = cell.strip(" ")
        if value == other.strip(" "):
            pieces[-1] += cell
        else:
            before, _, after = cell.partition(value) if value else ("", "", "")
            first, *rest = marked_value(value or cell, other.strip(" "))
            pieces[-1] += before + first
            pieces += rest
            pieces[-1] += after
    return tuple(pieces)


def _changed_middles(left: str, right: str, whole_words: bool) -> tuple[Marked, Marked]:
    """Mark what lies between the start and the end that the two lines have in common."""
    head = left[: Prefix.similarity(left, right)]
    tail = left[len(left) - Postfix.similarity(left[len(head) :], right[len(head) :]) :]
    middles = [line[len(head) : len(line) - len(tail)] for line in (left, right)]
    blank = not "".join(middles).strip()
    if whole_words and not blank:
        head, tail = head[: head.rfind(" ") + 1], "".join(tail.partition(" ")[1:])

    def pieces(line: str) -> Marked:
        middle = line[len(head) : len(line) - len(tail)]
        return head, _dotted(middle) if blank else escape_invisible(middle), tail

    return pieces(left), pieces(right)


def _dotted(blanks: str) -> str:
    return escape_invisible(blanks).replace(" ", "·")


def _with_header(rows: list[Row], output: list[str], actual_header: list[str]) -> list[Row]:
    """Return the rows under their table's header, if that is the same but for its padding."""
    header = output[:2]
    if not (rows and len(header) == 2 and _TABLE_RULE.fullmatch(header[1])):
        return rows
    shown = {_unpadded("".join(row.expected).replace("·", " ")) for row in rows[:2]}
    missing = [
        Row(RowKind.SAME if old == new else RowKind.PADDED, (old,), (new,))
        for old, new in zip(header, actual_header, strict=False)
        if _unpadded(old) == _unpadded(new) and _unpadded(old) not in shown
    ]
    if len(missing) == 2 and rows[0].kind is not RowKind.CHANGED:
        return missing + rows if rows[0].expected == tuple(output[2:3]) else [*missing, GAP, *rows]
    return missing + rows if len(missing) == 1 and rows[0].expected == (header[1],) else rows
