"""Masks: text that varies from run to run, replaced on both sides before they are compared."""

import re
from collections.abc import Sequence

from pgregress.model.plan import Mask
from pgregress.script.output import ROW_COUNT, Cell, Grid, Part, Text, parse_output, rough_width

_RECORD_RULE = re.compile(rb"^(-\[ RECORD \d+ \])[-+]*$")


class Masker:
    def __init__(self, masks: Sequence[Mask]) -> None:
        self._masks = [(re.compile(mask.pattern), mask.replacement) for mask in masks]

    def __bool__(self) -> bool:
        return bool(self._masks)

    def apply(self, output: bytes) -> bytes:
        """Masks a statement's output, line by line and cell by cell.

        A value's length decides the layout around it, so whatever holds a masked value is laid
        out afresh. Applying it twice changes nothing more, which lets masked text be stored.
        """
        if not self._masks:
            return output
        parts = parse_output(output)
        lines: list[bytes] = []
        for index, part in enumerate(parts):
            masked = self._grid(part) if isinstance(part, Grid) else self._lines(part.lines)
            if _is_title(part, parts[index + 1 : index + 2]) and self._concerns(output):
                masked[-1] = masked[-1].lstrip(b" ")
            lines += masked
        return b"\n".join(lines) + (b"\n" if output.endswith(b"\n") else b"")

    def _replace(self, data: bytes) -> bytes:
        text = data.decode("utf-8", "surrogateescape")
        for pattern, replacement in self._masks:
            text = pattern.sub(replacement.replace("\\", r"\\"), text)
        return text.encode("utf-8", "surrogateescape")

    def _concerns(self, data: bytes) -> bool:
        """Whether `data` has something to mask, or has been masked before."""
        return self._replace(data) != data or any(
            replacement and replacement.encode() in data for _, replacement in self._masks
        )

    def _lines(self, lines: list[bytes]) -> list[bytes]:
        if not any(map(self._concerns, lines)):
            return list(lines)
        return [_RECORD_RULE.sub(rb"\1", self._replace(line)) for line in lines]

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
        if not touched:
            return [*grid.lines[:2], *map(self._replace, grid.lines[2:])]
        return [
            b"|".join(map(_centred, names, widths)),
            b"+".join(b"-" * (width + 2) for width in widths),
            *map(_joined, rows),
            *map(self._replace, grid.footer),
        ]


def _is_title(part: Part, following: Sequence[Part]) -> bool:
    """A title is centred over its table, which then has no row count, as in `\\d NAME`."""
    return isinstance(part, Text) and any(
        isinstance(grid, Grid) and not any(map(ROW_COUNT.match, grid.footer)) for grid in following
    )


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
