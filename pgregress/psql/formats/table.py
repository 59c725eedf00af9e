"""This module defines a table, and applies the print settings that all formats share."""

import re
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import chain
from typing import NamedTuple, cast

from msgspec import Struct

from pgregress.psql.formats.settings import PrintSettings
from pgregress.psql.formats.width import PRINTABLE, drop_invalid_utf8

# These types are right-aligned: the integers, oid, xid, cid, the floats, money, numeric, xid8.
NUMERIC_TYPES = frozenset({20, 21, 23, 26, 28, 29, 700, 701, 790, 1700, 5069})


class Table(Struct):
    headers: Sequence[bytes]
    rows: Sequence[Sequence[bytes | None]]  # None is NULL
    numeric: Sequence[bool]  # whether each column is right-aligned
    title: bytes | None = None  # None keeps the title that \pset set
    footers: Sequence[bytes] | None = None  # None prints the row count
    localised: bool = True  # whether \pset numericlocale applies


class Chunk(NamedTuple):
    """A Chunk says where a table belongs in a result that FETCH_COUNT prints in pieces."""

    first: bool
    last: bool
    rows_before: int
    to_stdout: bool = True  # False when \o or \g sends the output elsewhere


WHOLE = Chunk(first=True, last=True, rows_before=0)


_LOCALE_VARIABLES = ("LC_ALL", "LC_NUMERIC", "LANG", "LOCPATH", "PATH")
# numericlocale leaves any other text, such as NaN or an amount of money, as it is.
_NUMBER = re.compile(rb"([-+]?)(\d*)(\.?)([-+.\deE]*)")


class Sheet:
    """A Sheet is a table ready for layout: NULLs have become text, and hidden parts are empty."""

    def __init__(self, table: Table, settings: PrintSettings, chunk: Chunk) -> None:
        self.chunk = chunk
        self.numeric = table.numeric
        self.row_count = len(table.rows)
        self.headers = tuple(table.headers)
        self.cells = _cells(table, settings)  # row after row, in one sequence

        # %-formatting joins millions of cells in a fraction of the memory that bytes.join takes.
        texts = self.headers + self.cells
        unusual = (b"%b" * len(texts) % texts).translate(None, PRINTABLE)
        self.plain = not unusual  # every byte takes one column
        if 0 in unusual:  # A binary cursor can send a zero byte, and psql ends the value there.
            self.cells = tuple([cell.partition(b"\0")[0] for cell in self.cells])
        if not unusual.isascii() and settings.encoding == "UTF8":
            self.headers = tuple(map(drop_invalid_utf8, self.headers))
            self.cells = tuple(map(drop_invalid_utf8, self.cells))

        self.shows_headers = chunk.first and not settings.tuples_only
        self.title: bytes | None = None
        self.footers: Sequence[bytes] = ()  # for expanded mode, which prints no row count
        self.grid_footers: Sequence[bytes] = ()
        if settings.tuples_only:
            return
        self.title = settings.title if table.title is None else table.title
        if table.footers is not None:
            self.footers = self.grid_footers = table.footers
        elif settings.footer:
            count = chunk.rows_before + self.row_count
            self.grid_footers = (b"(1 row)" if count == 1 else b"(%d rows)" % count,)

    def rows(self) -> Iterator[tuple[bytes, ...]]:
        """Return the rows to print. A table without columns has none."""
        return zip(*[iter(self.cells)] * len(self.headers), strict=True)

    def records(self) -> Iterator[tuple[int, Iterator[tuple[bytes, bytes, bool]]]]:
        """Yield each row's number in the whole result, and its (header, value, numeric) fields."""
        for number, row in enumerate(self.rows(), self.chunk.rows_before + 1):
            yield number, zip(self.headers, row, self.numeric, strict=True)


def _cells(table: Table, settings: PrintSettings) -> tuple[bytes, ...]:
    rows = table.rows
    if settings.numericlocale and table.localised:
        rows = _localise(table, settings.environment)
    cells, null = tuple(chain.from_iterable(rows)), settings.null or b""
    if all(cells):  # With no NULL to replace, this is twice as fast.
        return cast(tuple[bytes, ...], cells)
    return tuple([null if cell is None else cell for cell in cells])


def lines_of(texts: Sequence[bytes]) -> bytes:
    """Join the texts, with a newline after each."""
    return b"\n".join(texts) + b"\n" if texts else b""


class _Punctuation(NamedTuple):
    point: bytes = b"."
    thousands: bytes = b","
    group: int = 3


def _localise(table: Table, environment: Mapping[str, str]) -> list[list[bytes | None]]:
    """Return the rows with the locale's separators in their numbers, for \\pset numericlocale."""
    variables = tuple(
        (name, environment[name]) for name in _LOCALE_VARIABLES if name in environment
    )
    punctuation = _punctuation(variables)
    return [
        [
            _punctuate(cell, punctuation) if numeric and cell else cell
            for cell, numeric in zip(row, table.numeric, strict=True)
        ]
        for row in table.rows
    ]


def _punctuate(cell: bytes, punctuation: _Punctuation) -> bytes:
    match = _NUMBER.fullmatch(cell)
    if not match:
        return cell
    sign, digits, point, rest = match.groups()
    ends = reversed(range(len(digits), 0, -punctuation.group))
    groups = [digits[max(end - punctuation.group, 0) : end] for end in ends]
    return sign + punctuation.thousands.join(groups) + (point and punctuation.point) + rest


@cache
def _punctuation(variables: tuple[tuple[str, str], ...]) -> _Punctuation:
    """Ask the `locale` program, because setlocale would affect every session in this process."""
    command = ["locale", "decimal_point", "thousands_sep", "grouping"]
    try:
        answer = subprocess.run(command, env=dict(variables), capture_output=True, check=True)
        point, thousands, grouping = answer.stdout.splitlines()
        group = int(grouping.partition(b";")[0] or 0)
    except (OSError, subprocess.CalledProcessError, ValueError):
        return _Punctuation()
    thousands = thousands or (b"." if point == b"," else b",")
    return _Punctuation(point, thousands, group if 1 <= group <= 6 else 3)
