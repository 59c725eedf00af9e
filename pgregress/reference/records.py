"""This module judges a sqllogictest file by a reference's answers, and not by its own results."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

from msgspec.structs import replace

from pgregress.judge.gating import apply_campaign, conclude_file
from pgregress.judge.masks import Masker
from pgregress.judge.rows import same_rows
from pgregress.kinds.base import Comparison, ExpectedFile
from pgregress.kinds.judging import judge_test
from pgregress.kinds.sqllogictest.checking import Mismatch, has_order_by, row_count
from pgregress.kinds.sqllogictest.differences import describe
from pgregress.kinds.sqllogictest.kind import LogicTest
from pgregress.kinds.sqllogictest.records import Action, Record, SortMode
from pgregress.kinds.sqllogictest.running import LogicTranscript
from pgregress.model.plan import PlannedTest
from pgregress.model.report import FAILED_ON_BOTH, FileReport
from pgregress.model.transcript import Printout, Row, Step, Transcript
from pgregress.model.verdicts import Verdict
from pgregress.reference.metadata import metadata_mismatch


def judge_records(
    test: PlannedTest, reference: Transcript, target: Transcript | None
) -> tuple[FileReport, list[Printout]]:
    """Return the test's entry, and its records with the reference's answers."""
    # As for scripts, slices do not apply, and a `known` entry that matches is no failure.
    opened = _AgainstReference.read(replace(test, slices=(), known=()), ())
    assert isinstance(reference, LogicTranscript)
    opened.reference = reference
    file = judge_test(opened, target).file
    file.counts = {FAILED_ON_BOTH: opened.failed_on_both} if opened.failed_on_both else {}
    apply_campaign(test, file)
    conclude_file(file)
    return file, opened.printouts(reference.output) if file.differences else []


class _AgainstReference(LogicTest):
    reference: LogicTranscript
    failed_on_both = 0

    def judge(self, transcript: Transcript, expected: ExpectedFile | None) -> Comparison:
        assert isinstance(transcript, LogicTranscript)
        comparison, masker = Comparison(), Masker(self.test.masks)
        for index, theirs in self.reference.answers.items():
            record, ours = self.file.records[index], transcript.answers.get(index)
            verdict, hidden = _disagreement(record, theirs, ours, masker), None
            if ours and verdict in (None, Verdict.ORDER) and theirs.sqlstate is None:
                hidden = metadata_mismatch(theirs, ours)
            if hidden and not (
                hidden.verdict is Verdict.TYPE and record.controls.sort is SortMode.VALUES
            ):
                texts = (
                    f"{hidden.what}: {each}\n".encode() for each in (hidden.expected, hidden.actual)
                )
                difference = describe(self.test, record, ours, Mismatch(hidden.verdict), *texts)
                difference.also = [verdict] if verdict else []
                difference.group = hidden.name if hidden.verdict is Verdict.TYPE else ""
                comparison.differences.append(difference)
            elif verdict:
                texts = (_answer_text(record, each, masker) for each in (theirs, ours))
                difference = describe(self.test, record, ours, Mismatch(verdict), *texts)
                comparison.differences.append(difference)
            elif theirs.sqlstate is not None:
                self.failed_on_both += 1
        comparison.matched = len(self.reference.answers) - len(comparison.differences)
        return comparison


def _disagreement(
    record: Record, theirs: Step, ours: Step | None, masker: Masker
) -> Verdict | None:
    if ours is None or ours.fault or theirs.fault:
        return Verdict.NOT_RUN
    if theirs.sqlstate is None and ours.sqlstate is not None:
        return Verdict.UNEXPECTED_ERROR
    if theirs.sqlstate is not None:
        wrong = Verdict.MISSING_ERROR if ours.sqlstate is None else Verdict.OTHER_ERROR
        return None if ours.sqlstate == theirs.sqlstate else wrong
    one, other = theirs.results[0], ours.results[0]
    if len(one.names) != len(other.names):
        return Verdict.WRONG_RESULT
    rows, other_rows = _rows(theirs, masker), _rows(ours, masker)
    # A file records no rows for a statement, so their order cannot matter.
    mode = record.controls.sort if record.action is Action.QUERY else SortMode.ROWS
    if mode is SortMode.VALUES:
        return (
            None if Counter(chain(*rows)) == Counter(chain(*other_rows)) else Verdict.WRONG_RESULT
        )
    if not same_rows(rows, other_rows):
        return Verdict.WRONG_RESULT
    if mode is SortMode.ROWS or rows == other_rows:
        return None
    return Verdict.WRONG_RESULT if has_order_by(record.sql, one.names) else Verdict.ORDER


def _rows(step: Step, masker: Masker) -> Sequence[Row]:
    result = step.results[0]
    return masker.rows(result.names, result.values) if masker else result.values


def _answer_text(record: Record, step: Step | None, masker: Masker) -> bytes:
    """Return an answer for display. Text is quoted, as values must agree to the last space."""
    if step is None or step.fault:
        return b""
    if step.sqlstate is not None:
        return step.error.replace(b":  ", b":  %b: " % step.sqlstate.encode(), 1)
    lines = [
        ", ".join("NULL" if cell is None else repr(cell)[1:] for cell in row)
        for row in _rows(step, masker)
    ]
    is_sorted = record.action is not Action.QUERY or record.controls.sort is not SortMode.NONE
    result = step.results[0]
    total = f"({row_count(result)} rows, {len(result.names)} columns)\n"
    return "\n".join([*(sorted(lines) if is_sorted else lines), total]).encode()
