"""This module prints tables in the markup languages: HTML, AsciiDoc, LaTeX and troff."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, repeat

from pgregress.psql.formats.settings import PrintSettings
from pgregress.psql.formats.table import Sheet, lines_of


def _escaper(replacements: Mapping[bytes, bytes]) -> Callable[[bytes], bytes]:
    """Return a function that makes all the replacements in one pass."""
    pattern = re.compile(b"|".join(map(re.escape, replacements)))
    return partial(pattern.sub, lambda match: replacements[match[0]])


def _is_blank(cell: bytes) -> bool:
    return not cell.strip(b" \t")


def _alignments(sheet: Sheet) -> list[bytes]:
    """Return the letter that aligns each column in LaTeX and troff."""
    return [b"r" if numeric else b"l" for numeric in sheet.numeric]


_html_entities = _escaper(
    {b"&": b"&amp;", b"<": b"&lt;", b">": b"&gt;", b'"': b"&quot;", b"\n": b"<br />\n"}
)
_HTML_ROW = b'  <tr valign="top">\n%b  </tr>\n'


def html_grid(sheet: Sheet, settings: PrintSettings) -> Iterator[bytes]:
    if sheet.chunk.first:
        yield _html_opening(sheet, settings)
    if sheet.shows_headers:
        names = (b'    <th align="center">%b</th>\n' % _html(name) for name in sheet.headers)
        yield b"  <tr>\n%b  </tr>\n" % b"".join(names)
    for row in sheet.rows():
        yield _HTML_ROW % b"".join(map(_html_cell, row, sheet.numeric))
    if sheet.chunk.last:
        yield _html_closing(sheet.grid_footers)


def html_records(sheet: Sheet, settings: PrintSettings) -> Iterator[bytes]:
    if sheet.chunk.first:
        yield _html_opening(sheet, settings)
    for number, fields in sheet.records():
        if settings.tuples_only:
            yield b'\n  <tr><td colspan="2">&nbsp;</td></tr>\n'
        else:
            yield b'\n  <tr><td colspan="2" align="center">Record %d</td></tr>\n' % number
        for name, cell, numeric in fields:
            yield _HTML_ROW % (b"    <th>%b</th>\n" % _html(name) + _html_cell(cell, numeric))
    if sheet.chunk.last:
        yield _html_closing(sheet.footers)


def _html_opening(sheet: Sheet, settings: PrintSettings) -> bytes:
    attributes = b"" if settings.tableattr is None else b" " + settings.tableattr
    caption = b"" if sheet.title is None else b"  <caption>%b</caption>\n" % _html(sheet.title)
    return b'<table border="%d"%b>\n%b' % (settings.border, attributes, caption)


def _html_closing(footers: Sequence[bytes]) -> bytes:
    lines = b"".join(_html(footer) + b"<br />\n" for footer in footers)
    return b"</table>\n%b\n" % (lines and b"<p>%b</p>" % lines)


def _html_cell(cell: bytes, numeric: bool) -> bytes:
    text = b"&nbsp; " if _is_blank(cell) else _html(cell)
    return b'    <td align="%b">%b</td>\n' % (b"right" if numeric else b"left", text)


def _html(text: bytes) -> bytes:
    rest = text.lstrip(b" ")
    return b"&nbsp;" * (len(text) - len(rest)) + _html_entities(rest)


_asciidoc = _escaper({b"|": rb"\|"})
_ASCIIDOC_FENCE = b"|====\n"
_ASCIIDOC_ALIGNMENTS = {False: b"<l", True: b">l"}  # the key is whether the column is numeric
_ASCIIDOC_BORDERS = {
    0: b',frame="none",grid="none"',
    1: b',frame="none"',
    2: b',frame="all",grid="all"',
}


def asciidoc_grid(sheet: Sheet, settings: PrintSettings) -> Iterator[bytes]:
    if sheet.chunk.first:
        options = b'options="header",' if sheet.shows_headers else b""
        columns = b",".join(_ASCIIDOC_ALIGNMENTS[numeric] for numeric in sheet.numeric)
        yield _asciidoc_opening(sheet, settings, b'%bcols="%b"' % (options, columns))
    if sheet.shows_headers:
        yield b" ".join(b"^l|" + _asciidoc(name) for name in sheet.headers) + b"\n"
    for *cells, last in sheet.rows():
        texts = [*map(_asciidoc_cell, cells), _asciidoc_cell(last, blank=b"")]
        yield b"|" + b" |".join(texts) + b"\n"
    yield _asciidoc_closing(sheet, sheet.grid_footers)


def asciidoc_records(sheet: Sheet, settings: PrintSettings) -> Iterator[bytes]:
    if sheet.chunk.first:
        yield _asciidoc_opening(sheet, settings, b'cols="h,l"')
    for number, fields in sheet.records():
        yield b"2+|\n" if settings.tuples_only else b"2+^|Record %d\n" % number
        for name, cell, numeric in fields:
            alignment = _ASCIIDOC_ALIGNMENTS[numeric]
            yield b"<l|%b %b|%b\n" % (_asciidoc(name), alignment, _asciidoc_cell(cell))
    yield _asciidoc_closing(sheet, sheet.footers)


def _asciidoc_opening(sheet: Sheet, settings: PrintSettings, attributes: bytes) -> bytes:
    title = b"" if sheet.title is None else b".%b\n" % sheet.title
    border = _ASCIIDOC_BORDERS.get(settings.border, b"")
    return b"\n%b[%b%b]\n%b" % (title, attributes, border, _ASCIIDOC_FENCE)


def _asciidoc_closing(sheet: Sheet, footers: Sequence[bytes]) -> bytes:
    """Return the end of the table. psql closes the table after every chunk, not only the last."""
    if footers and sheet.chunk.last:
        return b"%b\n....\n%b....\n" % (_ASCIIDOC_FENCE, lines_of(footers))
    return _ASCIIDOC_FENCE


def _asciidoc_cell(cell: bytes, blank: bytes = b" ") -> bytes:
    return blank if _is_blank(cell) else _asciidoc(cell)


_latex = _escaper(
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
_HLINE = b"\\hline\n"
_LATEX_ROW_END = b" \\\\\n"


def latex_grid(sheet: Sheet, settings: PrintSettings) -> Iterator[bytes]:
    border = settings.border
    if sheet.chunk.first:
        yield _latex_opening(sheet, _latex_columns(_alignments(sheet), border))
    if sheet.shows_headers:
        names = b" & ".join(rb"\textit{%b}" % _latex(name) for name in sheet.headers)
        yield (_HLINE if border >= 2 else b"") + names + _LATEX_ROW_END + _HLINE
    for row in sheet.rows():
        yield b" & ".join(map(_latex, row)) + _LATEX_ROW_END + (_HLINE if border >= 3 else b"")
    if sheet.chunk.last:
        yield (_HLINE if border == 2 else b"") + _latex_closing(sheet.grid_footers)


def latex_records(sheet: Sheet, settings: PrintSettings) -> Iterator[bytes]:
    border = min(settings.border, 2)
    outer_rule, label_column = (_HLINE, b"|c|") if border == 2 else (b"", b"c")
    if sheet.chunk.first:
        yield _latex_opening(sheet, (b"cl", b"c|l", b"|c|l|")[border])
    for number, fields in sheet.records():
        if not settings.tuples_only:
            label = rb"\multicolumn{2}{%b}{\textit{Record %d}}" % (label_column, number)
            yield outer_rule + label + _LATEX_ROW_END
        if border:
            yield _HLINE
        for name, cell, _ in fields:
            yield _latex(name) + b" & " + _latex(cell) + _LATEX_ROW_END
    if sheet.chunk.last:
        yield outer_rule + _latex_closing(sheet.footers)


def longtable_grid(sheet: Sheet, settings: PrintSettings) -> Iterator[bytes]:
    border = min(settings.border, 3)
    if sheet.chunk.first:
        columns = _longtable_columns(sheet, settings.tableattr)
        yield b"\\begin{longtable}{%b}\n" % _latex_columns(columns, border)
    if sheet.shows_headers:
        yield from _longtable_heads_and_feet(sheet, border)
    for row in sheet.rows():
        cells = b"\n&\n".join(rb"\raggedright{%b}" % _latex(cell) for cell in row)
        yield cells + b" \\tabularnewline\n" + (b" " + _HLINE if border == 3 else b"")
    if sheet.chunk.last:
        yield b"\\end{longtable}\n"


def _longtable_columns(sheet: Sheet, tableattr: bytes | None) -> list[bytes]:
    """Return the column types. `tableattr` has the text columns' widths; the last one repeats."""
    sizes = [rb"p{%b\textwidth}" % size for size in re.findall(rb"[^ \t\n]+", tableattr or b"")]
    text_columns = chain(sizes, repeat(sizes[-1] if sizes else b"l"))
    return [b"r" if numeric else next(text_columns) for numeric in sheet.numeric]


