"""Compares rows in formats other than the default, where they can be told apart for sure.

Nothing there marks a value that takes several lines, so it takes a count of the rows to know that
each line is one: psql's own, or the client's.
"""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import accumulate, pairwise

from pgregress.judge.queries import Query
from pgregress.judge.rows import Column, Value, only_ties_moved
from pgregress.model.verdicts import Verdict
from pgregress.script.output import ROW_COUNT

Row = tuple[Value, ...]

_RECORD = re.compile(rb"-\[ RECORD \d+ \][-+]*$")
_FRAME = re.compile(rb"\+(?:-+\+)+$")
_BORDERLESS_RULE = re.compile(rb"-+(?: -+)*$")


@dataclass(slots=True)
class _Table:
    names: list[bytes]
    rows: list[Row]
    fixed: list[bytes] = field(default_factory=list)  # other lines, which have to be equal

    def columns(self) -> list[Column]:
        return list(zip(*self.rows, strict=True))


def compare_tables(
    expected: list[bytes], actual: list[bytes], query: Query, row_count: int | None
) -> set[Verdict]:
    """`row_count` is the client's, for `actual`."""
    wrong = {Verdict.WRONG_RESULT}
    ours, theirs = _read(expected, query, row_count), _read(actual, query, row_count)
    if not ours or not theirs or (ours.fixed, len(ours.names)) != (theirs.fixed, len(theirs.names)):
        return wrong
    ways = set() if ours.names == theirs.names else {Verdict.HEADER}
    if ours.rows == theirs.rows:
        return ways or wrong
    keys = query.sort_keys(ours.names)
    if Counter(ours.rows) == Counter(theirs.rows) and only_ties_moved(
        ours.columns(), theirs.columns(), keys
    ):
        return ways | {Verdict.ORDER}
    return wrong


def _read(lines: list[bytes], query: Query, row_count: int | None) -> _Table | None:
    if query.keyword == b"copy":
        return _copied(lines, query)
    if _RECORD.match(lines[0]):
        return _expanded(lines)
    is_aligned = len(lines) > 1 and not lines[-1]
    if count := ROW_COUNT.match(lines[-2 if is_aligned else -1]):
        body = lines[: -2 if is_aligned else -1]
        return _ruled(body, int(count[1])) if is_aligned else _unaligned(body, int(count[1]))
    if row_count is None:
        return None
    is_aligned &= len(lines) > row_count and all(line[:1] == b" " for line in lines[:-1])
    return _bare(lines[:-1] if is_aligned else lines, query, row_count)


def _expanded(lines: list[bytes]) -> _Table | None:
    records: list[list[tuple[bytes, bytes]]] = []
    for line in filter(None, lines):
        name, bar, value = line.partition(b"|")
        if _RECORD.match(line):
            records.append([])
        elif not bar:
            return None
        elif name.strip() or not records[-1]:
            records[-1].append((name.rstrip(), value))
        else:  # the value goes on
            name, start = records[-1].pop()
            records[-1].append((name, start + b"\n" + value))
    names = [name for name, _ in records[0]]
    if any([name for name, _ in record] != names for record in records):
        return None
    return _Table(names, [tuple((value,) for _, value in record) for record in records])


def _unaligned(lines: list[bytes], count: int) -> _Table | None:
    if len(lines) != count + 1:
        return None
    return _separated(lines[1:], lines[0].split(b"|"), b"|")


def _ruled(lines: list[bytes], count: int) -> _Table | None:
    """With border 0 or 2. Rows keep their padding, so a name may not have changed a width."""
    if len(lines) == count + 4 and _FRAME.match(lines[0]):
        names = [name.strip() for name in lines[1].split(b"|")[1:-1]]
        table = _separated([line[1:-1] for line in lines[3:-1]], names, b"|")
        table.fixed += [lines[0], lines[2], lines[-1]]
        return table
    if len(lines) == count + 2 and _BORDERLESS_RULE.match(lines[1]):
        starts = list(accumulate((len(dashes) + 1 for dashes in lines[1].split()), initial=0))
        if not all(map(bytes.isascii, lines)):
            return _Table([], [((line,),) for line in lines[2:]], lines[:2])
        spans = [slice(*span) for span in pairwise([*starts[:-1], None])]
        rows: list[Row] = [tuple((line[span],) for span in spans) for line in lines[2:]]
        return _Table([lines[0][span].strip() for span in spans], rows, lines[1:2])
    return None


def _copied(lines: list[bytes], query: Query) -> _Table | None:
    """The text format escapes a line end, and CSV quotes it."""
    options = (query.sql or b"").lower().rpartition(b"stdout")[2]
    is_csv = b"csv" in options
    if re.search(rb"binary|quote|escape|delimiter|:", options) or (
        is_csv and any(line.count(b'"') % 2 for line in lines)
    ):
        return None
    header = lines[: b"header" in options]
    table = _separated(lines[len(header) :], query.names, b"," if is_csv else b"\t")
    table.fixed += header
    return table


def _bare(lines: list[bytes], query: Query, count: int) -> _Table | None:
    """Tuples only, or CSV. A line more than there are rows may be a header, or part of a row."""
    header = lines[: max(len(lines) - count, 0)]
    if len(lines) < count or len(header) > 1:
        return None
    separator = b"," if header and b"|" not in header[0] else b"|"
    names = header[0].split(separator) if header else query.names
    table = _separated(lines[len(header) :], names, separator)
    table.fixed += header
    return table


def _separated(lines: list[bytes], names: list[bytes], separator: bytes) -> _Table:
    """Where the values hold the separator too, rows stay whole, and no column has a name."""
    rows = [line.split(separator) for line in lines]
    if any(len(row) != len(names) for row in rows):
        return _Table([], [((line,),) for line in lines], list(names))
    return _Table(names, [tuple((value,) for value in row) for row in rows])
