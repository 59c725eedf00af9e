"""A test's SQL file, as line ranges see it."""

from bisect import bisect_left, bisect_right
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pgregress.model.lines import LineSet
from pgregress.model.text import digest

if TYPE_CHECKING:
    from pgregress.script.statements import Statement


class Script:
    """Digests are cheap; statements are worked out only when asked for."""

    def __init__(self, sql_file: Path, expected_files: Sequence[Path]) -> None:
        self._raw = sql_file.read_bytes()
        self._expected_files = expected_files
        self._statements: dict[str, Statements] = {}

    @cached_property
    def lines(self) -> list[bytes]:
        text = self._raw.removeprefix(BOM_UTF8).replace(b"\r\n", b"\n")
        return text.removesuffix(b"\n").split(b"\n") if text else []

    def text_digest(self, first: int, last: int) -> str:
        return digest(b"\n".join(self.lines[first - 1 : last]))

    def digest(self, first: int, last: int) -> str:
        """Of the lines; and, where the file repeats every one of them, of which copy they are."""
        text = self.text_digest(first, last)
        if any(self._totals[line] == 1 for line in self.lines[first - 1 : last] if line.strip()):
            return text
        return f"{text}+{self._which_copy(first, last)}"

    def still_has(self, first: int, last: int, locked: str) -> bool:
        """Whether `digest` gave `locked` for these very lines. What follows them is no matter."""
        text, _, copy = locked.partition("+")
        if last > len(self.lines) or text != self.text_digest(first, last):
            return False
        return copy == self._which_copy(first, last) if copy else not self._copies(first, last)

    def _which_copy(self, first: int, last: int) -> str:
        """How many came before, and after which line that repeats no earlier one."""
        landmark = self._pasts[first - 1][1]
        return f"{self._copies(first, last)}.{digest(landmark)[:6]}"

    def _copies(self, first: int, last: int) -> int:
        return min(copies for copies, _ in self._pasts[first - 1 : last])

    @cached_property
    def _totals(self) -> Counter[bytes]:
        return Counter(self.lines)

    @cached_property
    def _pasts(self) -> list[tuple[int, bytes]]:
        """For each line: its earlier copies, and the last line before it that had none."""
        seen: dict[bytes, int] = {}
        pasts, landmark = [], b""
        for line in self.lines:
            copies = seen.get(line, 0) if line.strip() else len(self.lines)
            pasts.append((copies, landmark))
            seen[line] = copies + 1
            landmark = landmark if copies else line
        return pasts

    def statements(self, expected_name: str = "") -> "Statements":
        """As that expected file shows them; by default, as the one that shows the most does."""
        files = [file for file in self._expected_files if file.name == expected_name]
        shown = [self._shown_by(file) for file in files or self._expected_files]
        return max(shown, key=lambda each: len(each.all)) if shown else self._shown_by(None)

    def _shown_by(self, file: Path | None) -> "Statements":
        from pgregress.kinds.script.layout import layout_as_saved

        if str(file) not in self._statements:
            shown = layout_as_saved(self._raw, file.read_bytes() if file else None)
            self._statements[str(file)] = Statements(shown.statements)
        return self._statements[str(file)]


class Statements:
    def __init__(self, statements: "list[Statement]") -> None:
        self.all = statements
        self._starts = [each.line for each in statements]
        self._ends = [each.end_line for each in statements]

    def within(self, first: int, last: int) -> range:
        """The indexes of those that lie wholly between two lines."""
        return range(bisect_left(self._starts, first), bisect_right(self._ends, last))

    def touching(self, first: int, last: int) -> range:
        return range(bisect_left(self._ends, first), bisect_right(self._starts, last))

    def held_by(self, lines: LineSet) -> set[int]:
        return {index for first, last in lines.ranges for index in self.within(first, last)}

    def lines_of(self, indexes: Iterable[int]) -> LineSet:
        """The fewest ranges that hold just these: neighbours join across comments and blanks."""
        runs = LineSet.of((index, index) for index in indexes).ranges
        return LineSet.of((self._starts[first], self._ends[last]) for first, last in runs)
