"""This module gives a test's file as line ranges see it: its lines, and its units."""

from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from pgregress.host.files import read_file
from pgregress.kinds.base import Kind
from pgregress.kinds.registry import KINDS
from pgregress.model.lines import LineSet, Unit, units_touching, units_within
from pgregress.model.plan import PlannedTest
from pgregress.model.text import digest


class TestSource:
    """A TestSource is a test's file. Digests are cheap; units are worked out only on demand."""

    def __init__(self, test: PlannedTest, expected_files: Sequence[Path]) -> None:
        self._test, self._expected_files = test, expected_files
        self._raw = read_file(test.source)
        self._units: dict[str, Units] = {}

    @cached_property
    def opened(self) -> Kind:
        return KINDS[self._test.kind].read(self._test, self._expected_files)

    @cached_property
    def lines(self) -> list[bytes]:
        text = self._raw.removeprefix(BOM_UTF8).replace(b"\r\n", b"\n")
        text = KINDS[self._test.kind].numbered_text(text, self._test.source)
        return text.removesuffix(b"\n").split(b"\n") if text else []

    def text_digest(self, first: int, last: int) -> str:
        return digest(b"\n".join(self.lines[first - 1 : last]))

    def digest(self, first: int, last: int) -> str:
        """Return the digest of the lines. If the file repeats them all, add which copy this is."""
        text = self.text_digest(first, last)
        if any(self._totals[line] == 1 for line in self.lines[first - 1 : last] if line.strip()):
            return text
        return f"{text}+{self._which_copy(first, last)}"

    def still_has(self, first: int, last: int, locked: str) -> bool:
        """Return whether these are the very lines for which `digest` once gave `locked`."""
        text, _, copy = locked.partition("+")
        if last > len(self.lines) or text != self.text_digest(first, last):
            return False
        return copy == self._which_copy(first, last) if copy else not self._copies(first, last)

    def _which_copy(self, first: int, last: int) -> str:
        """Return the number of earlier copies, and a digest of the last line that is no copy."""
        landmark = self._history[first - 1][1]
        return f"{self._copies(first, last)}.{digest(landmark)[:6]}"

    def _copies(self, first: int, last: int) -> int:
        return min(copies for copies, _ in self._history[first - 1 : last])

    @cached_property
    def _totals(self) -> Counter[bytes]:
        return Counter(self.lines)

    @cached_property
    def _history(self) -> list[tuple[int, bytes]]:
        """Return for each line its count of earlier copies, and the last line that had none."""
        seen: dict[bytes, int] = {}
        history, landmark = [], b""
        for line in self.lines:
            copies = seen.get(line, 0) if line.strip() else len(self.lines)
            history.append((copies, landmark))
            seen[line] = copies + 1
            landmark = landmark if copies else line
        return history

    def units(self, expected_name: str = "") -> "Units":
        """Return the units as that expected file shows them, or else as the fullest one does."""
        if expected_name not in self._units:
            named = self.opened.expected_file(expected_name)
            files = [named] if named else self.opened.expected_files
            shown = [self.opened.units(file) for file in files] or [self.opened.units(None)]
            self._units[expected_name] = Units(max(shown, key=len))
        return self._units[expected_name]


class Units:
    """Units holds a test's units in order, and converts between their indexes and lines."""

    def __init__(self, units: Sequence[Unit]) -> None:
        self.all = units

    def within(self, first: int, last: int) -> range:
        return units_within(self.all, first, last)

    def touching(self, first: int, last: int) -> range:
        return units_touching(self.all, first, last)

    def held_by(self, lines: LineSet) -> set[int]:
        return {index for first, last in lines.ranges for index in self.within(first, last)}

    def lines_of(self, indexes: Iterable[int]) -> LineSet:
        """Return the fewest ranges that hold just these. Neighbours join across comments."""
        runs = LineSet.of((index, index) for index in indexes).ranges
        return LineSet.of((self.all[first].line, self.all[last].end_line) for first, last in runs)
