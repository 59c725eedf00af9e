"""Decides what a file's differences mean for the run: which are excused, and which fail it."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from pgregress.model.lines import LineSet
from pgregress.model.plan import PlannedTest, Slice
from pgregress.model.report import (
    Difference,
    Excuse,
    FileReport,
    SliceResult,
    Status,
    differences_at,
)
from pgregress.model.verdicts import Verdict
from pgregress.script.statements import Statement


def apply_campaign(test: PlannedTest, file: FileReport) -> None:
    """Marks the differences of a file that gates whole."""
    known_lines = {
        verdict: LineSet.of(r for k in test.known if k.verdict == verdict for r in k.lines.ranges)
        for verdict in {known.verdict for known in test.known}
    }
    skipped = test.skipped_lines
    for each in file.differences:
        span = each.line, each.end_line
        if each.verdict is Verdict.NOT_RUN and skipped.holds(*span):
            each.excuse = Excuse.SKIP
        elif each.verdict in known_lines and known_lines[each.verdict].holds(*span):
            each.excuse = Excuse.KNOWN
        elif _is_tolerated(test, each):
            each.excuse = Excuse.TOLERATED
        each.gates = test.gates and each.excuse is None


def outdated_known(test: PlannedTest, file: FileReport) -> list[str]:
    """Why each `known` entry that is no longer true fails the file."""
    if not (test.gates and file.was_judged):
        return []
    return [
        f"lines {known.lines} are listed as a known {known.verdict}, but now match: "
        f"drop the entry with `pgregress admit {test.name}`"
        for known in test.known
        if all(each.excuse is Excuse.TOLERATED for each in _touching(file.differences, known.lines))
    ]


def judge_slice(
    test: PlannedTest,
    piece: Slice,
    differences: Sequence[Difference],
    statements: Sequence[Statement],
    bypassed: LineSet,
) -> SliceResult:
    """`bypassed` has the lines that should have run, and are not known to have."""
    held = sum(
        max(
            bisect_right(statements, last, key=lambda each: each.end_line)
            - bisect_left(statements, first, key=lambda each: each.line),
            0,
        )
        for first, last in piece.lines.ranges
    )
    failing = [d for d in _touching(differences, piece.lines) if not _is_tolerated(test, d)]
    for difference in failing:
        difference.gates, difference.excuse = True, None
    ran = bool(held) and not any(bypassed.overlaps(*each) for each in piece.lines.ranges)
    return SliceResult(piece.id, ran and not failing, str(piece.lines), held)


def has_passed(file: FileReport) -> bool:
    if file.gates and file.status in (Status.NEW, Status.NOT_RUN):
        return False
    return not (
        file.failures
        or any(difference.gates for difference in file.differences)
        or not all(each.passed for each in file.slices)
    )


def _is_tolerated(test: PlannedTest, difference: Difference) -> bool:
    return test.tolerate.issuperset((difference.verdict, *difference.also))


def _touching(differences: Sequence[Difference], lines: LineSet) -> list[Difference]:
    return [each for span in lines.ranges for each in differences_at(differences, *span)]
