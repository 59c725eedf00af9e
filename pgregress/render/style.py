"""This module styles terminal text with ANSI codes, which `echo` drops if there is no colour.

rich could do this too, but it takes longer to import than a small run takes altogether.
"""

import os
import re
import shutil
import sys
from collections.abc import Container, Iterator, Sequence
from typing import TextIO

from click import unstyle

from pgregress.render.escape import escape_ci_commands, escape_controls

_CODES = {
    "bold": 1,
    "dim": 2,
    "reverse": 7,
    "red": 31,
    "green": 32,
    "yellow": 33,
    "blue": 34,
    "magenta": 35,
    "cyan": 36,
}
_STYLE = re.compile(r"(\x1b\[[0-9;]*m)")
_RESET = "\x1b[0m"
LOG_WIDTH = 160


def paint(text: str, style: str = "") -> str:
    """Return `text` escaped, in a style such as "bold red". Painting twice would show the codes."""
    text = escape_controls(text)
    if not (style and text):
        return text
    return f"\x1b[{';'.join(str(_CODES[word]) for word in style.split())}m{text}{_RESET}"


def echo(text: str = "", err: bool = False) -> None:
    """Print whole lines. Every part of `text` must have been painted or escaped."""
    stream = sys.stderr if err else sys.stdout
    encoding = stream.encoding or "utf-8"
    text = escape_ci_commands(text if has_colour(stream) else unstyle(text))
    stream.write(text.encode(encoding, "backslashreplace").decode(encoding) + "\n")
    stream.flush()


def is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def has_colour(stream: TextIO) -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    return is_terminal(stream) or os.environ.get("FORCE_COLOR", "0") not in ("", "0")


def terminal_width() -> int:
    return max(40, shutil.get_terminal_size((LOG_WIDTH, 0)).columns)


def cells(text: str) -> int:
    """Return how many columns `text`, painted or not, takes on a terminal."""
    text = unstyle(text)
    if text.isascii():
        return len(text)
    from rich.cells import cell_len  # It is slow to import, and most text is ASCII.

    return cell_len(text)


def clip(text: str, width: int) -> str:
    """Return `text`, which must not be painted, cut to fit `width` columns."""
    if cells(text[: 2 * width + 1]) <= width:
        return text
    text = text[: max(0, width - 3)]
    while text and cells(text) > width - 3:
        text = text[:-1]
    return text + "..."


def fold(line: str, width: int, indent: str = "") -> Iterator[str]:
    """Yield a painted line in rows of `width` columns. Each further row begins with `indent`."""
    line = line.replace("\t", "    ")
    if cells(line) <= width:
        yield line
        return
    row, used, style = "", 0, ""
    for index, piece in enumerate(_STYLE.split(line)):
        if index % 2:
            row, style = row + piece, "" if piece == _RESET else piece
            continue
        for character in piece:
            size = 1 if character.isascii() else cells(character)
            if used + size > width:
                yield row + _RESET if style else row
                row, used = indent + style, cells(indent)
            row, used = row + character, used + size
    yield row


def pad(text: str, width: int, right: bool = False) -> str:
    fill = " " * (width - cells(text))
    return fill + text if right else text + fill


def table(rows: Sequence[Sequence[str]], right: Container[int] = (), indent: str = "  ") -> str:
    """Return painted cells in aligned columns. The columns listed in `right` are flush right."""
    widths = [max(map(cells, column)) for column in zip(*rows, strict=True)]
    lines = (
        "  ".join(pad(cell, widths[at], at in right) for at, cell in enumerate(row) if widths[at])
        for row in rows
    )
    return "\n".join((indent + line).rstrip() for line in lines)


def room_beside(rows: Sequence[Sequence[str]], width: int) -> int:
    """Return how many of `width` columns are left for one more column in a `table` of `rows`."""
    return width - 2 - sum(max(map(cells, column)) + 2 for column in zip(*rows, strict=True))


def table_with_text(rows: Sequence[Sequence[str]], texts: Sequence[str], width: int) -> str:
    """Return a `table` with a last column of unpainted texts, which are cut to fit."""
    room = max(20, room_beside(rows, width))
    return table(
        [(*row, paint(clip(text, room), "dim")) for row, text in zip(rows, texts, strict=True)]
    )


def rule(title: str, width: int) -> str:
    """Return a horizontal line that carries a painted title."""
    tail = "─" * (min(width, 100) - cells(title) - 4)
    return f"{paint('──', 'dim')} {title} {paint(tail, 'dim')}".rstrip()


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun if count == 1 else noun + 's'}"
