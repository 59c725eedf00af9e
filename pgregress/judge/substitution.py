"""This module replaces the text that masks match, in any of psql's formats.

A value's length decides the layout around it, so a column that holds a masked value is laid out
afresh. Every other column keeps its bytes.
"""

import re
from collections.abc import Callable, Sequence
from itertools import chain, dropwhile, pairwise

from pgregress.model.masks import Mask
from pgregress.script.output import (
    ROW_COUNT,
    Cell,
    Grid,
    Message,
    Text,
    parse_output,
    rough_width,
    split_cells,
    starts_message,
)
from pgregress.script.result_table import are_numbers, filled, heading

_FILL = "(?:-|─|═)".encode()
_BAR = re.compile("\\||│|║".encode())
_RULE = re.compile(rb"(?=[^ ])(?:[-+ ]|\xe2[\x94\x95].|\[ RECORD \d+ \])+", re.DOTALL)
_REPEATED_FILL = re.compile(rb"( |%b)\1+" % _FILL)
RECORD_RULE = re.compile(rb"^(-\[ RECORD \d+ \])[-+]*$")
# A line of a value, then its padding, then the mark which says that the value goes on.
_PADDED = re.compile("(?s)(.*?) *((?:\\+|↵)?)".encode())
_PADDING_BEFORE_MARK = re.compile("(?<! ) ++(?=(?:\\+|↵)$)".encode())


class _Pattern:
    def __init__(self, mask: Mask) -> None:
        self._compiled, self.replacement = re.compile(mask.pattern), mask.replacement
        self._is_stable = self._substitute(mask.replacement) == mask.replacement

    def replace(self, text: str) -> str:
        if self._is_stable:
            return self._substitute(text)
        return self.replacement.join(map(self._substitute, text.split(self.replacement)))

    def _substitute(self, text: str) -> str:
        """Replace each match, except an empty one, which hides nothing."""
        return self._compiled.sub(lambda match: match[0] and self.replacement, text)


