"""This module checks that line ranges hold whole statements, and the ones that were locked."""

from collections.abc import Iterator
from typing import NamedTuple

from pgregress.model.errors import Problem
from pgregress.model.lines import LineSet
from pgregress.model.plan import Mode
from pgregress.suite.campaign import Entry, LineRef
from pgregress.suite.loader import Suite
from pgregress.suite.lock import WHOLE_FILE
from pgregress.suite.sources import TestSource, Units

RangeFault = tuple[str, str]  # A cause and its fix.

_SHOWN = 8  # The most ranges that a message lists.


def range_problems(suite: Suite, entry: Entry, needs_lock: bool = False) -> Iterator[Problem]:
    """Yield the faults of an entry's ranges. With `needs_lock`, an unlocked range is one too."""
    if not entry.line_refs:
        return
    source = suite.source(entry.name)
    for ref in entry.line_refs:
        for cause, fix in (*_lock_faults(suite, ref, source, needs_lock), *_overlaps(entry, ref)):
            yield suite.campaign.problem(ref.line, f"{ref}: {cause}", fix)


def _lock_faults(
    suite: Suite, ref: LineRef, source: TestSource, needs_lock: bool
) -> Iterator[RangeFault]:
    pins = {(each.first, each.last): suite.lock.pins.get(each) for each in ref.ranges}
    moved = [each for each, pin in pins.items() if pin and not source.still_has(*each, pin.digest)]
    if moved:
        cause = f"{in_words(LineSet.of(moved))} changed after being locked"
        yield cause, "run `pgregress rebase` to follow the statements"
        return
    unlocked = LineSet.of(each for each, pin in pins.items() if not pin)
    # A locked range was sound when it was locked, and a pinned file cannot have changed since.
    if unlocked or (needs_lock and not suite.campaign.upstream):
        statements = source.units(suite.lock.admitted_on(ref.test, ref.owner))
        if faults := list(shape_faults(ref.lines, source, statements)):
            yield from faults
        elif unlocked and needs_lock:
            yield f"the lock lacks {in_words(unlocked)}", "run `pgregress rebase` to write it"


def shape_faults(lines: LineSet, source: TestSource, statements: Units) -> Iterator[RangeFault]:
    """Yield a fault for each range that holds no statement, or only part of one."""
    for first, last in lines.ranges:
        these = in_words(LineSet.of([(first, last)]))
        touched = statements.touching(first, last)
        if last > len(source.lines):
            cause = f"the file ends at line {len(source.lines)}, so it has no {these}"
            yield cause, "end the range at the last line of a statement"
        elif not touched:
            fix = "name lines that run: not comments, an inactive branch, or what follows \\quit"
            yield f"there is no statement on {these}", fix
        elif statements.within(first, last) != touched:
            opening, closing = statements.all[touched[0]], statements.all[touched[-1]]
            cut = opening if opening.line < first else closing
            whole = LineSet.of([(min(first, opening.line), max(last, closing.end_line))])
            cause = f"the range cuts the statement on lines {cut.line}-{cut.end_line}"
            yield cause, f"write {whole} in place of {these}"


def _overlaps(entry: Entry, ref: LineRef) -> Iterator[RangeFault]:
    if ref.owner == "skip":
        return
    for skip in entry.skips:
        if any(skip.lines.overlaps(*each) for each in ref.lines.ranges):
            yield f'it overlaps "skip" on {in_words(skip.lines)}', "take those lines out of one"


def in_words(lines: LineSet) -> str:
    if len(lines.ranges) == 1 and lines.ranges[0][0] == lines.ranges[0][1]:
        return f"line {lines}"
    more = f" and {len(lines.ranges) - _SHOWN} more ranges" if len(lines.ranges) > _SHOWN else ""
    return f"lines {LineSet(lines.ranges[:_SHOWN])}{more}"


class StatementCount(NamedTuple):
    statements: int
    admitted: int


def count_statements(suite: Suite, entry: Entry) -> StatementCount:
    if cases := suite.admitted_cases(entry):  # Only a run can tell how many others there are.
        return StatementCount(len(cases), len(cases))
    statements = suite.source(entry.name).units(suite.lock.admitted_on(entry.name, WHOLE_FILE))
    sliced = LineSet.union(each.lines for each in entry.slices)
    admitted = statements.held_by(sliced) if entry.runs_by_default else set()
    if entry.mode is Mode.STRICT:
        excused = [*(each.lines for each in entry.known), *(each.lines for each in entry.skips)]
        admitted |= set(range(len(statements.all))).difference(*map(statements.held_by, excused))
    return StatementCount(len(statements.all), len(admitted))
