"""Judges a transcript against a reference server's, where there is no expected file.

The reference's output becomes the expected file. Wherever the target printed something else that
agrees with it, that takes its place first, so the ordinary judge finds only disagreements.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from pgregress.judge.gating import apply_campaign, has_passed
from pgregress.kinds.judging import Judgement, judge_file
from pgregress.kinds.script.kind import Case
from pgregress.model.lines import LineSet
from pgregress.model.plan import PlannedTest
from pgregress.model.report import Difference, FileReport
from pgregress.model.transcript import Step, Transcript
from pgregress.model.verdicts import Verdict
from pgregress.reference.ties import TieQuestion, tie_question
from pgregress.script.output import Grid, parse_output

_NOT_VALUES = {Verdict.HEADER, Verdict.NOTICE}  # which sqllogictest does not look at


@dataclass(frozen=True, slots=True)
class Pairing:
    """One script, and what each server made of it."""

    test: PlannedTest
    script: bytes
    reference: Transcript
    target: Transcript | None  # None if it never started
    internal: Sequence[str] = ()
    sort_modes: Mapping[int, str] = field(default_factory=dict)  # sqllogictest's, by line

    def as_printed(self) -> Judgement:
        """As if the reference's output were the expected file."""
        return self._judged(self.reference.output)

    def by_agreement(self, tied: Collection[int] = (), path: str = "") -> tuple[Judgement, bytes]:
        """With the expected file that it comes to, which the report calls `path`.

        `tied` has the first lines of the queries whose ties have been settled.
        """
        expected, reworded = self._with_agreed_errors()
        judgement = self._judged(expected, path)
        agreed = [
            each
            for each in judgement.file.differences
            if each.line in tied or self._rows_agree(each)
        ]
        if self.target and agreed:
            output = self.target.output
            edits = [(*each.expected_span, output[slice(*each.actual_span)]) for each in agreed]
            expected = _edited(expected, edits)
            judgement = self._judged(expected, path)
        counts = {"errors worded otherwise": reworded, "results arranged otherwise": len(agreed)}
        judgement.file.counts = {what: count for what, count in counts.items() if count}
        self._excuse(judgement.file)
        return judgement, expected

    def tie_questions(self) -> list[tuple[Difference, TieQuestion]]:
        """For the wrong results that may yet prove to be ties."""
        questions = []
        for each in self.as_printed().file.differences:
            if each.verdict is Verdict.WRONG_RESULT and each.line not in self.sort_modes:
                texts = (each.sql, each.expected, each.actual)
                if question := tie_question(*(text.encode() for text in texts)):
                    questions.append((each, question))
        return questions

    def _judged(self, expected: bytes, path: str = "") -> Judgement:
        # Slices and admissions are about expected files, and the script has lost its skips.
        test = replace(self.test, slices=(), known=(), skips=(), admitted_on="")
        target = self.target
        if target and target.exit_status == self.reference.exit_status:
            target = replace(target, exit_status=0)
        case = Case(test, self.script, [(path, expected)], verbatim=True)
        return judge_file(case, target, self.internal)

    def _excuse(self, file: FileReport) -> None:
        """A `known` difference from an expected file may well be no disagreement, and not stale."""
        test = self.test
        differing = LineSet.of((each.line, each.end_line) for each in file.differences)
        known = [k for k in test.known if any(differing.overlaps(*each) for each in k.lines.ranges)]
        tolerate = test.tolerate if self.sort_modes else test.tolerate | {Verdict.ORDER}
        apply_campaign(replace(test, known=tuple(known), skips=(), tolerate=tolerate), file)
        file.passed = has_passed(file)

    def _with_agreed_errors(self) -> tuple[bytes, int]:
        """Also spells out each SQLSTATE that the target lacks, in case the words are the same."""
        theirs = {step.end_line: step for step in self.target.steps} if self.target else {}
        edits, reworded = [], 0
        for ours in self.reference.steps:
            other = theirs.get(ours.end_line)
            if not (ours.sqlstate and other and other.sqlstate is not None) or other.fault:
                continue
            agreed = ours.sqlstate == other.sqlstate
            text = other.error if agreed else _with_sqlstate(ours)
            if text != ours.error and (span := self._span_of_error(ours)):
                edits.append((*span, text))
                reworded += agreed
        return _edited(self.reference.output, edits), reworded

    def _span_of_error(self, step: Step) -> tuple[int, int] | None:
        ends = self.reference.line_ends
        start = ends[step.line - 2] if step.line > 1 else 0
        end = ends[step.end_line - 1] if step.end_line <= len(ends) else None
        last_line = ends[step.end_line - 2] if step.end_line > step.line else start
        found = self.reference.output.find(step.error, last_line, end)
        return (found, found + len(step.error)) if found >= 0 else None

    def _rows_agree(self, difference: Difference) -> bool:
        ways = {difference.verdict, *difference.also}
        mode = self.sort_modes.get(difference.line)
        if mode is None:
            return ways == {Verdict.ORDER}
        if ways <= _NOT_VALUES or (mode != "nosort" and ways <= _NOT_VALUES | {Verdict.ORDER}):
            return True
        if mode == "nosort" or difference.verdict is not Verdict.WRONG_RESULT:
            return False
        ours, theirs = (_bag(text, mode) for text in (difference.expected, difference.actual))
        return ours is not None and ours == theirs


def _with_sqlstate(step: Step) -> bytes:
    """As psql prints an error when it is verbose."""
    return step.error.replace(b":  ", b":  %b: " % (step.sqlstate or "").encode(), 1)


def _bag(output: str, mode: str) -> Counter[object] | None:
    """The rows, or for valuesort the values, of an output's one whole table."""
    grids = [part for part in parse_output(output.encode()) if isinstance(part, Grid)]
    if len(grids) != 1 or not grids[0].footer:
        return None
    rows = [tuple(b"\n".join(map(bytes.strip, value)) for value in row) for row in grids[0].rows()]
    return Counter(rows if mode == "rowsort" else (value for row in rows for value in row))


def _edited(text: bytes, edits: Sequence[tuple[int, int, bytes]]) -> bytes:
    pieces, position = [], 0
    for start, end, replacement in edits:
        pieces += [text[position:start], replacement]
        position = end
    return b"".join([*pieces, text[position:]])
