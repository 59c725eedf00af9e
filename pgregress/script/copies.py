"""Tells inline COPY data from SQL. psql reads lines as data only if the server took the COPY."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property

from pgregress.script.output import starts_message

_ANOTHER_COPY = re.compile(rb"(?i)\\?copy\b.*\bfrom\s+stdin\b")


class CopyWitness:
    """Reads the answer from an output file, which echoes SQL and does not echo data."""

    def __init__(self, lines: Sequence[bytes], output: bytes) -> None:
        self._lines = lines
        self._output = output
        self._position = 0

    def data_end(self, echo: bytes, first: int) -> int:
        """The index of the line after a COPY's data; `first` itself if it was refused."""
        later = bisect_left(self._terminators, first)
        closed = later < len(self._terminators)
        end = self._terminators[later] + 1 if closed else len(self._lines)
        found = self._output.find(echo, self._position)
        if found < 0:
            found = self._output.find(echo)
        if found < 0:  # no evidence, so go by appearance
            taken = closed and not any(map(_ANOTHER_COPY.match, self._lines[first:end]))
        else:
            self._position = found + len(echo)
            taken = not self._echoes_data(first, end)
        return end if taken else first

    @cached_property
    def _terminators(self) -> list[int]:
        return [index for index, line in enumerate(self._lines) if line in (b"\\.", b"\\.\r")]

    def _echoes_data(self, first: int, end: int) -> bool:
        output, start = self._output, self._position
        resumed = self._find_line(end, len(output))
        limit = len(output) if resumed < 0 else output.find(b"\n", resumed) + 1
        data = self._find_line(first, limit)
        if data < 0:
            return False
        if data > start:
            return starts_message(output[start:data]) and b"ERROR:" in output[start:data]
        # With no error, either the branch was inactive or a COPY TO on this line printed the rows.
        return output.find(b"\n\\.", start - 1, limit) >= 0 or end == len(self._lines)

    def _find_line(self, index: int, limit: int) -> int:
        """Where the output next has the first line from `index` on that psql would echo."""
        while index < len(self._lines) and not self._lines[index]:
            index += 1
        if index == len(self._lines):
            return -1
        found = self._output.find(b"\n%s\n" % self._lines[index], self._position - 1, limit)
        return found + 1 if found >= 0 else -1
