"""This module judges one test of any kind, and makes its entry in the report."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from pgregress.judge.cases import check_known_cases, count_cases, unmet_admissions
from pgregress.judge.diff import Patch, patch
from pgregress.judge.gating import apply_campaign, conclude_file, judge_slice, outdated_known
from pgregress.kinds.base import Comparison, ExpectedFile, Kind
from pgregress.model.lines import LineSet, Unit, units_within
from pgregress.model.masks import with_nulls
from pgregress.model.plan import PlannedTest
from pgregress.model.report import SENT_AS, Difference, FileReport, Printed, SliceResult, Status
from pgregress.model.text import digest, shortened
from pgregress.model.transcript import Printout, Transcript
from pgregress.model.verdicts import Verdict
from pgregress.script.output import first_line

_PRINTED_BYTES = 200_000


class Judgement(NamedTuple):
    file: FileReport
    expected: ExpectedFile | None  # The one that it was judged against.
    patch: Patch


class _Attempt(NamedTuple):
    """An attempt is the outcome against one of a test's expected files."""

    expected: ExpectedFile | None
    comparison: Comparison
    patch: Patch = Patch()


def judge_test(opened: Kind, transcript: Transcript | None) -> Judgement:
    """Judge a test. `transcript` is None for one that never started."""
    test = opened.test
    closest = _closest(opened, transcript) if transcript else _never_started(opened)
    file = _file_report(opened, closest, transcript)
    apply_campaign(test, file)
    cases = closest.comparison.cases
    if cases is not None:
        count_cases(test, file, cases)
    if file.was_judged:
        check_known_cases(test, file, cases or ())
    if test.known:
        file.failures += outdated_known(test, file, opened.units(closest.expected))
    for name in dict.fromkeys(each.admitted_on for each in test.slices):
        file.slices += _judge_slices(opened, name, closest, transcript)
    if test.gates and file.exit_status:
        file.failures.append(f"it broke off with exit status {file.exit_status}")
    if test.gates and test.admitted_on and file.skipped_itself:
        file.failures.append("it skipped itself, though it ran whole when it was admitted")
    conclude_file(file)
    return Judgement(file, closest.expected, closest.patch)


def blank_report(test: PlannedTest, status: Status) -> FileReport:
    """Return a report entry with all that the plan says of the test, and no verdicts."""
    return FileReport(
        test.name,
        test.mode,
        status,
        kind=test.kind,
        occurrence=test.occurrence,
        gates=test.gates,
        admitted_cases=len(test.admitted_cases),
        selected=test.selected,
        requires=list(test.requires),
        only=None if test.only is None else str(test.only),
        finished=False,
        wave=test.wave,
        tags=list(test.tags),
        sql_file=str(test.source),
    )


def _closest(opened: Kind, transcript: Transcript) -> _Attempt:
    candidates = [opened.admitted_file] if opened.admitted_file else opened.expected_files
    exact = next((each for each in candidates if each.text == transcript.output), None)
    if exact or len(candidates) < 2 or not transcript.steps:
        return _attempt(opened, transcript, exact or opened.main_file)
    # The short file of a test that skips itself is close to any run that broke off early, so it
    # counts only if this run did quit there.
    attempts = [_attempt(opened, transcript, each) for each in candidates]
    fitting = [
        attempt
        for attempt, file in zip(attempts, candidates, strict=True)
        if attempt.comparison.skipped_itself or not opened.ends_early(file)
    ]
    return min(fitting or attempts, key=lambda each: each.patch.lines_changed)


def _attempt(opened: Kind, transcript: Transcript, expected: ExpectedFile | None) -> _Attempt:
    comparison = opened.judge(transcript, expected)
    if not (expected and comparison.differences):
        return _Attempt(expected, comparison)
    hunks = patch(expected.text, transcript.output, comparison.differences)
    return _Attempt(expected, comparison, hunks)


def _never_started(opened: Kind) -> _Attempt:
    units = _counted_units(opened) if opened.main_file else ()
    if not units:
        return _Attempt(opened.main_file, Comparison())
    whole = Difference(units[0].line, units[-1].end_line, Verdict.NOT_RUN, statements=len(units))
    return _Attempt(opened.main_file, Comparison([whole]))


def _counted_units(opened: Kind) -> Sequence[Unit]:
    """Return the units by the main expected file, so that no endpoint can change a total."""
    units, only = opened.units(opened.main_file), opened.test.only
    if only is None:
        return units
    return [units[index] for span in only.ranges for index in units_within(units, *span)]


