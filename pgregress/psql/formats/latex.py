"""The latex and latex-longtable formats."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, repeat

from pgregress.psql.formats.settings import PrintSettings
from pgregress.psql.formats.sheet import Sheet, escaper

_escape = escaper(
    {special: b"\\" + special for special in (b"#", b"$", b"%", b"&", b"_", b"{", b"}")}
    | {
        b"<": rb"\textless{}",
        b">": rb"\textgreater{}",
        b"\\": rb"\textbackslash{}",
        b"^": rb"\^{}",
        b"|": rb"\textbar{}",
        b"~": rb"\~{}",
        b"\n": rb"\\",
    }
)
_RULE = b"\\hline\n"
_END_OF_ROW = b" \\\\\n"


def grid(sheet: Sheet, settings: PrintSettings) -> Iterator[bytes]:
    border = settings.border
    if sheet.chunk.first:
        yield _opening(sheet, _columns(sheet.alignments(), border))
    if sheet.shows_headers:
        names = b" & ".join(rb"\textit{%b}" % _escape(name) for name in sheet.headers)
        yield _RULE * (border >= 2) + names + _END_OF_ROW + _RULE
    for row in sheet.rows():
        yield b" & ".join(map(_escape, row)) + _END_OF_ROW + _RULE * (border >= 3)
    if sheet.chunk.last:
        yield _RULE * (border == 2) + _closing(sheet.grid_footers)


def records(sheet: Sheet, settings: PrintSettings) -> Iterator[bytes]:
    border = min(settings.border, 2)
    if sheet.chunk.first:
        yield _opening(sheet, (b"cl", b"c|l", b"|c|l|")[border])
    for number, fields in sheet.records():
        if not settings.tuples_only:
            column = b"|c|" if border == 2 else b"c"
            label = rb"\multicolumn{2}{%b}{\textit{Record %d}}" % (column, number)
            yield _RULE * (border == 2) + label + _END_OF_ROW
        yield _RULE * (border >= 1)
        for name, cell, _ in fields:
            yield _escape(name) + b" & " + _escape(cell) + _END_OF_ROW
    if sheet.chunk.last:
        yield _RULE * (border == 2) + _closing(sheet.footers)


def longtable(sheet: Sheet, settings: PrintSettings) -> Iterator[bytes]:
    border = min(settings.border, 3)
    if sheet.chunk.first:
        yield b"\\begin{longtable}{%b}\n" % _columns(_sized(sheet, settings.tableattr), border)
    if sheet.shows_headers:
        yield from _page_heads(sheet, border)
        yield from _page_feet(sheet, border)
    for row in sheet.rows():
        cells = b"\n&\n".join(rb"\raggedright{%b}" % _escape(cell) for cell in row)
        yield cells + b" \\tabularnewline\n" + (b" " + _RULE) * (border == 3)
    if sheet.chunk.last:
        yield b"\\end{longtable}\n"


def _sized(sheet: Sheet, tableattr: bytes | None) -> list[bytes]:
    """`tableattr` gives the widths of the text columns; its last serves for the rest."""
    sizes = [rb"p{%b\textwidth}" % size for size in re.findall(rb"[^ \t\n]+", tableattr or b"")]
    text_columns = chain(sizes, repeat(sizes[-1] if sizes else b"l"))
    return [b"r" if numeric else next(text_columns) for numeric in sheet.numeric]


def _page_heads(sheet: Sheet, border: int) -> Iterator[bytes]:
    names = b" & ".join(rb"\small\textbf{\textit{%b}}" % _escape(name) for name in sheet.headers)
    head = b"\\toprule\n" * (border >= 2) + names + _END_OF_ROW
    yield head + b"\\midrule\n\\endfirsthead\n"
    yield head + b"\\midrule\n" * (border != 3) + b"\\endhead\n"


def _page_feet(sheet: Sheet, border: int) -> Iterator[bytes]:
    if sheet.title is not None:
        title, rule = _escape(sheet.title), b"\\bottomrule\n" * (border == 2)
        yield b"%b\\caption[%b (Continued)]{%b}\n\\endfoot\n" % (rule, title, title)
        yield b"%b\\caption[%b]{%b}\n\\endlastfoot\n" % (rule, title, title)
    elif border >= 2:
        yield b"\\bottomrule\n\\endfoot\n\\bottomrule\n\\endlastfoot\n"


def _columns(columns: Iterable[bytes], border: int) -> bytes:
    inner = (b" | " if border else b"").join(columns)
    return b"| %b |" % inner if border >= 2 else inner


def _opening(sheet: Sheet, columns: bytes) -> bytes:
    begin = b"\\begin{tabular}{%b}\n" % columns
    if sheet.title is None:
        return begin
    return b"\\begin{center}\n%b\n\\end{center}\n\n%b" % (_escape(sheet.title), begin)


def _closing(footers: Sequence[bytes]) -> bytes:
    lines = b"".join(_escape(footer) + _END_OF_ROW for footer in footers)
    return b"\\end{tabular}\n\n\\noindent %b\n" % lines
