"""This module finds, in an expected file, the echo of statements that its script no longer has."""

import re
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from pgregress.script.output import ROW_COUNT, Grid, Message, Part, parse_output
from pgregress.script.statements import script_lines, split_statements

_LOOKS_LIKE_INPUT = re.compile(
    rb"""(?ix) \s*+ (?: -- (?![-+]++$) | /\* | \\(?-i:[a-z!]) | [a-z:].*;\s*+(?:--|$) | \(*+ \s*+
    (?: select | with | values | insert | update | delete | merge | create | alter | drop | explain
      | copy | do | prepare | declare | grant | revoke | comment | call | set ) (?:[ ]|$) )"""
).match
_ENDS_STATEMENT = re.compile(rb";|\\(?!N)").search  # \N is COPY's null
# Each line that opens a statement which never ends has all the rest read in vain.
_MOST_UNFINISHED = 20


class RemovedStatement(NamedTuple):
    start: int
    echo_end: int
    end: int


def removed_statements(
    expected: bytes, start: int, end: int, printed: frozenset[bytes]
) -> list[RemovedStatement]:
    """Return those between two offsets. `printed` holds lines that are known to be output."""
    text = expected[start:end]
    lines = script_lines(text)
    inputs = {i for i, line in enumerate(lines) if line not in printed and _LOOKS_LIKE_INPUT(line)}
    if not inputs:
        return []
    offsets = list(accumulate((len(line) + 1 for line in lines), initial=start))
    echoes: list[tuple[int, int]] = []
    resume, tries = 0, _MOST_UNFINISHED
    for index in _candidates(text):
        if index >= resume and index in inputs and tries:
            statement = next(split_statements(lines, lambda _, first: first, index), None)
            if statement and (_is_complete(statement.text) or not statement.counts):
                resume = statement.end_line
                echoes.append((offsets[index], min(offsets[resume], end)))
            else:
                tries -= 1
    ends = [echo[0] for echo in echoes[1:]] + [end]
    return [RemovedStatement(*echo, stop) for echo, stop in zip(echoes, ends, strict=False)]


def _is_complete(sql: bytes) -> bool:
    last_line = sql.rstrip().rpartition(b"\n")[2]
    return bool(_ENDS_STATEMENT(last_line))


def _candidates(text: bytes) -> Iterator[int]:
    """Yield the indexes of the lines that could be input."""
    index = 0
    in_footers = False
    for part in parse_output(text):
        lines = part.lines
        for offset in range(_surely_output(part, in_footers), len(lines)):
            if not (offset + 1 < len(lines) and ROW_COUNT.match(lines[offset + 1])):
                yield index + offset
        in_footers = isinstance(part, Grid) and not part.footer
        index += len(lines)


def _surely_output(part: Part, in_footers: bool) -> int:
    lines = part.lines
    if isinstance(part, Grid):
        return len(lines)
    if isinstance(part, Message):
        # A message that quotes SQL over several lines goes on until the quote closes.
        count = len(lines) - len(part.tail())
        quotes = lines[count - 1].count(b'"')
        last_quoted = max((i for i, line in enumerate(lines) if b'"' in line), default=0)
        while quotes % 2 and count <= last_quoted:
            quotes += lines[count].count(b'"')
            count += 1
        return count
    return lines.index(b"") if in_footers and b"" in lines else 0  # as `\d` prints them
