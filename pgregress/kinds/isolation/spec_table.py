"""This module prints a result as isolationtester does, and finds such tables in an output.

Verdicts are written for psql's tables, so a table can also be turned into one of those.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple, Self

from pgregress.model.transcript import Row
from pgregress.script.output import rough_width

_NUMBER = re.compile(rb"(?![Ee])[0-9.Ee -]*[0-9]|").fullmatch
_RULE = re.compile(rb"(?m)^-+(?:\+-+)*\n")
_FOOTER = re.compile(rb"\([0-9]+ rows?\)\n\n")
# In psql's form, these private characters keep a value on one line and apart from its padding.
_NEWLINE, _LAST_SPACE = "\ue000".encode(), "\ue001".encode()


class SpecTable(NamedTuple):
    names: Sequence[bytes]
    rows: Sequence[Sequence[bytes]]  # NULL is empty.

    @classmethod
    def of(cls, names: Sequence[bytes], rows: Sequence[Row]) -> Self:
        return cls(names, [[cell or b"" for cell in row] for row in rows])

    def printed(self) -> bytes:
        """Return the table with its columns padded by bytes. Those of numbers go to the right."""
        if not self.names:
            return b""
        columns = [_padded(column) for column in zip(self.names, *self.rows, strict=True)]
        header, *body = map(b"|".join, zip(*columns, strict=True))
        rule = b"+".join(b"-" * len(column[0]) for column in columns)
        return b"\n".join([header, rule, *body, self._footer()])

    def as_psql(self) -> bytes:
        """Return the table in psql's default format."""
        lines = [[_on_one_line(cell) for cell in row] for row in (self.names, *self.rows)]
        widths = [max(map(rough_width, column)) for column in zip(*lines, strict=True)]

        def joined(row: list[bytes]) -> bytes:
            pairs = zip(row[:-1], widths, strict=False)
            padded = [cell + b" " * (width - rough_width(cell)) for cell, width in pairs]
            return b" " + b" | ".join([*padded, row[-1]])

        header, *body = map(joined, lines)
        rule = b"+".join(b"-" * (width + 2) for width in widths)
        return b"\n".join([header, rule, *body, self._footer()])

    def _footer(self) -> bytes:
        return b"(1 row)\n\n" if len(self.rows) == 1 else b"(%d rows)\n\n" % len(self.rows)


def tables_and_text(output: bytes) -> Iterator[SpecTable | bytes]:
    """Yield the tables of an output, and the text around them. Printed, they add up to it."""
    position = 0
    for rule in _RULE.finditer(output):
        start = rule.start() - len(rule[0])  # Every row has as many bytes as the rule.
        if start >= position and (table := _table_at(output, start, rule[0])):
            text = table.printed()
            if output.startswith(text, start):
                yield from (output[position:start], table)
                position = start + len(text)
    yield output[position:]


def _table_at(output: bytes, start: int, rule: bytes) -> SpecTable | None:
    size = len(rule)
    records, at = [output[start : start + size]], start + 2 * size
    while not _FOOTER.match(output, at):
        if output[at + size - 1 : at + size] != b"\n":
            return None
        records.append(output[at : at + size])
        at += size
    edges = accumulate((len(dashes) + 1 for dashes in rule[:-1].split(b"+")), initial=0)
    columns = [_unpadded([each[a : b - 1] for each in records]) for a, b in pairwise(edges)]
    names, *rows = zip(*columns, strict=True)
    return SpecTable(names, rows)


def _padded(column: Sequence[bytes]) -> list[bytes]:
    width = max(map(len, column))
    pad = bytes.rjust if all(map(_NUMBER, column[1:])) else bytes.ljust
    return [pad(cell, width) for cell in column]


def _unpadded(column: list[bytes]) -> list[bytes]:
    """Return a column's name and values, which keep their spaces if the layout depends on them."""
    strip = bytes.lstrip if all(_NUMBER(cell.lstrip(b" ")) for cell in column[1:]) else bytes.rstrip
    stripped = [strip(cell, b" ") for cell in column]
    return stripped if _padded(stripped) == column else [column[0].strip(b" "), *column[1:]]


def _on_one_line(cell: bytes) -> bytes:
    cell = cell.replace(b"\n", _NEWLINE)
    return cell[:-1] + _LAST_SPACE if cell.endswith(b" ") else cell
