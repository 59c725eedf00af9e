"""A test's script and expected files, ready to be run and judged."""

from collections.abc import Sequence
from dataclasses import dataclass

from pgregress.kinds.script.layout import Layout, layout
from pgregress.model.lines import LineSet
from pgregress.model.plan import PlannedTest
from pgregress.model.text import digest
from pgregress.script.line_endings import blank_lines, clean_expected, clean_sql


@dataclass(frozen=True, slots=True)
class Expectation:
    path: str  # as the report names it
    raw: bytes
    text: bytes

    @property
    def name(self) -> str:
        return self.path.replace("\\", "/").rpartition("/")[2]

    @property
    def digest(self) -> str:
        return digest(self.raw)


class Case:
    def __init__(
        self,
        test: PlannedTest,
        raw_sql: bytes,
        expected_files: Sequence[tuple[str, bytes]],
        verbatim: bool = False,
    ) -> None:
        """`expected_files` has paths and contents, main first. `verbatim` keeps CRLFs and BOMs."""
        self.test = test
        self.raw_sql = raw_sql
        self.expectations = [
            Expectation(path, raw, raw if verbatim else clean_expected(raw))
            for path, raw in expected_files
        ]
        texts = [each.text for each in self.expectations]
        self.sql = raw_sql if verbatim else clean_sql(raw_sql, texts)
        self._layouts: dict[str | None, Layout] = {}

    def layout(self, expectation: Expectation | None) -> Layout:
        key = expectation.path if expectation else None
        if key not in self._layouts:
            self._layouts[key] = layout(self.sql, expectation.text if expectation else b"")
        return self._layouts[key]

    def admitted(self, name: str) -> Expectation | None:
        """The expected file that an admission matched, if it applies to this server."""
        return next((each for each in self.expectations if each.name == name), None)

    def pinned(self) -> Expectation | None:
        names = (self.test.admitted_on, *(each.admitted_on for each in self.test.slices))
        return next(filter(None, map(self.admitted, names)), None)

    def main(self) -> Expectation | None:
        """What to count statements by when there is no output to choose with."""
        whole = (each for each in self.expectations if not self.layout(each).skipped_itself)
        return self.pinned() or next(whole, None) or next(iter(self.expectations), None)

    def script(self) -> bytes:
        """The SQL to run. A statement that is left out takes the comments before it along."""
        test = self.test
        if not test.skips and test.only is None:
            return self.sql
        skipped, dropped = test.skipped_lines, []
        previous_end = 0
        for block in self.layout(self.main()).blocks:
            span = block.line, block.end_line
            if skipped.holds(*span) or not (test.only is None or test.only.holds(*span)):
                dropped.append((previous_end + 1, block.end_line))
            previous_end = block.end_line
        return blank_lines(self.sql, LineSet.of(dropped))
