"""This module defines the characters that aligned tables are drawn with."""

from functools import cache
from typing import NamedTuple

from pgregress.psql.formats.settings import PrintSettings


class Rule(NamedTuple):
    """A Rule holds the characters of one horizontal line."""

    stroke: bytes
    left: bytes
    crossing: bytes
    right: bytes


class LineStyle(NamedTuple):
    """A LineStyle holds the characters of one \\pset linestyle. A Break indexes its tuples."""

    top: Rule
    middle: Rule
    bottom: Rule
    edge: bytes  # the left and right border
    dividers: tuple[bytes, ...]  # between columns; chosen by the break before the right-hand text
    blank_divider: bytes  # before a cell that has no more lines
    left_marks: tuple[bytes, ...]  # chosen by the break before a line
    right_marks: tuple[bytes, ...]  # chosen by the break after a line
    marks_right: bool = True  # False: newlines are marked on the left, and in headers only


_ASCII_RULE = Rule(b"-", b"+", b"+", b"+")
ASCII = LineStyle(
    top=_ASCII_RULE,
    middle=_ASCII_RULE,
    bottom=_ASCII_RULE,
    edge=b"|",
    dividers=(b"|", b"|", b"|"),
    blank_divider=b"|",
    left_marks=(b" ", b" ", b"."),
    right_marks=(b" ", b"+", b"."),
)
_OLD_ASCII = ASCII._replace(
    dividers=(b"|", b":", b";"),
    blank_divider=b" ",
    left_marks=(b" ", b" ", b" "),
    right_marks=(b" ", b" ", b" "),
    marks_right=False,
)


def line_style(settings: PrintSettings) -> LineStyle:
    if settings.linestyle == "unicode":
        return _unicode(*settings.double_lines)
    return ASCII if settings.linestyle == "ascii" else _OLD_ASCII


@cache
def _unicode(border: bool, column: bool, header: bool) -> LineStyle:
    """Return the style with the given lines double. It is UTF-8 in every client encoding."""

    def rule(across: bool, lefts: str, crossings: str, rights: str) -> Rule:
        # Each string has four junctions: all single, vertical double, horizontal double, both.
        at_border, at_column = 2 * across + border, 2 * across + column
        glyphs = "─═"[across], lefts[at_border], crossings[at_column], rights[at_border]
        return Rule(*map(str.encode, glyphs))

    divider, ellipsis = "│║"[column].encode(), "…".encode()
    return LineStyle(
        top=rule(border, "┌╓╒╔", "┬╥╤╦", "┐╖╕╗"),
        middle=rule(header, "├╟╞╠", "┼╫╪╬", "┤╢╡╣"),
        bottom=rule(border, "└╙╘╚", "┴╨╧╩", "┘╜╛╝"),
        edge="│║"[border].encode(),
        dividers=(divider, divider, divider),
        blank_divider=divider,
        left_marks=(b" ", b" ", ellipsis),
        right_marks=(b" ", "↵".encode(), ellipsis),
    )
