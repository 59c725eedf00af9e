"""This module judges a transcript against a reference server's, where there is no expected file.

The reference's output becomes the expected file. It is first edited by what the two servers really
sent: text that differs though they agree is made the same, and text that is the same though they
disagree is made to differ. The ordinary judge then finds just the disagreements.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from pgregress.judge.gating import apply_campaign, conclude_file
from pgregress.judge.masks import Masker
from pgregress.judge.queries import queries_of
from pgregress.judge.rows import same_rows
from pgregress.kinds.judging import Judgement, judge_test
from pgregress.kinds.script.kind import ScriptTest
from pgregress.model.plan import PlannedTest
from pgregress.model.report import FAILED_ON_BOTH, Difference, FileReport
from pgregress.model.transcript import PrintedResult, Row, Step, Transcript
from pgregress.model.verdicts import TOLERABLE, Verdict
from pgregress.reference.ties import TieQuestion, tie_question
from pgregress.script.output import message_lines

_NOT_VALUES = {Verdict.HEADER, Verdict.NOTICE}  # sqllogictest does not look at these.

_Edit = tuple[int, int, bytes]  # A byte range, and the text to put in its place.


@dataclass(frozen=True)
class Pairing:
    """A Pairing is one script, with what each server made of it."""

    test: PlannedTest
    script: bytes
    reference: Transcript
    target: Transcript | None  # None if it never started.
    sort_modes: Mapping[int, str] = field(default_factory=dict)  # sqllogictest's, by line.

    def as_printed(self) -> Judgement:
        """Judge the target as if the reference's output were the expected file."""
        return self._judged(self.reference.output)

    def by_agreement(self, tied: Collection[int] = (), path: str = "") -> Judgement:
        """Judge the target by what the servers sent. The report calls the expected file `path`.

        `tied` has the first lines of the queries whose ties have been settled.
        """
        edits, reworded = self._error_edits()
        judgement = self._judged(_edited(self.reference.output, edits), path)
        if unseen := list(self._unseen_differences(judgement.file)):
            judgement = self._judged(_edited(self.reference.output, sorted(edits + unseen)), path)
        agreed = [d for d in judgement.file.differences if d.line in tied or self._rows_agree(d)]
        if self.target and judgement.expected and agreed:
            output = self.target.output
            edits = [(*each.expected_span, output[slice(*each.actual_span)]) for each in agreed]
            judgement = self._judged(_edited(judgement.expected.text, edits), path)
        file = judgement.file
        counts = {
            "errors worded otherwise": reworded,
            "results arranged otherwise": len(agreed),
            FAILED_ON_BOTH: sum(
                None not in (ours.sqlstate, theirs.sqlstate) and not file.differences_at(line, line)
                for line, (ours, theirs) in self._steps.items()
            ),
        }
        file.counts = {what: count for what, count in counts.items() if count}
        self._excuse(file)
        return judgement

    def tie_questions(self) -> list[tuple[Difference, TieQuestion]]:
        """Return a question for each wrong result that may yet prove to be ties."""
        questions = []
        for each in self.as_printed().file.differences:
            if each.verdict is Verdict.WRONG_RESULT and each.line not in self.sort_modes:
                match self._results_alone(each):
                    case [(ours, theirs)] if _same_messages(each):
                        if question := tie_question(each.sql.encode(), ours, theirs):
                            questions.append((each, question))
        return questions

    @cached_property
    def _steps(self) -> dict[int, tuple[Step, Step]]:
        """Return the reference's step and the target's, by the line that set them off."""
        theirs = {step.end_line: step for step in self.target.steps} if self.target else {}
        pairs = ((ours, theirs.get(ours.end_line)) for ours in self.reference.steps)
        return {ours.end_line: (ours, other) for ours, other in pairs if other and not other.fault}

    def _judged(self, expected: bytes, path: str = "") -> Judgement:
        # Slices and admissions are about expected files, and the script has lost its skips.
        test = replace(self.test, slices=(), known=(), skips=(), admitted_on="")
        target = self.target
        if target and target.exit_status == self.reference.exit_status:
            target = replace(target, exit_status=0)
        return judge_test(ScriptTest(test, self.script, [(path, expected)], verbatim=True), target)

    def _excuse(self, file: FileReport) -> None:
        """Apply the campaign. A `known` entry is about an expected file, so it cannot be stale."""
        test = self.test
        tolerate = test.tolerate if self.sort_modes else test.tolerate | {Verdict.ORDER}
        apply_campaign(replace(test, skips=(), tolerate=tolerate), file)
        conclude_file(file)

    def _error_edits(self) -> tuple[list[_Edit], int]:
        """Take over the target's words for the same SQLSTATE, and spell out one that differs."""
        edits, reworded = [], 0
        for ours, theirs in self._steps.values():
            if ours.sqlstate and theirs.sqlstate is not None:
                agreed = ours.sqlstate == theirs.sqlstate
                text = theirs.error if agreed else _with_sqlstate(ours)
                found = self.reference.output.find(ours.error, *self._span_of(ours))
                if text != ours.error and found >= 0:
                    edits.append((found, found + len(ours.error), text))
                    reworded += agreed
        return edits, reworded

    def _unseen_differences(self, file: FileReport) -> Iterator[_Edit]:
        """Spell out values that differ though psql prints them alike, such as 'a' and 'a '."""
        for line, (ours, theirs) in self._steps.items():
            if any(each.verdict not in TOLERABLE for each in file.differences_at(line, line)):
                continue
            for one, other in zip(ours.results, theirs.results, strict=False):
                rows, other_rows = self._masked(one), self._masked(other)
                if one.tag != b"EXPLAIN" and not same_rows(rows, other_rows):
                    row = next(
                        iter(Counter(map(tuple, rows)) - Counter(map(tuple, other_rows))), ()
                    )
                    end = self._span_of(ours)[1]
                    yield end, end, b"(the reference sent the row %b)\n" % _quoted(row)

    def _span_of(self, step: Step) -> tuple[int, int]:
        """Return where the reference's output has the step's last line, and what that printed."""
        ends = [0, *self.reference.line_ends[max(step.end_line - 2, 0) : step.end_line]]
        return (ends[-2], ends[-1]) if len(ends) > 1 else (0, 0)

    def _masked(self, result: PrintedResult) -> Sequence[Row]:
        if not (masker := Masker(self.test.masks)):
            return result.values
        return [tuple(cell and masker.replace(cell) for cell in row) for row in result.values]

    def _results_alone(self, difference: Difference) -> list[tuple[PrintedResult, PrintedResult]]:
        """Return both sides' results, if those are all that the statement gave besides notices."""
        lines = range(difference.line, difference.end_line + 1)
        steps = [self._steps[line] for line in lines if line in self._steps]
        if len(steps) != 1 or any(q.prints_bare_text for q in queries_of(difference.sql.encode())):
            return []
        ours, theirs = steps[0]
        failed = ours.sqlstate is not None or theirs.sqlstate is not None
        if failed or len(ours.results) != len(theirs.results):
            return []
        return list(zip(ours.results, theirs.results, strict=True))

    def _rows_agree(self, difference: Difference) -> bool:
        ways = {difference.verdict, *difference.also}
        mode = self.sort_modes.get(difference.line)
        if mode is None:
            return ways == {Verdict.ORDER}
        pairs = [(self._masked(a), self._masked(b)) for a, b in self._results_alone(difference)]
        return ways <= _NOT_VALUES or (bool(pairs) and all(_agree(*each, mode) for each in pairs))


def _agree(ours: Sequence[Row], theirs: Sequence[Row], mode: str) -> bool:
    """Return whether two results agree under one of sqllogictest's sort modes."""
    if mode == "valuesort":
        ours, theirs = ([(value,) for row in rows for value in row] for rows in (ours, theirs))
    return ours == theirs if mode == "nosort" else same_rows(ours, theirs)


def _same_messages(difference: Difference) -> bool:
    return message_lines(difference.expected.encode()) == message_lines(difference.actual.encode())


def _quoted(row: Row) -> bytes:
    return b", ".join(b"NULL" if cell is None else repr(cell[:200])[1:].encode() for cell in row)


def _with_sqlstate(step: Step) -> bytes:
    """As psql prints an error when it is verbose."""
    return step.error.replace(b":  ", b":  %b: " % (step.sqlstate or "").encode(), 1)


def _edited(text: bytes, edits: Sequence[_Edit]) -> bytes:
    pieces, position = [], 0
    for start, end, replacement in edits:
        pieces += [text[position:start], replacement]
        position = end
    return b"".join([*pieces, text[position:]])
