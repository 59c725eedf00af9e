"""The asciidoc format."""

from collections.abc import Iterator, Sequence

from pgregress.psql.formats.settings import PrintSettings
from pgregress.psql.formats.sheet import Sheet, is_blank, lines_of

_FENCE = b"|====\n"
_ALIGNMENTS = (b"<l", b">l")  # by whether the column is numeric
_BORDERS = {0: b',frame="none",grid="none"', 1: b',frame="none"', 2: b',frame="all",grid="all"'}


def grid(sheet: Sheet, settings: PrintSettings) -> Iterator[bytes]:
    if sheet.chunk.first:
        options = b'options="header",' if sheet.shows_headers else b""
        columns = b",".join(_ALIGNMENTS[numeric] for numeric in sheet.numeric)
        yield _opening(sheet, settings, b'%bcols="%b"' % (options, columns))
    if sheet.shows_headers:
        yield b" ".join(b"^l|" + _escape(name) for name in sheet.headers) + b"\n"
    for *cells, last in sheet.rows():
        texts = [*map(_cell, cells), _cell(last, blank=b"")]
        yield b"|" + b" |".join(texts) + b"\n"
    yield _closing(sheet, sheet.grid_footers)


def records(sheet: Sheet, settings: PrintSettings) -> Iterator[bytes]:
    if sheet.chunk.first:
        yield _opening(sheet, settings, b'cols="h,l"')
    for number, fields in sheet.records():
        yield b"2+|\n" if settings.tuples_only else b"2+^|Record %d\n" % number
        for name, cell, numeric in fields:
            yield b"<l|%b %b|%b\n" % (_escape(name), _ALIGNMENTS[numeric], _cell(cell))
    yield _closing(sheet, sheet.footers)


def _opening(sheet: Sheet, settings: PrintSettings, attributes: bytes) -> bytes:
    title = b"" if sheet.title is None else b".%b\n" % sheet.title
    return b"\n%b[%b%b]\n%b" % (title, attributes, _BORDERS.get(settings.border, b""), _FENCE)


def _closing(sheet: Sheet, footers: Sequence[bytes]) -> bytes:
    """The fence follows every chunk, not only the last."""
    if footers and sheet.chunk.last:
        return b"%b\n....\n%b....\n" % (_FENCE, lines_of(footers))
    return _FENCE


def _cell(cell: bytes, blank: bytes = b" ") -> bytes:
    return blank if is_blank(cell) else _escape(cell)


def _escape(text: bytes) -> bytes:
    return text.replace(b"|", rb"\|")
