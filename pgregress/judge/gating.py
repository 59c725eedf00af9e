"""This module decides which of a file's differences are excused, and whether the file passed."""

from collections.abc import Iterator, Sequence

from pgregress.judge.ranking import find_groups
from pgregress.model.cases import named_by
from pgregress.model.lines import LineSet, Unit, units_within
from pgregress.model.plan import Known, PlannedTest, Slice
from pgregress.model.report import (
    Difference,
    Excuse,
    FileReport,
    Report,
    SliceResult,
    Status,
    differences_at,
)
from pgregress.model.verdicts import Verdict


def conclude(report: Report) -> None:
    """Decide whether each file passed, and what the exit code is. Then find the groups."""
    for file in report.files:
        conclude_file(file)
    failed = report.was_cut_short or not all(f.passed for f in report.files)
    report.exit_code = 2 if report.problems else 1 if failed else 0
    report.groups = find_groups(report)


def conclude_file(file: FileReport) -> None:
    """Set `passed`. Nothing else does: whatever finds a further fault adds it to `failures`."""
    file.passed = not (
        (file.gates and file.status in (Status.NEW, Status.NOT_RUN))
        or file.failures
        or any(difference.gates for difference in file.differences)
        or not all(each.passed for each in file.slices)
    )


def apply_campaign(test: PlannedTest, file: FileReport) -> None:
    """Give each difference its excuse, if the campaign has one, and say whether it gates."""
    known_lines = {
        verdict: LineSet.union(each.lines for each in test.known if each.verdict is verdict)
        for verdict in {known.verdict for known in test.known}
    }
    skipped, known_cases = test.skipped_lines, _known_cases(test, file)
    # What is wrong with the test as a whole is then shown, as it is why admitted cases are absent.
    absent = {each.case for each in file.differences if each.verdict is Verdict.NOT_RUN}
    lacks_cases = bool(absent.intersection(test.admitted_cases) - known_cases)
    for each in file.differences:
        span = each.line, each.end_line
        listed = (known_lines.get(verdict, LineSet()) for verdict in (each.verdict, None))
        if each.verdict is Verdict.NOT_RUN and skipped.holds(*span):
            each.excuse = Excuse.SKIP
        elif each.case in known_cases or (known_lines and any(s.holds(*span) for s in listed)):
            each.excuse = Excuse.KNOWN
        elif _is_tolerated(test, each):
            each.excuse = Excuse.TOLERATED
        is_held = each.case in test.admitted_cases if each.case else lacks_cases
        each.gates = (test.gates or is_held) and each.excuse is None


def _known_cases(test: PlannedTest, file: FileReport) -> set[str]:
    """Return the cases that differ in a way that a `known` entry allows."""
    verdicts = {each.case: each.verdict for each in file.differences}
    return {
        name
        for known in test.known
        for name in named_by(known.cases, verdicts.keys())
        if known.verdict in (verdicts[name], None)
    }


def outdated_known(test: PlannedTest, file: FileReport, units: Sequence[Unit]) -> Iterator[str]:
    """Yield a failure for each `known` entry that holds a statement which matches.

    Such an entry would go on excusing that statement after it broke.
    """
    for known in test.known if test.gates and file.was_judged else ():
        if matching := matching_within(known, file, units):
            yield (
                f"lines {LineSet.of((units[n].line, units[n].end_line) for n in matching)} are "
                f"listed as a known {known.verdict}, but now match: "
                f"`pgregress admit {test.name}` takes them out of the entry"
            )


def matching_within(known: Known, file: FileReport, units: Sequence[Unit]) -> list[int]:
    """Return the indexes of the units in a `known` entry that match, or are merely tolerated."""
    return [
        index
        for span in (known.lines.ranges if known.must_differ else ())
        for index in units_within(units, *span)
        if all(
            each.excuse is Excuse.TOLERATED
            for each in file.differences_at(units[index].line, units[index].end_line)
        )
    ]


def judge_slice(
    test: PlannedTest,
    piece: Slice,
    differences: Sequence[Difference],
    units: Sequence[Unit],
    bypassed: LineSet,
) -> SliceResult:
    """Judge a slice. `bypassed` has the lines that should have run, and are not known to have."""
    ranges = piece.lines.ranges
    held = sum(len(units_within(units, *span)) for span in ranges)
    touching = (each for span in ranges for each in differences_at(differences, *span))
    failing = [each for each in touching if not _is_tolerated(test, each)]
    for difference in failing:
        difference.gates, difference.excuse = True, None
    ran = bool(held) and not any(bypassed.overlaps(*span) for span in ranges)
    return SliceResult(piece.id, ran and not failing, str(piece.lines), held)


def _is_tolerated(test: PlannedTest, difference: Difference) -> bool:
    return test.tolerate.issuperset((difference.verdict, *difference.also))