def _file_report(opened: Kind, attempt: _Attempt, transcript: Transcript | None) -> FileReport:
    expected, comparison = attempt.expected, attempt.comparison
    differences = comparison.differences
    if unmet := list(unmet_admissions(opened.test, comparison.cases or (), differences)):
        differences = sorted(differences + unmet, key=lambda each: each.line)
    differs = differences or (transcript and transcript.exit_status)
    status = Status.NEW if opened.is_new else Status.DIFFERS if differs else Status.MATCH
    file = blank_report(opened.test, status if transcript else Status.NOT_RUN)
    file.unit = opened.unit
    units = _counted_units(opened) if comparison.cases is None else ()
    file.statements, file.sql_digest = len(units), digest(opened.source)
    file.differences, file.masked = differences, comparison.masked
    if expected:
        file.expected_file, file.expected_digest = expected.path, digest(expected.raw)
        if expected is not opened.expected_files[0]:
            file.notes.append(f"judged against {expected.name}")
    if comparison.matched is not None:
        file.matched = comparison.matched
    elif file.was_judged and transcript and comparison.cases is None:
        differing = LineSet.of((d.line, d.end_line) for d in file.differences if d.statements)
        ran = _split_by_running(units, transcript)[0]
        # Where the expected file passes over a unit too, it neither differs nor matches.
        file.matched = sum(not (differing and differing.overlaps(*span)) for span in ran)
    if transcript:
        file.seconds, file.exit_status = round(transcript.seconds, 4), transcript.exit_status
        file.record_masks(with_nulls(opened.test.masks, transcript.null_texts))
        file.finished, file.skipped_itself = transcript.finished, comparison.skipped_itself
        file.printed = list(_printed(opened, file, transcript)) if opened.is_new else []
        file.counts |= Counter(
            SENT_AS + each for step in transcript.steps for each in step.fallbacks
        )
    file.notes += comparison.notes
    return file


def _printed(opened: Kind, file: FileReport, transcript: Transcript) -> Iterator[Printed]:
    """Yield a new test's units as `accept` would store them. Of a long test, only errors go on."""
    masked = type(opened)(replace(opened.test, masks=file.all_masks), opened.source)
    output = masked.rewrite(transcript.output, 0, len(transcript.output))
    errors = {step.end_line: step.error for step in transcript.steps if step.error}
    size = 0
    for line, end_line, sql, text in opened.printouts(output) or [Printout(1, 1, b"", output)]:
        error = next(filter(None, map(errors.get, range(line, end_line + 1))), b"")
        if (sql or text) and (size < _PRINTED_BYTES or error):
            yield Printed(line, end_line, shortened(sql), shortened(text), first_line(error[:500]))
            size += len(sql) + len(text)


def _split_by_running(
    units: Sequence[Unit], transcript: Transcript
) -> tuple[list[tuple[int, int]], list[tuple[int, int]]]:
    """Return the lines of the units that have a step, and of those that have none."""
    lines_run = {step.end_line for step in transcript.steps}
    ran: list[tuple[int, int]] = []
    bypassed: list[tuple[int, int]] = []
    for unit in units:
        first, last = unit.line, unit.end_line
        has_step = last in lines_run or not lines_run.isdisjoint(range(first, last))
        (ran if has_step else bypassed).append((first, last))
    return ran, bypassed


def _judge_slices(
    opened: Kind, admitted_on: str, closest: _Attempt, transcript: Transcript | None
) -> list[SliceResult]:
    """Judge the slices that were admitted on one expected file, against that file."""
    attempt, own = closest, opened.expected_file(admitted_on)
    if transcript and own and own is not closest.expected:
        attempt = _attempt(opened, transcript, own)
    bypassed = _bypassed(opened, attempt.expected, transcript)
    if not own and opened.main_file is not attempt.expected:
        # An alternative that takes another path through the test is no excuse.
        bypassed |= _bypassed(opened, opened.main_file, transcript)
    units = [] if opened.is_new else opened.units(attempt.expected)
    return [
        judge_slice(opened.test, each, attempt.comparison.differences, units, bypassed)
        for each in opened.test.slices
        if each.admitted_on == admitted_on
    ]


def _bypassed(
    opened: Kind, expected: ExpectedFile | None, transcript: Transcript | None
) -> LineSet:
    """Return the lines of the units that did not run, and all lines after an early end."""
    if not transcript:
        return LineSet.of([(1, sys.maxsize)])
    units = opened.units(expected)
    spans = _split_by_running(units, transcript)[1]
    if expected and opened.ends_early(expected):
        spans.append((units[-1].end_line + 1, sys.maxsize))
    return LineSet.of(spans)
