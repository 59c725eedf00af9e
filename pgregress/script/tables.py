"""This module parses tables in psql's other formats. `output.Grid` parses the default one.

These formats do not mark a value that takes several lines. So a table is parsed only if a count of
its rows, psql's or the client's, shows that each line is one row.
"""

import re
from itertools import accumulate

from msgspec import Struct

from pgregress.script.output import ROW_COUNT, split_cells

Value = tuple[bytes, ...]  # These are a value's lines, with their padding.
TextRow = tuple[Value, ...]

_RECORD = re.compile(rb"-\[ RECORD \d+ \][-+]*$")
_FRAME = re.compile(rb"\+(?:-+\+)+$")
_BORDERLESS_RULE = re.compile(rb"-+(?: -+)*$")


class TextTable(Struct):
    names: list[bytes]
    rows: list[TextRow]
    fixed: list[bytes] = []  # These are the lines that are not rows.


def read_table(lines: list[bytes], names: list[bytes], row_count: int | None) -> TextTable | None:
    """Read a query's result. `names` are its columns, for a format that has no header."""
    if _RECORD.match(lines[0]):
        return _expanded(lines)
    is_aligned = len(lines) > 1 and not lines[-1]
    if count := ROW_COUNT.match(lines[-2 if is_aligned else -1]):
        body = lines[: -2 if is_aligned else -1]
        return _ruled(body, int(count[1])) if is_aligned else _unaligned(body, int(count[1]))
    if row_count is None:
        return None
    is_aligned &= len(lines) > row_count and all(line[:1] == b" " for line in lines[:-1])
    return _bare(lines[:-1] if is_aligned else lines, names, row_count)


def read_copy(lines: list[bytes], names: list[bytes], sql: bytes) -> TextTable | None:
    """Read what COPY TO printed. The text format escapes a line end, and CSV quotes it."""
    options = sql.lower().rpartition(b"stdout")[2]
    is_csv = b"csv" in options
    if re.search(rb"binary|quote|escape|delimiter|:", options) or (
        is_csv and any(line.count(b'"') % 2 for line in lines)
    ):
        return None
    header = lines[:1] if b"header" in options else []
    table = _separated(lines[len(header) :], names, b"," if is_csv else b"\t")
    table.fixed += header
    return table


def _expanded(lines: list[bytes]) -> TextTable | None:
    records: list[list[tuple[bytes, bytes]]] = []
    for line in filter(None, lines):
        name, bar, value = line.partition(b"|")
        if _RECORD.match(line):
            records.append([])
        elif not bar:
            return None
        elif name.strip() or not records[-1]:
            records[-1].append((name.rstrip(), value))
        else:  # The previous value goes on.
            name, start = records[-1].pop()
            records[-1].append((name, start + b"\n" + value))
    names = [name for name, _ in records[0]]
    if any([name for name, _ in record] != names for record in records):
        return None
    return TextTable(names, [tuple((value,) for _, value in record) for record in records])


def _unaligned(lines: list[bytes], count: int) -> TextTable | None:
    if len(lines) != count + 1:
        return None
    return _separated(lines[1:], lines[0].split(b"|"), b"|")


def _ruled(lines: list[bytes], count: int) -> TextTable | None:
    """Parse a table with border 0 or 2. Its values keep their padding, and so their widths."""
    if len(lines) == count + 4 and _FRAME.match(lines[0]):
        names = [name.strip() for name in lines[1].split(b"|")[1:-1]]
        table = _separated([line[1:-1] for line in lines[3:-1]], names, b"|")
        table.fixed += [lines[0], lines[2], lines[-1]]
        return table
    if len(lines) == count + 2 and _BORDERLESS_RULE.match(lines[1]):
        cuts = list(accumulate(len(dashes) + 1 for dashes in lines[1].split()))[:-1]
        rows: list[TextRow] = [tuple((c,) for c in split_cells(row, cuts)) for row in lines[2:]]
        return TextTable([name.strip() for name in split_cells(lines[0], cuts)], rows, lines[1:2])
    return None


def _bare(lines: list[bytes], names: list[bytes], count: int) -> TextTable | None:
    """Parse tuples-only or CSV output. One line more than there are rows counts as a header."""
    header = lines[: max(len(lines) - count, 0)]
    if len(lines) < count or len(header) > 1:
        return None
    separator = b"," if header and b"|" not in header[0] else b"|"
    names = header[0].split(separator) if header else names
    table = _separated(lines[len(header) :], names, separator)
    table.fixed += header
    return table


def _separated(lines: list[bytes], names: list[bytes], separator: bytes) -> TextTable:
    """Split lines into values. If a value holds the separator, keep rows whole and unnamed."""
    rows = [line.split(separator) for line in lines]
    if any(len(row) != len(names) for row in rows):
        return TextTable([], [((line,),) for line in lines], list(names))
    return TextTable(names, [tuple((value,) for value in row) for row in rows])
