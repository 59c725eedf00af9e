"""The html format."""

from collections.abc import Iterator, Sequence

from pgregress.psql.formats.settings import PrintSettings
from pgregress.psql.formats.sheet import Sheet, escaper, is_blank

_escape_markup = escaper(
    {b"&": b"&amp;", b"<": b"&lt;", b">": b"&gt;", b'"': b"&quot;", b"\n": b"<br />\n"}
)
_ROW = b'  <tr valign="top">\n%b  </tr>\n'


def grid(sheet: Sheet, settings: PrintSettings) -> Iterator[bytes]:
    if sheet.chunk.first:
        yield _opening(sheet, settings)
    if sheet.shows_headers:
        names = (b'    <th align="center">%b</th>\n' % _escape(name) for name in sheet.headers)
        yield b"  <tr>\n%b  </tr>\n" % b"".join(names)
    for row in sheet.rows():
        yield _ROW % b"".join(map(_cell, row, sheet.numeric))
    if sheet.chunk.last:
        yield _closing(sheet.grid_footers)


def records(sheet: Sheet, settings: PrintSettings) -> Iterator[bytes]:
    if sheet.chunk.first:
        yield _opening(sheet, settings)
    for number, fields in sheet.records():
        if settings.tuples_only:
            yield b'\n  <tr><td colspan="2">&nbsp;</td></tr>\n'
        else:
            yield b'\n  <tr><td colspan="2" align="center">Record %d</td></tr>\n' % number
        for name, cell, numeric in fields:
            yield _ROW % (b"    <th>%b</th>\n" % _escape(name) + _cell(cell, numeric))
    if sheet.chunk.last:
        yield _closing(sheet.footers)


def _opening(sheet: Sheet, settings: PrintSettings) -> bytes:
    attributes = b"" if settings.tableattr is None else b" " + settings.tableattr
    caption = b"" if sheet.title is None else b"  <caption>%b</caption>\n" % _escape(sheet.title)
    return b'<table border="%d"%b>\n%b' % (settings.border, attributes, caption)


def _closing(footers: Sequence[bytes]) -> bytes:
    lines = b"".join(_escape(footer) + b"<br />\n" for footer in footers)
    return b"</table>\n%b\n" % (lines and b"<p>%b</p>" % lines)


def _cell(cell: bytes, numeric: bool) -> bytes:
    text = b"&nbsp; " if is_blank(cell) else _escape(cell)
    return b'    <td align="%b">%b</td>\n' % (b"right" if numeric else b"left", text)


def _escape(text: bytes) -> bytes:
    rest = text.lstrip(b" ")
    return b"&nbsp;" * (len(text) - len(rest)) + _escape_markup(rest)
