"""Masks: text that varies from run to run, replaced on both sides before they are compared."""

import re
from collections.abc import Sequence
from itertools import pairwise

from pgregress.model.plan import Mask
from pgregress.script.output import Cell, Grid, parse_output, rough_width, starts_message

_RECORD_RULE = re.compile(rb"^(-\[ RECORD \d+ \])[-+]*$")
_PADDING = re.compile(r"(?<! ) ++(?=\+|↵)".encode())  # before the mark of a line break
_REPEATED_FILL = re.compile(r"( |-|─|═)\1+".encode())


class _Pattern:
    def __init__(self, mask: Mask) -> None:
        self._compiled, self._replacement = re.compile(mask.pattern), mask.replacement
        self._is_stable = self._substitute(mask.replacement) == mask.replacement

    def replace(self, text: str) -> str:
        if self._is_stable:
            return self._substitute(text)
        return self._replacement.join(map(self._substitute, text.split(self._replacement)))

    def _substitute(self, text: str) -> str:
        """An empty match hides nothing."""
        return self._compiled.sub(lambda match: match[0] and self._replacement, text)


class Masker:
    def __init__(self, masks: Sequence[Mask]) -> None:
        self._patterns = [_Pattern(mask) for mask in masks]
        self._replacements = [mask.replacement.encode() for mask in masks if mask.replacement]

    def __bool__(self) -> bool:
        return bool(self._patterns)

    def apply(self, output: bytes) -> bytes:
        """Masks a statement's output, line by line and cell by cell.

        A value's length decides the layout around it, so whatever holds a masked value is laid
        out afresh. Applying it twice changes nothing more, which lets masked text be stored.
        """
        if not self._patterns:
            return output
        parts = parse_output(output)
        masked = [self._grid(p) if isinstance(p, Grid) else self._lines(p.lines) for p in parts]
        for (part, lines), (table, rows) in pairwise(zip(parts, masked, strict=True)):
            is_title = isinstance(table, Grid) and not isinstance(part, Grid)  # and so centred
            if is_title and (rows != table.lines or any(map(self._concerns, lines + rows))):
                lines[-1] = lines[-1].lstrip(b" ")
        return b"\n".join(map(b"\n".join, masked)) + (b"\n" if output.endswith(b"\n") else b"")

    def _replace(self, data: bytes) -> bytes:
        text = data.decode("utf-8", "surrogateescape")
        for pattern in self._patterns:
            text = pattern.replace(text)
        return text.encode("utf-8", "surrogateescape")

    def _concerns(self, data: bytes) -> bool:
        """Whether `data` has something to mask, or has been masked before."""
        return self._replace(data) != data or any(each in data for each in self._replacements)

    def _lines(self, lines: list[bytes]) -> list[bytes]:
        """With ECHO off, one part may hold the tables of several statements."""
        cuts = [0, *(index + 1 for index, line in enumerate(lines) if not line), len(lines)]
        return [line for a, b in pairwise(cuts) for line in self._paragraph(lines[a:b])]

    def _paragraph(self, lines: list[bytes]) -> list[bytes]:
        masked = [self._replace(line) for line in lines]
        if not any(self._concerns(line) for line in lines if not starts_message(line)):
            return masked
        if any(map(_RECORD_RULE.match, lines)):
            return [_PADDING.sub(b"", _RECORD_RULE.sub(rb"\1", line)) for line in masked]
        # A blank line closes psql's other aligned formats, whose columns cannot be read back.
        return masked if lines[-1] else [_squeezed(line) for line in masked]

    def _grid(self, grid: Grid) -> list[bytes]:
        names, widths, rows = grid.names, grid.widths, grid.cells()
        columns = [[row[index] for row in rows] for index in range(len(widths))]
        touched = False
        for index, column in enumerate(columns):
            values = _unpadded(column, widths[index])
            if not any(map(self._concerns, [names[index], *values])):
                continue
            touched = True
            names[index] = self._replace(names[index])
            values = [self._replace(value) for value in values]
            widths[index] = max(map(rough_width, [names[index], *values]))
            for cell, value in zip(column, values, strict=True):
                padded = cell.continued or index < len(widths) - 1
                cell.text = value + b" " * (widths[index] - rough_width(value)) * padded
        lines = grid.lines
        if touched:
            header = b"|".join(map(_centred, names, widths))
            rule = b"+".join(b"-" * (width + 2) for width in widths)
            lines = [header, rule, *map(_joined, rows), *grid.footer]
        return [*lines[:2], *map(self._replace, lines[2:])]  # a mask may span cells


def _squeezed(line: bytes) -> bytes:
    if starts_message(line):
        return line
    return _REPEATED_FILL.sub(rb"\1", _PADDING.sub(b"", line)).strip(b" ") or line[:1]


def _unpadded(column: list[Cell], width: int) -> list[bytes]:
    values = [cell.text.rstrip(b" ") for cell in column]
    if all(rough_width(value) in (0, width) for value in values):  # right-aligned, or may be
        return [value.lstrip(b" ") for value in values]
    return values


def _centred(name: bytes, width: int) -> bytes:
    spare = width - rough_width(name)
    return b" " * (spare // 2 + 1) + name + b" " * (spare - spare // 2 + 1)


def _joined(cells: list[Cell]) -> bytes:
    line = b"|".join(b" " + cell.text + (b"+" if cell.continued else b" ") for cell in cells)
    return line if cells[-1].continued else line[:-1]
