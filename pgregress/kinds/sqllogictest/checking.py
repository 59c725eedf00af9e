"""This module decides whether a record got the answer that it expects."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from pgregress.judge.internal import internal_signature
from pgregress.judge.masks import Masker
from pgregress.judge.queries import queries_of
from pgregress.kinds.sqllogictest import values
from pgregress.kinds.sqllogictest.reader import LogicFile
from pgregress.kinds.sqllogictest.records import Action, ExpectedError, Record, SortMode
from pgregress.kinds.sqllogictest.values import Readings, Table
from pgregress.model.plan import PlannedTest
from pgregress.model.text import shown
from pgregress.model.transcript import PrintedResult, Step
from pgregress.model.verdicts import Verdict

SUBSTITUTION_FAILED = b"substitution failed: "

_POSITION = re.compile(r"(?m)^LINE [0-9]+: .*\n *\^\n")
_CONTEXT = re.compile(r"(?ms)^(?:QUERY|CONTEXT):  .*")
_LABEL = re.compile(r"(?m)^([A-Z]+:)  ")
_SEVERITY_OR_DETAIL = re.compile(r"(?s)\A[A-Z]+: |\n(?:DETAIL|HINT): .*")


class Mismatch(NamedTuple):
    verdict: Verdict
    message: str = ""
    is_fixed: bool = False  # No other results in this record would make it pass.


def wordings(error: bytes) -> list[str]:
    """Return an error as sqllogictest-rs words it, then with no prefix, then as a bare message."""
    text = _LABEL.sub(r"\1 ", _CONTEXT.sub("", _POSITION.sub("", shown(error)))).strip()
    return [f"db error: {text}", text, _SEVERITY_OR_DETAIL.sub("", text)]


def tidy(text: str) -> str:
    """Return a text of several lines as a file can hold it."""
    return re.sub(r"\n{3,}", "\n\n", "\n".join(map(str.rstrip, text.strip().split("\n"))))


def row_count(result: PrintedResult) -> int:
    """Return how many rows a statement changed or returned."""
    last = result.tag.rpartition(b" ")[2]
    return int(last) if last.isdigit() and len(last) < 19 else result.row_count


def has_order_by(sql: bytes, names: Sequence[bytes]) -> bool:
    return any(query.sort_keys(list(names)) for query in queries_of(sql))


class Checker:
    """A Checker is given a file's records in turn, as a label ties a query to earlier ones."""

    def __init__(self, test: PlannedTest, file: LogicFile) -> None:
        self.masker = Masker(test.masks)
        self.masked = 0
        self._internal, self._skipped = test.internal, file.skipped_labels
        self._labelled: dict[bytes, tuple[Record, Table]] = {}

    def check(self, record: Record, step: Step) -> Mismatch | None:
        if step.fault:
            return Mismatch(Verdict.NOT_RUN, is_fixed=True)  # Its fault decides the verdict.
        if step.sqlstate is not None:
            return self._check_error(record, step)
        if record.error:
            return Mismatch(Verdict.MISSING_ERROR)
        result = step.results[0]
        if record.action is Action.QUERY:
            return self._check_rows(record, result)
        if record.action is Action.LET and (result.row_count, len(result.names)) != (
            1,
            len(record.variables),
        ):
            return Mismatch(
                Verdict.WRONG_RESULT, "it must give one row, with a column for each variable", True
            )
        if record.action is Action.SYSTEM and record.results is not None:
            expected, actual = shown(b"\n".join(record.results)), shown(result.values[0][0] or b"")
            return None if self._same_text(expected, [actual]) else Mismatch(Verdict.WRONG_RESULT)
        if record.count is not None and record.count != row_count(result):
            return Mismatch(Verdict.WRONG_RESULT)
        return None

    def _check_error(self, record: Record, step: Step) -> Mismatch | None:
        expected, was_sent = record.error, not step.error.startswith(SUBSTITUTION_FAILED)
        is_fixed = not was_sent or record.action in (Action.SYSTEM, Action.LET)
        if expected is None:
            return Mismatch(Verdict.UNEXPECTED_ERROR, is_fixed=is_fixed)
        if expected == ExpectedError():
            # "Any error" means one that the engine chose to give for this SQL.
            bug = internal_signature(shown(step.error), None, [shown(record.sql)], self._internal)
            agrees = was_sent and not bug
        elif expected.pattern:
            agrees = any(map(expected.pattern.search, wordings(step.error)))
        elif expected.text is not None:
            agrees = self._same_text(expected.text, wordings(step.error))
        else:
            agrees = expected.sqlstate == step.sqlstate
        return None if agrees else Mismatch(Verdict.OTHER_ERROR, is_fixed=is_fixed)

    def _same_text(self, expected: str, choices: list[str]) -> bool:
        if tidy(expected) in map(tidy, choices):
            return True
        wanted, *others = (self.masker.replace(tidy(t).encode()) for t in (expected, *choices))
        self.masked += wanted in others
        return wanted in others

    def _check_rows(self, record: Record, result: PrintedResult) -> Mismatch | None:
        table, columns = values.as_sent(result.values), len(result.names)
        readings, lines = Readings(record, table, columns), record.results or []
        if readings.match(lines) or readings.match(lines := _without_comments(lines)):
            return self._check_label(record, table, columns) if record.label else None
        if self.masker and not values.is_hash(lines):
            masked = values.as_sent(self.masker.rows(result.names, result.values))
            readings = Readings(record, masked, columns)
            lines = list(map(self.masker.replace, lines))
            if readings.match(lines):
                self.masked += 1
                return self._check_label(record, masked, columns) if record.label else None
        if readings.match(lines, values.fits_loosely):
            return Mismatch(Verdict.WHITESPACE, "the spaces inside a value differ")
        is_free = record.controls.sort is SortMode.NONE and readings.match_in_another_order(lines)
        if is_free and not has_order_by(record.sql, result.names):
            return Mismatch(Verdict.ORDER)
        if record.types and len(record.types) != columns:
            counts = f"{len(record.types)} type letters, and the query gave {columns} columns"
            return Mismatch(Verdict.WRONG_RESULT, f"the record has {counts}")
        return Mismatch(Verdict.WRONG_RESULT)

    def _check_label(self, record: Record, table: Table, columns: int) -> Mismatch | None:
        """Compare a query that matches its own results with the others that have its label."""
        first, its_table = self._labelled.setdefault(record.label, (record, table))
        others = (
            []
            if its_table == table or _same_values((record, table), (first, its_table))
            else [first]
        )
        for other in self._skipped.get(record.label, ()):
            lines = _without_comments(other.results or [])
            if lines != record.results and not Readings(record, table, columns).match(lines):
                others.append(other)
        if not others:
            return None
        message = f"its results are not those of {others[0].place}, which has the same label"
        return Mismatch(Verdict.WRONG_RESULT, message, is_fixed=True)


def _without_comments(lines: list[bytes]) -> list[bytes]:
    return [line for line in lines if not values.is_comment(line)]


def _same_values(*queries: tuple[Record, Table]) -> bool:
    typed = (values.in_order(values.as_typed(t, r.types), r.controls.sort) for r, t in queries)
    return len(set(map(values.hash_line, typed))) == 1