def _longtable_heads_and_feet(sheet: Sheet, border: int) -> Iterator[bytes]:
    names = b" & ".join(rb"\small\textbf{\textit{%b}}" % _latex(name) for name in sheet.headers)
    head = (b"\\toprule\n" if border >= 2 else b"") + names + _LATEX_ROW_END
    yield head + b"\\midrule\n\\endfirsthead\n"
    yield head + (b"" if border == 3 else b"\\midrule\n") + b"\\endhead\n"
    if sheet.title is not None:
        title, rule = _latex(sheet.title), b"\\bottomrule\n" if border == 2 else b""
        yield b"%b\\caption[%b (Continued)]{%b}\n\\endfoot\n" % (rule, title, title)
        yield b"%b\\caption[%b]{%b}\n\\endlastfoot\n" % (rule, title, title)
    elif border >= 2:
        yield b"\\bottomrule\n\\endfoot\n\\bottomrule\n\\endlastfoot\n"


def _latex_columns(columns: Iterable[bytes], border: int) -> bytes:
    inner = (b" | " if border else b"").join(columns)
    return b"| %b |" % inner if border >= 2 else inner


def _latex_opening(sheet: Sheet, columns: bytes) -> bytes:
    begin = b"\\begin{tabular}{%b}\n" % columns
    if sheet.title is None:
        return begin
    return b"\\begin{center}\n%b\n\\end{center}\n\n%b" % (_latex(sheet.title), begin)


