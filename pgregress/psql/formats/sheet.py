"""A table with the settings applied that all formats share."""

from collections.abc import Iterator, Sequence

from pgregress.psql.formats.settings import PrintSettings
from pgregress.psql.formats.width import PRINTABLE, drop_invalid_utf8
from pgregress.psql.table import Chunk, Table


class Sheet:
    """What is left to a format is layout: no NULL remains, and hidden parts are empty."""

    __slots__ = (
        "cells",
        "chunk",
        "footers",
        "grid_footers",
        "headers",
        "numeric",
        "plain",
        "row_count",
        "shows_headers",
        "title",
    )

    def __init__(self, table: Table, settings: PrintSettings, chunk: Chunk) -> None:
        self.chunk = chunk
        self.numeric = table.numeric
        self.row_count = len(table.rows)
        self.headers = tuple(table.headers)
        self.cells = _cells(table, settings)  # row after row, in one sequence

        # Formatting joins millions of cells in a fraction of the memory that bytes.join takes.
        texts = self.headers + self.cells
        unusual = (b"%b" * len(texts) % texts).translate(None, PRINTABLE)
        self.plain = not unusual  # every byte takes one column
        if 0 in unusual:  # from a binary cursor; psql stops at the first zero byte
            self.cells = tuple([cell.partition(b"\0")[0] for cell in self.cells])
        if not unusual.isascii() and settings.encoding == "UTF8":
            self.headers = tuple(map(drop_invalid_utf8, self.headers))
            self.cells = tuple(map(drop_invalid_utf8, self.cells))

        self.shows_headers = chunk.first and not settings.tuples_only
        self.title: bytes | None = None
        self.footers: Sequence[bytes] = ()  # under expanded records, which are not counted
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
        """The rows that are printed: those of a table without columns are not."""
        return zip(*[iter(self.cells)] * len(self.headers), strict=True)

    def records(self) -> Iterator[tuple[int, Iterator[tuple[bytes, bytes, bool]]]]:
        """Each row's number in the whole result, and its fields: header, value, is numeric."""
        for number, row in enumerate(self.rows(), self.chunk.rows_before + 1):
            yield number, zip(self.headers, row, self.numeric, strict=True)


def _cells(table: Table, settings: PrintSettings) -> tuple[bytes, ...]:
    rows = table.rows
    if settings.numericlocale and table.localised:
        from pgregress.psql.formats.numbers import localise

        rows = localise(table, settings.environment)
    null = settings.null or b""
    return tuple([null if cell is None else cell for row in rows for cell in row])


def lines_of(texts: Sequence[bytes]) -> bytes:
    """Each text with a newline after it."""
    return b"\n".join(texts) + b"\n" if texts else b""
