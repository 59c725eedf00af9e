"""The characters that aligned tables are drawn with."""

from functools import cache
from typing import NamedTuple

from pgregress.psql.formats.settings import PrintSettings


class Rule(NamedTuple):
    """A horizontal line."""

    stroke: bytes
    left: bytes
    crossing: bytes
    right: bytes


class LineStyle(NamedTuple):
    top: Rule
    middle: Rule
    bottom: Rule
    edge: bytes  # the left and right border
    dividers: tuple[bytes, ...]  # between columns, by the break before the line on the right
    blank_divider: bytes  # before a cell that has run out of lines
    left_marks: tuple[bytes, ...]  # by the break before a line
    right_marks: tuple[bytes, ...]  # by the break after it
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
    """Each argument says whether those lines are double. UTF-8, whatever the client encoding."""

    def rule(across: bool, lefts: str, crossings: str, rights: str) -> Rule:
        # Junctions come as: both lines single, the upright double, the level double, both double.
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
