"""Regenerates pgregress/psql/formats/unicode_widths.py by asking each version's libpq.

    python tools/measure_widths.py 14.0=PG15/lib/libpq.so 15.0=PG16/lib/libpq.so ...

Each argument is a version of Unicode, oldest first, and the libpq that follows it. psql takes its
widths from libpq, and no Unicode library agrees with libpq on every character.
"""

import ctypes
import sys
import textwrap
from collections.abc import Iterator
from pathlib import Path

TARGET = Path(__file__).parent.parent / "pgregress/psql/formats/unicode_widths.py"
CODE_POINTS = range(0x110000)
HEAD = '''"""This module lists display widths. tools/measure_widths.py generates it: do not edit.

For each version of Unicode and each width, it lists the ranges of code points that changed to that
width. Before the first version every width is 1. A range is its start, then its end plus one.
"""

# fmt: off
WIDTHS: dict[str, dict[int, tuple[int, ...]]] = {'''


def measure(library: str) -> list[int]:
    """Control characters, which psql escapes, count as one column."""
    libpq = ctypes.CDLL(library)
    utf8 = libpq.pg_char_to_encoding(b"UTF8")
    characters = (chr(code).encode(errors="surrogatepass") for code in CODE_POINTS)
    return [abs(libpq.PQdsplen(character, utf8)) for character in characters]


def edges(old: list[int], new: list[int], width: int) -> Iterator[int]:
    inside = False
    for code in CODE_POINTS:
        if inside != (old[code] != new[code] == width):
            inside = not inside
            yield code


def main(arguments: list[str]) -> None:
    lines, old = [HEAD], [1] * len(CODE_POINTS)
    for argument in arguments:
        version, library = argument.split("=", 1)
        new = measure(library)
        lines.append(f'    "{version}": {{')
        for width in (0, 1, 2):
            if numbers := " ".join(f"0x{edge:X}," for edge in edges(old, new, width)):
                wrapped = textwrap.indent(textwrap.fill(numbers, 88), " " * 12)
                lines += [f"        {width}: (", wrapped, "        ),"]
        lines.append("    },")
        old = new
    TARGET.write_text("\n".join([*lines, "}", ""]))


if __name__ == "__main__":
    main(sys.argv[1:])
