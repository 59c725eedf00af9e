"""Decides what a file's differences mean for the run: which are excused, and which fail it."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from pgregress.model.lines import LineSet
from pgregress.model.plan import PlannedTest, Slice
from pgregress.model.report import Difference, Excuse, FileReport, SliceResult, Status
from pgregress.model.verdicts import Verdict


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
    if not test.gates or file.status in (Status.NEW, Status.NOT_RUN):
        return
    places = _Places(file.differences)
    file.failures += [
        f"lines {known.lines} are listed as a known {known.verdict}, but now match: "
        f"drop the entry with `pgregress admit {test.name}`"
        for known in test.known
        if not places.touching(known.lines)
    ]


def judge_slices(
    test: PlannedTest,
    slices: Sequence[Slice],
    differences: Sequence[Difference],
    statements: Sequence[tuple[int, int, bool]],
) -> list[SliceResult]:
    """`statements` has each one's first line, last line, and whether it ran."""
    places = _Places(differences)
    firsts = [first for first, _, _ in statements]
    results = []
    for each in slices:
        held = [
            ran
            for low, high in each.lines.ranges
            for _, last, ran in statements[bisect_left(firsts, low) : bisect_right(firsts, high)]
            if last <= high
        ]
        failing = [d for d in places.touching(each.lines) if not _is_tolerated(test, d)]
        for difference in failing:
            difference.gates, difference.excuse = True, None
        passed = bool(held) and all(held) and not failing
        results.append(SliceResult(each.id, passed, str(each.lines), len(held)))
    return results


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


class _Places:
    """Finds differences by line. They are in order, and share at most an end."""

    def __init__(self, differences: Sequence[Difference]) -> None:
        self._differences = differences
        self._firsts = [each.line for each in differences]
        self._lasts = [each.end_line for each in differences]

    def touching(self, lines: LineSet) -> list[Difference]:
        return [
            each
            for low, high in lines.ranges
            for each in self._differences[
                bisect_left(self._lasts, low) : bisect_right(self._firsts, high)
            ]
        ]