class Substitution:
    def __init__(self, masks: Sequence[Mask], markers: Sequence[bytes] = ()) -> None:
        """`markers` are what other masks have put in the place of values."""
        self._patterns = [_Pattern(mask) for mask in masks]
        self._markers = [*markers, *(m.replacement.encode() for m in masks if m.replacement)]

    def apply(self, output: bytes, without_padding: bool = False) -> bytes:
        if not (self._patterns or self._markers):
            return output
        parts = parse_output(output)
        masked = [
            self._grid(part) if isinstance(part, Grid) else self.of_text(part, without_padding)
            for part in parts
        ]
        for (part, lines), (table, rows) in pairwise(zip(parts, masked, strict=True)):
            is_title = isinstance(table, Grid) and not isinstance(part, Grid)  # It is centred.
            if is_title and (rows != table.lines or any(map(self.concerns, lines + rows))):
                lines[-1] = lines[-1].lstrip(b" ")
        return b"\n".join(map(b"\n".join, masked)) + (b"\n" if output.endswith(b"\n") else b"")

    def replace(self, data: bytes) -> bytes:
        text = data.decode("utf-8", "surrogateescape")
        for pattern in self._patterns:
            text = pattern.replace(text)
        return text.encode("utf-8", "surrogateescape")

    def concerns(self, data: bytes) -> bool:
        """Return whether `data` has something to mask, or has been masked before."""
        return self.replace(data) != data or any(each in data for each in self._markers)

    def _move_caret(self, message: Message, masked: list[bytes]) -> None:
        """Keep an error's caret under its token, where a masked value stands before that."""
        words, position, _ = message.sections()
        if len(position) == 2:
            before = split_cells(position[0], [position[1].index(b"^")])[0]
            if (after := self.replace(before)) != before:
                masked[len(words) + 1] = b" " * rough_width(after) + b"^"

    def of_text(self, part: Message | Text, without_padding: bool = False) -> list[bytes]:
        """Mask text that is no table of the default format. It may hold several of the others."""
        each_masked = (self._paragraph(each, without_padding) for each in paragraphs(part.lines))
        lines = list(chain(*each_masked))
        if isinstance(part, Message):
            self._move_caret(part, lines)
        return lines

    def _paragraph(self, lines: list[bytes], without_padding: bool) -> list[bytes]:
        masked = [self.replace(line) for line in lines]
        if not any(self.concerns(line) for line in lines if not starts_message(line)):
            return masked
        if is_expanded(lines):
            return [_PADDING_BEFORE_MARK.sub(b"", RECORD_RULE.sub(rb"\1", one)) for one in masked]
        if lines[-1]:  # A blank line closes each of psql's aligned formats.
            return masked
        table = _CutTable(lines)
        if without_padding and not any(map(_REPEATED_FILL.search, table.values())):
            return [_squeezed(line) for line in masked]
        for column in range(0, len(table.cuts) + 1, 2):
            if any(map(self.concerns, table.values(column))):
                table.rewrite(column, self.replace)
        return [self.replace(line) for line in table.lines()]  # A mask may span cells.

    def _grid(self, grid: Grid) -> list[bytes]:
        names, widths, rows = grid.names, grid.widths, grid.cells()
        touched = False
        for index, width in enumerate(widths):
            column, is_last = [row[index] for row in rows], index == len(widths) - 1
            padded = [cell.continued or not is_last for cell in column]
            values = [
                c.text.rstrip(b" ") if p else c.text for c, p in zip(column, padded, strict=True)
            ]
            if max(map(rough_width, values), default=0) == width:
                values = _left_aligned(values)
            if not any(map(self.concerns, [names[index], *values])):
                continue
            touched = True
            # A column that is wider than all it shows has a value that ends in spaces.
            spaces = max(width - max(map(rough_width, [names[index], *values])), 0)
            names[index] = self.replace(names[index])
            values = [self.replace(value) for value in values]
            widths[index] = max(map(rough_width, [names[index], *values])) + spaces
            for cell, value, pads in zip(column, values, padded, strict=True):
                cell.text = filled(value, widths[index]) if pads else value
        lines = grid.lines
        if touched:
            lines = [*heading(names, widths), *map(_joined, rows), *grid.footer]
        return [*lines[:2], *map(self.replace, lines[2:])]  # A mask may span cells.


