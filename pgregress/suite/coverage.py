"""How many of a file's statements the gate checks."""

from typing import NamedTuple

from pgregress.model.lines import LineSet
from pgregress.model.plan import Mode
from pgregress.suite.campaign import Entry
from pgregress.suite.lock import WHOLE_FILE
from pgregress.suite.opening import Suite


class Count(NamedTuple):
    statements: int
    admitted: int


def count_statements(suite: Suite, entry: Entry) -> Count:
    expected = suite.lock.admissions.get((entry.name, WHOLE_FILE), "")
    statements = suite.script(entry.name).statements(expected)
    sliced = LineSet.of(each for piece in entry.slices for each in piece.lines.ranges)
    admitted = statements.held_by(sliced) if entry.runs_by_default else set()
    if entry.mode is Mode.STRICT:
        excused = [*(each.lines for each in entry.known), *(each.lines for each in entry.skips)]
        admitted |= set(range(len(statements.all))).difference(*map(statements.held_by, excused))
    return Count(len(statements.all), len(admitted))
