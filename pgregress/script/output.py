"""This module parses what psql printed for a statement into messages, tables and other text."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import pairwise

from msgspec import Struct

from pgregress.model.text import shown

_MESSAGE = re.compile(
    rb"(?:psql:[^\n]*?:\d+: )?(ERROR|FATAL|PANIC|WARNING|NOTICE|INFO|LOG|DEBUG):(?:  | ?$)"
)
_FIELD = re.compile(
    rb"(?:DETAIL|HINT|QUERY|CONTEXT|LOCATION|(?:SCHEMA|TABLE|COLUMN|DATATYPE|CONSTRAINT) NAME):"
    rb"(?:  | ?$)"
)
_EXCERPT = re.compile(rb"LINE \d+: ")
_CARET = re.compile(rb" *\^ *$")
_TERSE_POSITION = re.compile(rb" at character \d+$")
_RULE = re.compile(rb"--+(?:\+--+)*$")
ROW_COUNT = re.compile(rb"\((\d{1,18}) rows?\)$")
# psql itself may print these after a statement's messages: a tag if QUIET is off, or a remark.
_PSQLS_OWN = re.compile(
    rb"(?:INSERT \d+|SELECT|UPDATE|DELETE|MERGE|COPY|MOVE) \d+$|(?:DO|CALL|SET|BEGIN|COMMIT"
    rb"|ROLLBACK|GRANT|REVOKE|VACUUM|ANALYZE|(?:CREATE|ALTER|DROP|TRUNCATE)(?: [A-Z]+){1,3})$"
    rb"|(?:no rows|more than one row) returned for \\gset$|Asynchronous notification "
)


class Message(Struct):
    """A Message is an error or a notice. Nothing marks its end, so it may have a `tail`."""

    severity: bytes
    lines: list[bytes]

    @property
    def is_error(self) -> bool:
        return self.severity in (b"ERROR", b"FATAL", b"PANIC")

    def sections(self) -> tuple[list[bytes], list[bytes], list[bytes]]:
        """Return the lines of the primary message, of its position, and of fields like DETAIL."""
        lines = self.lines
        end = next((i for i, line in enumerate(lines) if _FIELD.match(line)), len(lines))
        primary, position = lines[:end], []
        if end >= 3 and _EXCERPT.match(lines[end - 2]) and _CARET.match(lines[end - 1]):
            primary, position = lines[: end - 2], lines[end - 2 : end]
        elif terse := _TERSE_POSITION.search(primary[-1]):
            primary, position = [*primary[:-1], primary[-1][: terse.start()]], [terse[0]]
        return primary, position, lines[end:]

    def tail(self) -> list[bytes]:
        """Return the last lines, which could also be unaligned rows printed after the message."""
        last = 0
        for index, line in enumerate(self.lines):
            if _FIELD.match(line) or (
                index and _CARET.match(line) and _EXCERPT.match(self.lines[index - 1])
            ):
                last = index
        return self.lines[last + 1 :]


class Cell(Struct):
    """A Cell is one line of one column."""

    text: bytes  # It includes the padding.
    continued: bool = False  # The value goes on in the next line.


class Grid(Struct):
    """A Grid is a table in psql's default format."""

    header: bytes
    rule: bytes
    body: list[bytes]
    footer: list[bytes] = []  # It has the row count and a blank line.

    @property
    def lines(self) -> list[bytes]:
        return [self.header, self.rule, *self.body, *self.footer]

    @property
    def widths(self) -> list[int]:
        return [len(dashes) - 2 for dashes in self.rule.split(b"+")]

    @property
    def names(self) -> list[bytes]:
        return [cell.text.strip(b" ") for cell in _cells(self.header, self.widths)]

    @property
    def row_count(self) -> int | None:
        """Return the number of rows that the footer gives, if it gives one."""
        count = ROW_COUNT.match(self.footer[0]) if self.footer else None
        return int(count[1]) if count else None

    def cells(self) -> list[list[Cell]]:
        """Return each line of the body, cut into columns."""
        widths = self.widths
        return [_cells(line, widths) for line in self.body]

    def rows(self) -> list[tuple[tuple[bytes, ...], ...]]:
        """Return the padded lines of each value, by row and column."""
        rows = []
        pending: list[list[Cell]] = []
        for number, cells in enumerate(self.cells(), 1):
            pending.append(cells)
            if number == len(self.body) or not any(cell.continued for cell in cells):
                rows.append(tuple(map(_value, zip(*pending, strict=True))))
                pending = []
        return rows


class Text(Struct):
    """Text is any other output: other formats, COPY's rows, `\\echo` or psql's own errors."""

    lines: list[bytes]


Part = Message | Grid | Text


