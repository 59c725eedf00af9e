"""\\pset numericlocale: numbers with the locale's separators."""

import re
import subprocess
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from pgregress.psql.table import Table

_LOCALE_VARIABLES = ("LC_ALL", "LC_NUMERIC", "LANG", "LOCPATH", "PATH")
# Anything else, such as NaN or an amount of money, is left as it is.
_NUMBER = re.compile(rb"([-+]?)(\d*)(\.?)([-+.\deE]*)")


class _Punctuation(NamedTuple):
    point: bytes = b"."
    thousands: bytes = b","
    group: int = 3


def localise(table: Table, environment: Mapping[str, str]) -> list[list[bytes | None]]:
    variables = tuple(
        (name, environment[name]) for name in _LOCALE_VARIABLES if name in environment
    )
    punctuation = _punctuation(variables)
    return [
        [
            _punctuate(cell, punctuation) if numeric and cell else cell
            for cell, numeric in zip(row, table.numeric, strict=True)
        ]
        for row in table.rows
    ]


def _punctuate(cell: bytes, punctuation: _Punctuation) -> bytes:
    match = _NUMBER.fullmatch(cell)
    if not match:
        return cell
    sign, digits, point, rest = match.groups()
    ends = reversed(range(len(digits), 0, -punctuation.group))
    groups = [digits[max(end - punctuation.group, 0) : end] for end in ends]
    return sign + punctuation.thousands.join(groups) + (point and punctuation.point) + rest


@cache
def _punctuation(variables: tuple[tuple[str, str], ...]) -> _Punctuation:
    """Asks the `locale` program, since setlocale would change every session of this process."""
    command = ["locale", "decimal_point", "thousands_sep", "grouping"]
    try:
        answer = subprocess.run(command, env=dict(variables), capture_output=True, check=True)
        point, thousands, grouping = answer.stdout.splitlines()
        group = int(grouping.partition(b";")[0] or 0)
    except (OSError, subprocess.CalledProcessError, ValueError):
        return _Punctuation()
    thousands = thousands or (b"." if point == b"," else b",")
    return _Punctuation(point, thousands, group if 1 <= group <= 6 else 3)
