"""This module finds the permutations that differ, and the step in each that does."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from pgregress.judge.classify import trimmed
from pgregress.judge.diff import NumberedLines
from pgregress.judge.masks import Masker
from pgregress.kinds.base import Comparison
from pgregress.kinds.isolation.spec import Permutation, Spec
from pgregress.kinds.isolation.spec_output import (
    NOTICE_LEVELS,
    Stage,
    StepReport,
    echoes,
    sections,
    step_reports,
)
from pgregress.kinds.isolation.spec_table import SpecTable, tables_and_text
from pgregress.kinds.script.differences import difference_between, shown_diff
from pgregress.model.plan import PlannedTest
from pgregress.model.report import Difference, Edit
from pgregress.model.text import shortened, shown
from pgregress.model.transcript import Step, Transcript
from pgregress.model.verdicts import RANK, TOLERABLE, Verdict

_FAILED_BLOCK = re.compile(rb"(?m)^((?:setup|teardown)(?: of session .*?)?) failed: ")

_Span = tuple[int, int]


class SpecJudge:
    """A SpecJudge compares one run of a spec with one expected file."""

    def __init__(
        self, spec: Spec, test: PlannedTest, transcript: Transcript, expected: bytes | None
    ) -> None:
        self._spec, self._test, self._transcript = spec, test, transcript
        self._is_new, self._expected = expected is None, expected or b""
        self._masker, self._readable = Masker(test.masks), Masker(test.masks, for_reading=True)
        self._numbered = NumberedLines(self._expected), NumberedLines(transcript.output)
        self._steps: dict[int, list[Step]] = defaultdict(list)
        for step in transcript.steps:
            self._steps[step.line].append(step)
        self._comparison = Comparison()

    def comparison(self) -> Comparison:
        found, only = sections(self._spec, self._expected), self._test.only
        if not self._is_new and self._transcript.output:
            self._compare_first_lines((0, found[0].start))
        line = 1
        for permutation, *span in found:
            if permutation:
                line = permutation.end_line
            if only is not None and not only.overlaps(line, line):
                continue
            if permutation:
                self._compare(permutation, (span[0], span[1]))
            else:
                # It stands on the line before, where it fails any slice that it may belong to.
                sql = self._expected[slice(*span)].split(b"\n")[1].removeprefix(b"starting ")
                removed = Difference(line, line, Verdict.NOT_RUN, statements=0, edit=Edit.REMOVED)
                self._add(removed, sql, (span[0], span[1]), (self._end_of(line),) * 2)
        return self._comparison

    def _end_of(self, line: int) -> int:
        ends = self._transcript.line_ends
        return ends[line - 1] if line <= len(ends) else len(self._transcript.output)

    def _compare_first_lines(self, span: _Span) -> None:
        actual = 0, self._end_of(1)
        old, new = self._texts(span, actual, self._masker)
        if old != new:
            verdict = Verdict.WHITESPACE if trimmed(old) == trimmed(new) else Verdict.WRONG_RESULT
            message = "the lines before the first permutation differ"
            self._add(Difference(1, 1, verdict, statements=0, message=message), b"", span, actual)

    def _compare(self, permutation: Permutation, span: _Span) -> None:
        line, end_line = permutation.line, permutation.end_line
        actual, steps = (self._end_of(line - 1), self._end_of(end_line)), self._steps[line]
        faulty = next((step for step in steps if step.fault), None)
        is_last = bool(steps) and steps[-1] is self._transcript.steps[-1]
        has_broken_off = is_last and self._transcript.exit_status
        is_same = self._expected[slice(*span)] == self._transcript.output[slice(*actual)]
        if not (faulty or has_broken_off) and (self._is_new or (steps and is_same)):
            return
        old, new = self._texts(span, actual, self._masker)
        if faulty or not steps:
            difference = difference_between(b"", old, new, [faulty] if faulty else [])
            difference.step = faulty.name if faulty else ""
        elif has_broken_off:  # Only a failed setup does that with no fault.
            difference = difference_between(
                b"", b"", steps[-1].error, steps[-1:], self._test.internal
            )
            difference.message = f"setup: {difference.message or 'it has no statement'}"
        elif old == new:
            self._comparison.masked += 1
            return
        elif not old:
            difference = Difference(0, 0, Verdict.WRONG_RESULT, edit=Edit.ADDED)
        elif trimmed(old).rstrip(b"\n") == trimmed(new).rstrip(b"\n"):
            difference = Difference(0, 0, Verdict.WHITESPACE)
        else:
            difference = self._worst_step(old, new, steps)
        difference.line, difference.end_line = line, end_line
        self._add(difference, self._spec.text_of(permutation), span, actual)

    def _texts(self, expected: _Span, actual: _Span, masker: Masker) -> tuple[bytes, bytes]:
        old, new = self._expected[slice(*expected)], self._transcript.output[slice(*actual)]
        return masked(self._spec, old, masker), masked(self._spec, new, masker)

    def _add(self, difference: Difference, sql: bytes, expected: _Span, actual: _Span) -> None:
        old, new = self._texts(expected, actual, self._readable)
        texts = (shortened(each.removeprefix(b"\n")) for each in (sql, old, new))
        difference.sql, difference.expected, difference.actual = texts
        difference.expected_span, difference.actual_span = expected, actual
        first_lines = self._numbered[0].number(expected[0]), self._numbered[1].number(actual[0])
        difference.diff = shown_diff(old, new, *first_lines)
        self._comparison.differences.append(difference)

    def _worst_step(self, old: bytes, new: bytes, steps: Sequence[Step]) -> Difference:
        """Return the first step that has another outcome, or else the worst of the lesser ones.

        What follows another outcome may be a mere consequence of it.
        """
        lesser = []
        for each in self._differing_steps(old, new, steps):
            if RANK[each.verdict] < RANK[Verdict.OTHER_ERROR]:
                return each
            lesser.append(each)
        if not lesser:
            return Difference(0, 0, Verdict.WRONG_RESULT)
        worst = min(lesser, key=lambda each: RANK[each.verdict])
        verdicts = {verdict for each in lesser for verdict in (each.verdict, *each.also)}
        worst.also = sorted(verdicts - {worst.verdict}, key=RANK.__getitem__)
        return worst

    def _differing_steps(
        self, old: bytes, new: bytes, steps: Sequence[Step]
    ) -> Iterator[Difference]:
        reports = step_reports(self._spec, old), step_reports(self._spec, new)
        for wanted, got in zip_longest(*reports):
            if not (wanted and got and wanted[:2] == got[:2]):
                yield _out_of_turn(wanted, got)
            elif wanted != got:
                yield self._classified(wanted, got, steps)

    def _classified(self, wanted: StepReport, got: StepReport, steps: Sequence[Step]) -> Difference:
        """Judge one step's output by the rules for a statement of a script."""
        sql, name = (got.step.sql + b";", shown(got.step.name)) if got.step else (b"", "")
        failed = [each for each in steps if each.error and each.error in got.output]
        old, new = (_as_psql(self._spec, each.output) for each in (wanted, got))
        difference = difference_between(sql, old, new, failed or steps[:1], self._test.internal)
        if wanted.is_edited:
            difference.edit = Edit.EDITED
            if difference.verdict in TOLERABLE:
                difference.verdict, difference.also = Verdict.WRONG_RESULT, []
        subject = f"step {name}" if got.step else "setup"
        blocks = [*_FAILED_BLOCK.finditer(got.output), *_FAILED_BLOCK.finditer(wanted.output)]
        if blocks and got.output[: blocks[0].start()] == wanted.output[: blocks[0].start()]:
            subject, name = shown(blocks[0][1]), ""
        difference.step = name
        difference.message = f"{subject}: {difference.message or 'its output differs'}"
        return difference