class _CutTable:
    """This is a table with no header, another border or other line styles, cut into pieces.

    Pieces alternate: a column with its padding, then the one character that separates it.
    """

    def __init__(self, lines: list[bytes]) -> None:
        self._rules = {n for n, line in enumerate(lines) if _is_rule(line)}
        others = [n for n, line in enumerate(lines) if line and n not in self._rules]
        self._rows = [n for n in others if not starts_message(lines[n]) and _BAR.search(lines[n])]
        places = set.intersection(*(_bars(lines[n]) for n in self._rows)) if self._rows else set()
        self._margin = b" "
        if not places and self._rules and not lines[rule := min(self._rules)].strip(b"- "):
            # With border 0, the gaps in the rule show the columns.
            places = {gap.start() for gap in re.finditer(b" ", lines[rule])}
            self._rows = [n for n in others if n >= rule - 1 and not ROW_COUNT.match(lines[n])]
            self._margin = b""
        elif not places:
            self._rows = [n for n in others if lines[n].startswith(b" ")]
        self.cuts = [place + step for place in sorted(places) for step in (0, 1)]
        in_rows = set(self._rows)
        self._pieces = [
            split_cells(line, self.cuts)
            if n in in_rows or (n in self._rules and b"RECORD" not in line)
            else [_REPEATED_FILL.sub(rb"\1", line) if n in self._rules else line]
            for n, line in enumerate(lines)
        ]

    def lines(self) -> list[bytes]:
        return [b"".join(pieces) for pieces in self._pieces]

    def values(self, column: int | None = None) -> list[bytes]:
        """Return the text of one column, or of all, without the spaces around it."""
        chosen = slice(0, None, 2) if column is None else slice(column, column + 1)
        return [piece.strip(b" ") for n in self._rows for piece in self._pieces[n][chosen]]

    def rewrite(self, column: int, replace: Callable[[bytes], bytes]) -> None:
        """Replace text in each value of a column, and give the column its new width."""
        is_last, cells = column == len(self.cuts), {}
        above_rules = (n for n in self._rows if n + 1 in self._rules and n + 2 in self._rows)
        centred = {n for n in above_rules if _is_centred(self._pieces[n][column])}
        headers = set() if self._is_expanded else centred
        for n in self._rows:
            piece, is_header = self._pieces[n][column].removeprefix(self._margin), n in headers
            value, mark = _split_padding(piece) if is_header or not is_last else (piece, b"")
            cells[n] = value.strip(b" ") if is_header else value, mark
        body = [n for n in cells if n not in headers]
        aligned = dict(zip(body, _left_aligned([cells[n][0] for n in body]), strict=True))
        values = [replace(aligned.get(n, value)) for n, (value, _) in cells.items()]
        width = max(map(rough_width, values))
        for (n, (_, mark)), value in zip(cells.items(), values, strict=True):
            padded = value + mark if is_last else filled(value, width) + (mark or self._margin)
            # Unaligned text can pass for a table, and there a leading space is part of a value.
            has_margin = self._pieces[n][column].startswith(self._margin)
            self._pieces[n][column] = self._margin + padded if has_margin else padded
        for n in self._rules:
            if len(self._pieces[n]) > column and (fill := re.match(_FILL, self._pieces[n][column])):
                self._pieces[n][column] = fill[0] * (width + 2 * len(self._margin))

    @property
    def _is_expanded(self) -> bool:
        return any(b"RECORD" in self._pieces[n][0] for n in self._rules)


def paragraphs(lines: list[bytes]) -> list[list[bytes]]:
    """Cut the lines after each blank one."""
    cuts = [0, *(index + 1 for index, line in enumerate(lines) if not line), len(lines)]
    return [lines[start:end] for start, end in pairwise(cuts)]


def is_expanded(lines: list[bytes]) -> bool:
    """Return whether a paragraph ends in records, as `\\x` prints them with the default border."""
    records = list(dropwhile(lambda line: not RECORD_RULE.match(line), lines))
    fields = (line for line in records[:-1] if not RECORD_RULE.match(line))
    return len(records) > 2 and not records[-1] and all(b"|" in line for line in fields)


def _is_rule(line: bytes) -> bool:
    return bool(_RULE.fullmatch(line) and re.search(_FILL, line))


def _is_centred(piece: bytes) -> bool:
    return 0 <= len(piece.lstrip(b" ")) - len(piece.rstrip(b" ")) <= 1


def _bars(line: bytes) -> set[int]:
    return {rough_width(line[: bar.start()]) for bar in _BAR.finditer(line)}


def _split_padding(piece: bytes) -> tuple[bytes, bytes]:
    match = _PADDED.fullmatch(piece)
    assert match
    return match[1], match[2]


def _left_aligned(values: list[bytes]) -> list[bytes]:
    """Strip the values' leading spaces if they are numbers, which psql aligns right."""
    return [value.lstrip(b" ") for value in values] if are_numbers(values) else values


def _squeezed(line: bytes) -> bytes:
    if starts_message(line):
        return line
    return _REPEATED_FILL.sub(rb"\1", _PADDING_BEFORE_MARK.sub(b"", line)).strip(b" ") or line[:1]


def _joined(cells: list[Cell]) -> bytes:
    line = b"|".join(b" " + cell.text + (b"+" if cell.continued else b" ") for cell in cells)
    return line if cells[-1].continued else line[:-1]