def parse_output(output: bytes) -> list[Part]:
    """Split the output into parts. Their `lines`, joined, are the output again."""
    lines = output.removesuffix(b"\n").split(b"\n") if output else []
    parts: list[Part] = []
    index = 0
    while index < len(lines):
        line = lines[index]
        if grid := _grid_at(lines, index):
            parts.append(grid)
            index += len(grid.body) + len(grid.footer) + 2
            continue
        if opening := _MESSAGE.match(line):
            parts.append(Message(opening[1], [line]))
        elif parts and _goes_on(parts[-1], line):
            parts[-1].lines.append(line)
        else:
            parts.append(Text([line]))
        index += 1
    return parts


def starts_message(line: bytes) -> bool:
    return bool(_MESSAGE.match(line))


def message_lines(text: bytes) -> list[bytes]:
    """Return the lines of `text` that read like the start of a message, or of one of its fields."""
    return [
        line
        for line in (text.split(b"\n") if b":" in text else ())
        if _MESSAGE.match(line) or _FIELD.match(line) or _EXCERPT.match(line)
    ]


def split_cells(line: bytes, cuts: Sequence[int]) -> list[bytes]:
    """Cut a line at these display columns. The pieces, joined, are the line again."""
    if line.isascii():
        return [line[start:end] for start, end in pairwise([0, *cuts, None])]
    pieces, column = [""], 0
    for char in line.decode("utf-8", "surrogateescape"):
        while _char_width(char) and len(pieces) <= len(cuts) and column >= cuts[len(pieces) - 1]:
            pieces.append("")
        pieces[-1] += char
        column += _char_width(char)
    pieces += [""] * (len(cuts) + 1 - len(pieces))
    return [piece.encode("utf-8", "surrogateescape") for piece in pieces]


def rough_width(text: bytes) -> int:
    """Return the width on a terminal. psql's can differ, so compare it only with its like."""
    if text.isascii():
        return len(text)
    return sum(map(_char_width, text.decode("utf-8", "surrogateescape")))


def first_line(text: bytes) -> str:
    return shown(text.partition(b"\n")[0])


def _goes_on(part: Part, line: bytes) -> bool:
    return isinstance(part, Text) or (isinstance(part, Message) and not _PSQLS_OWN.match(line))


def _grid_at(lines: list[bytes], start: int) -> Grid | None:
    if not (
        start + 1 < len(lines) and lines[start].startswith(b" ") and _RULE.match(lines[start + 1])
    ):
        return None
    # Before a zero-column table or a comment, a caret line would pass for a header.
    if lines[start + 1] == b"--" and lines[start] != b"  ":
        return None
    end = start + 2
    while end < len(lines) and lines[end].startswith(b" "):
        end += 1
    # An editor that trims line ends leaves a row of one empty value with no leading space.
    trimmed_end = end
    while trimmed_end < len(lines) and lines[trimmed_end][:1] in (b"", b" "):
        trimmed_end += 1
    if trimmed_end < len(lines) and ROW_COUNT.match(lines[trimmed_end]):
        end = trimmed_end
    stop = end + (end < len(lines) and bool(ROW_COUNT.match(lines[end])))
    stop += lines[stop : stop + 1] == [b""]
    return Grid(lines[start], lines[start + 1], lines[start + 2 : end], lines[end:stop])


def _cells(line: bytes, widths: list[int]) -> list[Cell]:
    pieces = line.split(b"|")
    if len(pieces) != len(widths):
        pieces = _cut_by_width(line, widths)
    cells = [Cell(piece[1:-1], piece.endswith(b"+")) for piece in pieces[:-1]]
    last = pieces[-1]
    # The last column is padded only where a mark follows it.
    if last.endswith(b"+") and rough_width(last) == widths[-1] + 2:
        return [*cells, Cell(last[1:-1], continued=True)]
    return [*cells, Cell(last[1:])]


def _cut_by_width(line: bytes, widths: list[int]) -> list[bytes]:
    """Split a line whose values hold bars. Each piece ends at the first bar past its width."""
    pieces = []
    for width in widths[:-1]:
        bar = line.find(b"|", width + 2)
        while bar >= 0 and (lacking := width + 2 - rough_width(line[:bar])) > 0:
            bar = line.find(b"|", bar + lacking)
        pieces.append(line[:bar] if bar >= 0 else line)
        line = line[bar + 1 :] if bar >= 0 else b""
    return [*pieces, line]


def _value(cells: tuple[Cell, ...]) -> tuple[bytes, ...]:
    last = next((i for i, cell in enumerate(cells) if not cell.continued), len(cells) - 1)
    # Text below a value's end is no part of a well-formed table, but must not get lost.
    return tuple(cell.text for i, cell in enumerate(cells) if i <= last or cell.text.strip())


def _char_width(char: str) -> int:
    if unicodedata.category(char) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(char) in "WF" else 1
