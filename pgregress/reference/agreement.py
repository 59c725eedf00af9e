"""This module judges a transcript against a reference server's, where there is no expected file.

The reference's output becomes the expected file, after it is edited to reflect what the two servers
really sent. Text that differs though they agree is made the same, and text that is the same though
they disagree is made to differ. The ordinary judge then finds exactly the disagreements.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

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
from pgregress.reference.metadata import add_mismatches
from pgregress.reference.ties import TieQuestion, tie_question
from pgregress.script.output import message_lines

_Edit = tuple[int, int, bytes]  # An edit is a byte range and the text to put in its place.


class Pairing(Struct, frozen=True, dict=True):
    """A Pairing is one script, with the transcript that each server gave for it."""

    test: PlannedTest
    script: bytes
    reference: Transcript
    target: Transcript | None  # It is None if the test never started there.

    def as_printed(self) -> Judgement:
        """Judge the target as if the reference's output were the expected file."""
        return self._judged(self.reference.output)

    def by_agreement(self, tied: Collection[int] = (), path: str = "") -> Judgement:
        """Judge the target by what the servers sent. The report calls the expected file `path`.

        `tied` has the first line of each query whose results are proved to differ only in ties.
        """
        edits, reworded = self._error_edits()
        judgement = self._judged(edited(self.reference.output, edits), path)
        if unseen := list(self._unseen_differences(judgement.file)):
            judgement = self._judged(edited(self.reference.output, sorted(edits + unseen)), path)
        agreed = [d for d in judgement.file.differences if d.line in tied or is_only_order(d)]
        if self.target and judgement.expected and agreed:
            output = self.target.output
            edits = [(*each.expected_span, output[slice(*each.actual_span)]) for each in agreed]
            judgement = self._judged(edited(judgement.expected.text, edits), path)
        file = judgement.file
        add_mismatches(file, self.script, list(self._steps.values()))
        counts = {
            "errors worded otherwise": reworded,
            "results arranged otherwise": len(agreed),
            FAILED_ON_BOTH: sum(
                all(step.sqlstate is not None for step in steps) and not file.differences_at(at, at)
                for at, steps in self._steps.items()
            ),
        }
        file.counts |= {what: count for what, count in counts.items() if count}
        self._excuse(file)
        return judgement

    def tie_questions(self) -> list[tuple[Difference, TieQuestion]]:
        """Return a question for each wrong result that may prove to differ only in ties."""
        questions = []
        for each in self.as_printed().file.differences:
            if each.verdict is Verdict.WRONG_RESULT:
                match self._only_results(each):
                    case [(expected, actual)] if _same_messages(each):
                        if question := tie_question(each.sql.encode(), expected, actual):
                            questions.append((each, question))
        return questions

    @cached_property
    def _steps(self) -> dict[int, tuple[Step, Step]]:
        """Return the reference's step and the target's, keyed by the line on which they end."""
        actual = {step.end_line: step for step in self.target.steps} if self.target else {}
        pairs = ((step, actual.get(step.end_line)) for step in self.reference.steps)
        return {step.end_line: (step, other) for step, other in pairs if other and not other.fault}

    def _judged(self, expected: bytes, path: str = "") -> Judgement:
        # Slices and admissions concern expected files, and skipped lines are already removed.
        test = replace(self.test, slices=(), known=(), skips=(), admitted_on="")
        target = self.target
        if target and target.exit_status == self.reference.exit_status:
            target = replace(target, exit_status=0)
        return judge_test(ScriptTest(test, self.script, [(path, expected)], verbatim=True), target)

    def _excuse(self, file: FileReport) -> None:
        """Apply the campaign. Unlike in `run`, a `known` entry that matches is no failure."""
        test = self.test
        tolerate = test.tolerate | {Verdict.ORDER}
        apply_campaign(replace(test, skips=(), tolerate=tolerate), file)
        conclude_file(file)

    def _error_edits(self) -> tuple[list[_Edit], int]:
        """Return edits to the reference's errors, and how many errors were only worded otherwise.

        If the SQLSTATEs are equal, the target's words are copied. If not, the SQLSTATE is added.
        """
        edits, reworded = [], 0
        for expected, actual in self._steps.values():
            if expected.sqlstate and actual.sqlstate is not None:
                agreed = expected.sqlstate == actual.sqlstate
                text = actual.error if agreed else with_sqlstate(expected)
                found = self.reference.output.find(expected.error, *self._span_of(expected))
                if text != expected.error and found >= 0:
                    edits.append((found, found + len(expected.error), text))
                    reworded += agreed
        return edits, reworded

    def _unseen_differences(self, file: FileReport) -> Iterator[_Edit]:
        """Yield edits that expose values which differ but print alike, such as 'a' and 'a '."""
        for line, (expected, actual) in self._steps.items():
            if any(each.verdict not in TOLERABLE for each in file.differences_at(line, line)):
                continue
            for one, other in zip(expected.results, actual.results, strict=False):
                rows, other_rows = self._masked(one), self._masked(other)
                if one.tag != b"EXPLAIN" and not same_rows(rows, other_rows):
                    lacking = Counter(map(tuple, rows)) - Counter(map(tuple, other_rows))
                    row = next(iter(lacking), ())
                    end = self._span_of(expected)[1]
                    yield end, end, b"(the reference sent the row %b)\n" % _quoted(row)

    def _span_of(self, step: Step) -> tuple[int, int]:
        """Return the range of the reference's output that has the step's last line and result."""
        ends = [0, *self.reference.line_ends[max(step.end_line - 2, 0) : step.end_line]]
        return (ends[-2], ends[-1]) if len(ends) > 1 else (0, 0)

    def _masked(self, result: PrintedResult) -> Sequence[Row]:
        if not (masker := Masker(self.test.masks)):
            return result.values
        return masker.rows(result.names, result.values)

    def _only_results(self, difference: Difference) -> list[tuple[PrintedResult, PrintedResult]]:
        """Return both servers' results, or [] if the statement gave more than those and notices."""
        lines = range(difference.line, difference.end_line + 1)
        steps = [self._steps[line] for line in lines if line in self._steps]
        if len(steps) != 1 or any(q.prints_bare_text for q in queries_of(difference.sql.encode())):
            return []
        expected, actual = steps[0]
        failed = expected.sqlstate is not None or actual.sqlstate is not None
        if failed or len(expected.results) != len(actual.results):
            return []
        return list(zip(expected.results, actual.results, strict=True))


def is_only_order(difference: Difference) -> bool:
    return difference.verdict is Verdict.ORDER and not difference.also


def _same_messages(difference: Difference) -> bool:
    return message_lines(difference.expected.encode()) == message_lines(difference.actual.encode())


def _quoted(row: Row) -> bytes:
    return b", ".join(b"NULL" if cell is None else repr(cell[:200])[1:].encode() for cell in row)


def with_sqlstate(step: Step) -> bytes:
    """Return the step's error with its SQLSTATE, as psql prints it in verbose mode."""
    return step.error.replace(b":  ", b":  %b: " % (step.sqlstate or "").encode(), 1)


def edited(text: bytes, edits: Sequence[_Edit]) -> bytes:
    pieces, position = [], 0
    for start, end, replacement in edits:
        pieces += [text[position:start], replacement]
        position = end
    return b"".join([*pieces, text[position:]])
