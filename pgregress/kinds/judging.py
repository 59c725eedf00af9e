"""Judges one test: a case and its transcript in, its part of the report out."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from pgregress.judge.gating import apply_campaign, has_passed, judge_slice, outdated_known
from pgregress.kinds.script.alignment import Alignment
from pgregress.kinds.script.kind import Case, Expectation
from pgregress.model.lines import LineSet
from pgregress.model.plan import Slice
from pgregress.model.report import Difference, FileReport, SliceResult, Status
from pgregress.model.text import digest
from pgregress.model.transcript import Transcript
from pgregress.script.statements import Statement

NOTHING_RAN = Transcript(b"", [], [])


@dataclass(slots=True)
class Judgement:
    file: FileReport
    hunks: bytes = b""  # from the expected file to the result


@dataclass(slots=True)
class _Comparison:
    """A transcript against one expected file."""

    expectation: Expectation | None
    alignment: Alignment
    differences: list[Difference] = field(default_factory=list)
    masked: int = 0
    hunks: bytes = b""


def judge_file(
    case: Case, transcript: Transcript | None, internal: Sequence[str] = ()
) -> Judgement:
    """`transcript` is None for a test that never started."""
    test = case.test
    comparison = _closest(case, transcript or NOTHING_RAN, internal)
    file = _describe_file(case, comparison, transcript)
    apply_campaign(test, file)
    file.failures += outdated_known(test, file)
    for name in dict.fromkeys(each.admitted_on for each in test.slices):
        slices = [each for each in test.slices if each.admitted_on == name]
        file.slices += _judge_slices(case, comparison, name, slices, internal)
    if test.gates and transcript and transcript.exit_status:
        file.failures.append(f"the script ended with psql's exit status {transcript.exit_status}")
    if test.gates and test.admitted_on and file.skipped_itself:
        file.failures.append("it skipped itself, though it ran whole when it was admitted")
    file.passed = has_passed(file)
    return Judgement(file, comparison.hunks)


def _closest(case: Case, transcript: Transcript, internal: Sequence[str]) -> _Comparison:
    pinned = case.pinned()
    candidates = [pinned] if pinned else case.expectations
    exact = next((each for each in candidates if each.text == transcript.output), None)
    if exact or len(candidates) < 2 or not transcript.steps:
        return _compare(case, exact or case.main(), transcript, internal)

    # The short file of a test that skips itself is close to any run that broke off early, so it
    # counts only if this run did quit there.
    comparisons = [_compare(case, each, transcript, internal) for each in candidates]
    fitting = [each for each in comparisons if _ends_alike(each.alignment)] or comparisons
    return min(fitting, key=lambda each: _lines_changed(each.hunks))


def _ends_alike(alignment: Alignment) -> bool:
    return not alignment.layout.skipped_itself or bool(alignment.steps(len(alignment.blocks) - 1))


def _lines_changed(hunks: bytes) -> int:
    return hunks.count(b"\n-") + hunks.count(b"\n+")


def _compare(
    case: Case, expectation: Expectation | None, transcript: Transcript, internal: Sequence[str]
) -> _Comparison:
    alignment = Alignment(case.layout(expectation), transcript)
    comparison = _Comparison(expectation, alignment)
    faultless = not any(step.fault for step in transcript.steps)
    is_exact = expectation and expectation.text == transcript.output and not transcript.exit_status
    if faultless and (expectation is None or is_exact):
        return comparison

    # A run in which all matches loads none of this.
    from pgregress.judge.masks import Masker
    from pgregress.kinds.script.differences import Describer, disagreements

    only = case.test.only
    describer = Describer(alignment, Masker(case.test.masks), internal)
    for stretch in disagreements(alignment):
        blocks = alignment.blocks[stretch.first : stretch.last] or [
            alignment.blocks[max(stretch.first - 1, 0)]
        ]
        if only is not None and not only.overlaps(blocks[0].line, blocks[-1].end_line):
            continue
        if expectation is None and not any(
            s.fault for i in range(*stretch[:2]) for s in alignment.steps(i)
        ):
            continue
        if difference := describer.describe(stretch):
            comparison.differences.append(difference)
        else:
            comparison.masked += sum(block.counts for block in blocks)
    comparison.hunks = describer.patch(comparison.differences) if expectation else b""
    return comparison


def _describe_file(
    case: Case, comparison: _Comparison, transcript: Transcript | None
) -> FileReport:
    test, expectation, alignment = case.test, comparison.expectation, comparison.alignment
    file = FileReport(
        test.name,
        test.mode,
        _status(comparison, transcript),
        differences=comparison.differences,
        masked=comparison.masked,
        gates=test.gates,
        selected=test.selected,
        only=None if test.only is None else str(test.only),
        finished=False,
        wave=test.wave,
        tags=list(test.tags),
        masks=[(mask.pattern, mask.replacement) for mask in test.masks],
        sql_digest=digest(case.raw_sql),
    )
    # Counted by the one expected file, whichever fits: an endpoint must not change a total.
    statements = case.layout(case.main()).statements
    if test.only is not None:
        statements = [each for each in statements if test.only.holds(each.line, each.end_line)]
    file.statements = len(statements)
    if expectation:
        file.expected_file, file.expected_digest = expectation.path, expectation.digest
        file.matched = _count_matches(statements, file.differences, alignment.transcript)
        if len(case.expectations) > 1 and expectation is not case.expectations[0]:
            file.notes.append(f"judged against {expectation.name}")
        if (
            file.differences
            and b"\r\n" in expectation.text
            and b"\r" not in alignment.transcript.output
        ):
            file.notes.append(
                f"{expectation.name} mixes CRLF and LF line ends: save it with one kind"
            )
    if transcript:
        _add_ending(file, alignment)
    return file


def _count_matches(
    statements: list[Statement], differences: list[Difference], transcript: Transcript
) -> int:
    """Where the expected file passes over a statement too, it neither differs nor matches."""
    differing = LineSet.of((each.line, each.end_line) for each in differences if each.statements)
    lines_run = {step.end_line for step in transcript.steps}
    return sum(
        (each.end_line in lines_run or not lines_run.isdisjoint(range(each.line, each.end_line)))
        and not (differences and differing.overlaps(each.line, each.end_line))
        for each in statements
    )


def _status(comparison: _Comparison, transcript: Transcript | None) -> Status:
    if transcript is None:
        return Status.NOT_RUN
    if comparison.expectation is None:
        return Status.NEW
    return Status.DIFFERS if comparison.differences or transcript.exit_status else Status.MATCH


def _add_ending(file: FileReport, alignment: Alignment) -> None:
    transcript = alignment.transcript
    file.seconds = round(transcript.seconds, 4)
    file.exit_status = transcript.exit_status
    file.finished = not transcript.exit_status and not any(s.fault for s in transcript.steps)
    reached = len(transcript.line_ends)
    unreached = takewhile(lambda block: block.line > reached, reversed(alignment.blocks))
    quit_early = file.finished and bool(transcript.steps) and any(b.is_work for b in unreached)
    file.skipped_itself = quit_early or (alignment.layout.skipped_itself and _ends_alike(alignment))
    if file.skipped_itself:
        file.notes.append(f"skipped itself with \\quit on line {transcript.steps[-1].end_line}")


def _judge_slices(
    case: Case, main: _Comparison, admitted_on: str, slices: list[Slice], internal: Sequence[str]
) -> list[SliceResult]:
    """Slices stay bound to the expected file that they were admitted on."""
    comparison, transcript = main, main.alignment.transcript
    if (own := case.admitted(admitted_on)) and own is not main.expectation:
        comparison = _compare(case, own, transcript, internal)
    statements = comparison.alignment.layout.statements if comparison.expectation else []
    bypassed = _bypassed(comparison.alignment)
    if not own and case.main() is not comparison.expectation:
        # An alternative that takes another path through the script is no excuse.
        bypassed |= _bypassed(Alignment(case.layout(case.main()), transcript))
    differences = comparison.differences
    return [judge_slice(case.test, each, differences, statements, bypassed) for each in slices]


def _bypassed(alignment: Alignment) -> LineSet:
    """The statements that did not run, and all that follows a `\\quit` that did, or may have."""
    blocks, layout = alignment.blocks, alignment.layout
    spans = [
        (block.line, block.end_line)
        for index, block in enumerate(blocks)
        if block.counts and not alignment.steps(index)
    ]
    exits = [blocks[-1]] if layout.skipped_itself else []
    if not alignment.transcript.exact:
        exits += [each for i, each in enumerate(blocks) if each.quits and not layout.anchors[i]]
    return LineSet.of([*spans, *((block.end_line + 1, sys.maxsize) for block in exits)])
