"""Decides where each of a campaign's ranges lies after its file has changed."""

from collections.abc import Iterator
from dataclasses import dataclass

from pgregress.model.lines import LineSet
from pgregress.suite.campaign import Claim, Entry
from pgregress.suite.following import Marks
from pgregress.suite.lock import Lock, Pin, Range
from pgregress.suite.ranges import statements_for
from pgregress.suite.scripts import Script, Statements


@dataclass(frozen=True, slots=True)
class Move:
    claim: Claim
    lines: LineSet  # where the statements that were found again lie now
    changed: LineSet  # the old ranges that have lost statements
    lost: int  # how many


def moves(entry: Entry, script: Script, lock: Lock) -> Iterator[Move]:
    """One for each claim. A range that the lock lacks is the user's own, and stays."""
    marks: dict[Statements, Marks] = {}
    for claim in entry.claims:
        ranges: list[tuple[int, int]] = []
        changed, lost = [], 0
        for first, last in claim.lines.ranges:
            pin = lock.pins.get(Range(entry.name, claim.owner, first, last))
            if pin is None or script.still_has(first, last, pin.digest):
                ranges.append((first, last))
                continue
            statements = statements_for(lock, entry, claim, script)
            if statements not in marks:
                marks[statements] = Marks(script, statements)
            found = marks[statements].follow(pin.trail)
            lines = statements.lines_of(index for index in found if index is not None)
            if None in found:
                changed.append((first, last))
                lost += found.count(None)
            ranges += _with_margins(lines, last - first, pin, script).ranges
        yield Move(claim, LineSet.of(ranges), LineSet.of(changed), lost)


def _with_margins(lines: LineSet, span: int, pin: Pin, script: Script) -> LineSet:
    """A range that moved as a whole keeps the comments and blank lines at its ends."""
    if len(lines.ranges) == 1:
        first, last = lines.ranges[0]
        for start in range(first, max(last - span, 1) - 1, -1):
            if pin.digest.startswith(script.text_digest(start, start + span)):
                return LineSet.of([(start, start + span)])
    return lines
