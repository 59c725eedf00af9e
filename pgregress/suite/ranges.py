"""Whether an entry's line ranges hold whole statements, and still those that were locked."""

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from pgregress.model.errors import Problem
from pgregress.model.lines import LineSet
from pgregress.model.plan import Mode
from pgregress.suite.campaign import Entry, LineRef
from pgregress.suite.loader import Suite
from pgregress.suite.lock import WHOLE_FILE, Lock, Range
from pgregress.suite.sources import TestSource, Units

RangeFault = tuple[str, str]  # a cause and its fix


class Lacking(Enum):
    """What to make of a range or pin that the lock lacks."""

    ERROR = auto()
    ALLOWED = auto()


def range_problems(suite: Suite, entry: Entry, lacking: Lacking) -> Iterator[Problem]:
    if not entry.line_refs:
        return
    script = suite.source(entry.name)
    for ref in entry.line_refs:
        faults = [*_lock_faults(suite, entry, ref, script, lacking), *_overlaps(entry, ref)]
        for cause, fix in faults:
            yield suite.campaign.problem(ref.line, f"{describe(entry, ref)}: {cause}", fix)


def describe(entry: Entry, ref: LineRef) -> str:
    kind, _, name = ref.owner.partition(" ")
    what = {"slice": f'slice "{name}"', "needs": f'"needs" of slice "{name}"'}
    return f"{entry.name}, {what.get(kind, kind)}"


def statements_for(lock: Lock, entry: Entry, ref: LineRef, script: TestSource) -> Units:
    return script.units(lock.admissions.get((entry.name, ref.owner), ""))


def _lock_faults(
    suite: Suite, entry: Entry, ref: LineRef, script: TestSource, lacking: Lacking
) -> Iterator[RangeFault]:
    pins = {
        each: suite.lock.pins.get(Range(entry.name, ref.owner, *each)) for each in ref.lines.ranges
    }
    moved = [each for each, pin in pins.items() if pin and not script.still_has(*each, pin.digest)]
    if moved:
        cause = f"{in_words(LineSet.of(moved))} changed after being locked"
        yield cause, "run `pgregress rebase` to follow the statements"
        return
    unlocked = LineSet.of(each for each, pin in pins.items() if not pin)
    # A locked range was sound when it was locked, and a pinned file cannot have changed since.
    if unlocked or (lacking is Lacking.ERROR and not suite.campaign.upstream):
        statements = statements_for(suite.lock, entry, ref, script)
        if faults := list(shape_faults(ref.lines, script, statements)):
            yield from faults
        elif unlocked and lacking is Lacking.ERROR:
            yield f"the lock lacks {in_words(unlocked)}", "run `pgregress rebase` to write it"


def shape_faults(lines: LineSet, script: TestSource, statements: Units) -> Iterator[RangeFault]:
    for first, last in lines.ranges:
        these = in_words(LineSet.of([(first, last)]))
        touched = statements.touching(first, last)
        if last > len(script.lines):
            cause = f"the file ends at line {len(script.lines)}, so it has no {these}"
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


def in_words(lines: LineSet, most: int = 8) -> str:
    if len(lines.ranges) == 1 and lines.ranges[0][0] == lines.ranges[0][1]:
        return f"line {lines}"
    more = f" and {len(lines.ranges) - most} more ranges" if len(lines.ranges) > most else ""
    return f"lines {LineSet(lines.ranges[:most])}{more}"


class Count(NamedTuple):
    statements: int
    admitted: int


def count_statements(suite: Suite, entry: Entry) -> Count:
    expected = suite.lock.admissions.get((entry.name, WHOLE_FILE), "")
    statements = suite.source(entry.name).units(expected)
    sliced = LineSet.union(piece.lines for piece in entry.slices)
    admitted = statements.held_by(sliced) if entry.runs_by_default else set()
    if entry.mode is Mode.STRICT:
        excused = [*(each.lines for each in entry.known), *(each.lines for each in entry.skips)]
        admitted |= set(range(len(statements.all))).difference(*map(statements.held_by, excused))
    return Count(len(statements.all), len(admitted))