def _latex_closing(footers: Sequence[bytes]) -> bytes:
    lines = b"".join(_latex(footer) + _LATEX_ROW_END for footer in footers)
    return b"\\end{tabular}\n\n\\noindent %b\n" % lines


_troff = _escaper({b"\\": rb"\(rs"})
_TROFF_RULE = b"_\n"
_TROFF_NEW_LAYOUT = b".T&\n"


def troff_grid(sheet: Sheet, settings: PrintSettings) -> Iterator[bytes]:
    if sheet.chunk.first:
        yield _troff_opening(sheet, settings)
        yield (b" | " if settings.border else b"").join(_alignments(sheet)) + b".\n"
    if sheet.shows_headers:
        names = b"\t".join(rb"\fI%b\fP" % _troff(name) for name in sheet.headers)
        yield names + b"\n" + _TROFF_RULE
    for row in sheet.rows():
        yield _troff(b"\t".join(row)) + b"\n"
    if sheet.chunk.last:
        yield _troff_closing(sheet.grid_footers)


def troff_records(sheet: Sheet, settings: PrintSettings) -> Iterator[bytes]:
    border = settings.border
    rule = _TROFF_RULE if border else b""
    if sheet.chunk.first:
        yield _troff_opening(sheet, settings) + (b"c l;\n" if settings.tuples_only else b"")
    for number, fields in sheet.records():
        if settings.tuples_only:
            yield rule
        else:
            if number > 1:
                yield (rule if border >= 2 else b"") + _TROFF_NEW_LAYOUT
            yield b"c s.\n\\fIRecord %d\\fP\n" % number + rule
            yield _TROFF_NEW_LAYOUT + (b"c | l.\n" if border == 1 else b"c l.\n")
        for name, cell, _ in fields:
            yield _troff(name + b"\t" + cell) + b"\n"
    if sheet.chunk.last:
        yield _troff_closing(sheet.footers)


def _troff_opening(sheet: Sheet, settings: PrintSettings) -> bytes:
    title = b"" if sheet.title is None else b".LP\n.DS C\n%b\n.DE\n" % _troff(sheet.title)
    return title + b".LP\n.TS\n" + (b"center box;\n" if settings.border >= 2 else b"center;\n")


def _troff_closing(footers: Sequence[bytes]) -> bytes:
    return b".TE\n.DS L\n%b.DE\n" % _troff(lines_of(footers))
