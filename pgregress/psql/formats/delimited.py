"""This module prints tables in the unaligned and csv formats."""

import re
from collections.abc import Callable, Iterator

from pgregress.psql.formats.settings import ZERO_BYTE, PrintSettings
from pgregress.psql.formats.table import Sheet


def unaligned_grid(sheet: Sheet, settings: PrintSettings) -> Iterator[bytes]:
    lines = _opening(sheet)
    if sheet.shows_headers:
        lines.append(settings.fieldsep.join(sheet.headers))
    lines += map(settings.fieldsep.join, sheet.rows())
    if sheet.chunk.last:
        lines += sheet.grid_footers
    yield settings.recordsep.join(lines)
    if lines and sheet.chunk.last:
        yield _terminator(settings)


def unaligned_records(sheet: Sheet, settings: PrintSettings) -> Iterator[bytes]:
    separator = settings.recordsep
    blocks = _opening(sheet)
    for _, fields in sheet.records():
        blocks.append(separator.join(name + settings.fieldsep + cell for name, cell, _ in fields))
    yield (separator * 2).join(blocks)
    if sheet.chunk.last:
        if sheet.footers:
            yield separator * 2 + separator.join(sheet.footers)
        if blocks:
            yield _terminator(settings)


def _opening(sheet: Sheet) -> list[bytes]:
    """Return the title. In a later chunk return an empty line, so a separator comes first."""
    if not sheet.chunk.first:
        return [b""]
    return [] if sheet.title is None else [sheet.title]


def _terminator(settings: PrintSettings) -> bytes:
    return ZERO_BYTE if settings.recordsep == ZERO_BYTE else b"\n"


def csv_grid(sheet: Sheet, settings: PrintSettings) -> Iterator[bytes]:
    separator, quote = settings.csv_fieldsep, _csv_quoter(settings.csv_fieldsep)
    if sheet.shows_headers:
        yield separator.join(map(quote, sheet.headers)) + b"\n"
    for row in sheet.rows():
        yield separator.join(map(quote, row)) + b"\n"


def csv_records(sheet: Sheet, settings: PrintSettings) -> Iterator[bytes]:
    quote = _csv_quoter(settings.csv_fieldsep)
    for _, fields in sheet.records():
        for name, cell, _ in fields:
            yield quote(name) + settings.csv_fieldsep + quote(cell) + b"\n"


def _csv_quoter(separator: bytes) -> Callable[[bytes], bytes]:
    # The line `\.` ends COPY data. With `\` or `.` as separator, two bare fields could form it.
    always = separator in b"\\."
    special = re.compile(rb'["\r\n%b]|\A\\\.\Z' % re.escape(separator)).search

    def quote(field: bytes) -> bytes:
        return b'"%b"' % field.replace(b'"', b'""') if always or special(field) else field

    return quote
