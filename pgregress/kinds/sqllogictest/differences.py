"""This module describes the records that did not match, and writes the file as it would pass."""

from collections.abc import Iterable

from pgregress.judge.diff import unified
from pgregress.judge.masks import Masker
from pgregress.kinds.script.differences import difference_between
from pgregress.kinds.sqllogictest.checking import Mismatch
from pgregress.kinds.sqllogictest.reader import LIKE_A_RECORD
from pgregress.kinds.sqllogictest.records import Record
from pgregress.kinds.sqllogictest.rewriting import Draft, record_text, redraft
from pgregress.model.plan import PlannedTest
from pgregress.model.report import Difference
from pgregress.model.text import shortened, shown
from pgregress.model.transcript import Step
from pgregress.model.verdicts import Verdict


def describe_all(
    test: PlannedTest, text: bytes, found: Iterable[tuple[Record, Step | None, Mismatch]]
) -> tuple[bytes, list[Difference]]:
    """Return the file with these records written anew, and a difference for each."""
    masker = Masker(test.masks, for_reading=True)
    like_sqlite = test.source.suffix.lower() == ".test"
    output, position, differences = bytearray(), 0, []
    for record, step, mismatch in found:
        draft = (
            redraft(record, step, masker, like_sqlite) if step and not mismatch.is_fixed else None
        )
        is_retitled = bool(draft and draft.header != record.header)
        expected = _shown_parts(
            Draft(record.header, record.results), is_retitled or bool(record.error)
        )
        actual = _shown_parts(draft, is_retitled) if draft else b""
        difference = describe(
            test, record, step, mismatch, expected if draft or record.error else b"", actual
        )
        difference.obstacle = _obstacle(record, mismatch) if step else "it did not run"
        start, end = (position, position) if record.origin else (record.start, record.end)
        new = record_text(record, draft, text) if draft and not record.origin else text[start:end]
        output += text[position:start]
        difference.expected_span = start, end
        difference.actual_span = len(output), len(output) + len(new)
        output += new
        position = end
        differences.append(difference)
    return bytes(output + text[position:]), differences


def describe(
    test: PlannedTest,
    record: Record,
    step: Step | None,
    mismatch: Mismatch,
    expected: bytes,
    actual: bytes,
) -> Difference:
    """Return a record's difference. If it failed, its error is shown in the place of `actual`."""
    failed = [step] if step and (step.fault or step.sqlstate is not None) else []
    difference = difference_between(
        record.sql, b"", failed[0].error if failed else actual, failed, test.internal
    )
    if difference.verdict is not Verdict.INTERNAL and not (step and step.fault):
        difference.verdict, difference.also = mismatch.verdict, []
    difference.line, difference.end_line = record.line, record.end_line
    difference.sql_line = min(record.line + 1, record.end_line)
    difference.expected = shortened(expected)
    difference.diff = shown(unified(difference.expected.encode(), difference.actual.encode()))
    difference.message = mismatch.message or difference.message
    if record.origin:
        difference.message = f"{record.place}: {difference.message}".removesuffix(": ")
    return difference


def _shown_parts(draft: Draft, with_header: bool) -> bytes:
    lines = [draft.header] if with_header else []
    return b"".join(line + b"\n" for line in lines + (draft.results or []))


def _obstacle(record: Record, mismatch: Mismatch) -> str:
    if mismatch.is_fixed:
        return "no other results would make this record pass"
    if record.origin:
        return f"it lies in an included file, at {record.place}; edit it there"
    if LIKE_A_RECORD.search(b"\n".join(record.results or ())):
        return "its results run into the next record; end them with a blank line"
    return ""
