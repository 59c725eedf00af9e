"""The troff-ms format."""

from collections.abc import Iterator, Sequence

from pgregress.psql.formats.settings import PrintSettings
from pgregress.psql.formats.sheet import Sheet, lines_of

_RULE = b"_\n"
_NEW_LAYOUT = b".T&\n"


def grid(sheet: Sheet, settings: PrintSettings) -> Iterator[bytes]:
    if sheet.chunk.first:
        yield _opening(sheet, settings)
        yield (b" | " if settings.border else b"").join(sheet.alignments()) + b".\n"
    if sheet.shows_headers:
        yield b"\t".join(rb"\fI%b\fP" % _escape(name) for name in sheet.headers) + b"\n" + _RULE
    for row in sheet.rows():
        yield _escape(b"\t".join(row)) + b"\n"
    if sheet.chunk.last:
        yield _closing(sheet.grid_footers)


def records(sheet: Sheet, settings: PrintSettings) -> Iterator[bytes]:
    border = settings.border
    if sheet.chunk.first:
        yield _opening(sheet, settings) + b"c l;\n" * settings.tuples_only
    for number, fields in sheet.records():
        if settings.tuples_only:
            yield _RULE * (border >= 1)
        else:
            if number > 1:
                yield _RULE * (border >= 2) + _NEW_LAYOUT
            yield b"c s.\n\\fIRecord %d\\fP\n" % number + _RULE * (border >= 1)
            yield _NEW_LAYOUT + (b"c | l.\n" if border == 1 else b"c l.\n")
        for name, cell, _ in fields:
            yield _escape(name + b"\t" + cell) + b"\n"
    if sheet.chunk.last:
        yield _closing(sheet.footers)


def _opening(sheet: Sheet, settings: PrintSettings) -> bytes:
    title = b"" if sheet.title is None else b".LP\n.DS C\n%b\n.DE\n" % _escape(sheet.title)
    return title + b".LP\n.TS\n" + (b"center box;\n" if settings.border >= 2 else b"center;\n")


def _closing(footers: Sequence[bytes]) -> bytes:
    return b".TE\n.DS L\n%b.DE\n" % _escape(lines_of(footers))


def _escape(text: bytes) -> bytes:
    return text.replace(b"\\", rb"\(rs")