def _out_of_turn(wanted: StepReport | None, got: StepReport | None) -> Difference:
    """Describe the first place where the steps were not reported as expected."""
    if wanted and got and wanted.step == got.step and Stage.COMPLETED not in (wanted[1], got[1]):
        waited = got.stage is Stage.WAITING
        what = "waited, but should not have" if waited else "did not wait, but should have"
        report = got
    elif got and got.stage is Stage.COMPLETED:
        report, what = got, "completed, but should still have been waiting"
    elif wanted and wanted.stage is Stage.COMPLETED:
        report, what = wanted, "was still waiting, but should have completed"
    elif got:
        report, what = got, "is not in the expected file at this place"
    else:
        assert wanted
        report, what = wanted, "did not run"
    name = shown(report.step.name) if report.step else ""
    return Difference(0, 0, Verdict.WRONG_RESULT, message=f"step {name} {what}", step=name)


def _as_psql(spec: Spec, output: bytes) -> bytes:
    """Return a step's output in psql's forms. A session's name moves to where psql has none."""
    sessions = b"|".join(re.escape(each.name) for each in spec.sessions)

    def reworded(text: bytes) -> bytes:
        text = re.sub(rb"(?m)^(%b): (%b)" % (sessions, NOTICE_LEVELS), rb"\2\1: ", text)
        text = re.sub(rb"(?m)^(?=(?:%b): NOTIFY )" % sessions, b"Asynchronous notification ", text)
        return _FAILED_BLOCK.sub(b"", text)

    parts = tables_and_text(output)
    return b"".join(reworded(p) if isinstance(p, bytes) else p.as_psql() for p in parts)


def masked(spec: Spec, text: bytes, masker: Masker) -> bytes:
    """Return a section with its results masked, and its heading and `step` lines as they are."""
    if not masker:
        return text
    pieces, position = [], 0
    for start, end, _ in [*echoes(spec, text), (len(text), len(text), None)]:
        for part in tables_and_text(text[position:start]):
            pieces.append(masker.apply(part) if isinstance(part, bytes) else _masked(part, masker))
        pieces.append(text[start:end])
        position = end
    return b"".join(pieces)


def _masked(table: SpecTable, masker: Masker) -> bytes:
    rows = masker.rows(table.names, [[cell or None for cell in row] for row in table.rows])
    return SpecTable.of(list(map(masker.replace, table.names)), rows).printed()
