"""Brings a lock up to date with its campaign."""

from collections.abc import Iterator
from dataclasses import dataclass

from pgregress.model.lines import LineSet
from pgregress.model.plan import Mode
from pgregress.suite.campaign import Entry, LineRef, slice_owner
from pgregress.suite.fingerprints import Fingerprints
from pgregress.suite.loader import Suite
from pgregress.suite.lock import WHOLE_FILE, Lock, Pin, Range
from pgregress.suite.ranges import shape_faults, statements_for
from pgregress.suite.sources import TestSource, Units
from pgregress.suite.upstream import file_digests, pinned_paths


def refreshed(suite: Suite) -> Lock:
    """Adds what the lock lacks, and drops what the campaign no longer has.

    A pin that is there stays, even a stale one: only `rebase` may say that an edit is harmless.
    A range that holds no whole statements gets none.
    """
    old, lock = suite.lock, Lock()
    if upstream := suite.campaign.upstream:
        lock.tag, lock.files = upstream.tag, old.files
        if old.tag != upstream.tag:
            lock.files = file_digests(suite.directory, pinned_paths(suite.directory))
    for entry in suite.campaign.entries.values():
        owners = [slice_owner(each.id) for each in entry.slices]
        owners += [WHOLE_FILE] if entry.mode is Mode.STRICT else []
        keys = ((entry.name, owner) for owner in owners)
        lock.admissions |= {key: old.admissions[key] for key in keys if key in old.admissions}
        lock.pins |= _pins(suite, entry)
    return lock


def _pins(suite: Suite, entry: Entry) -> dict[Range, Pin]:
    line_refs = {
        Range(entry.name, ref.owner, *each): ref
        for ref in entry.line_refs
        for each in ref.lines.ranges
    }
    pins = {key: suite.lock.pins[key] for key in line_refs if key in suite.lock.pins}
    lacking = [key for key in line_refs if key not in pins]
    if not lacking or not suite.test(entry.name).source.is_file():
        return pins
    script = suite.source(entry.name)
    marks: dict[Units, Fingerprints] = {}
    for key in lacking:
        statements = statements_for(suite.lock, entry, line_refs[key], script)
        if not any(shape_faults(LineSet.of([(key.first, key.last)]), script, statements)):
            if statements not in marks:
                marks[statements] = Fingerprints(script, statements)
            fingerprints = marks[statements].fingerprints(statements.within(key.first, key.last))
            pins[key] = Pin(script.digest(key.first, key.last), fingerprints)
    return pins


@dataclass(frozen=True, slots=True)
class Move:
    ref: LineRef
    lines: LineSet  # where the statements that were found again lie now
    changed: LineSet  # the old ranges that have lost statements
    lost: int  # how many


def moves(entry: Entry, script: TestSource, lock: Lock) -> Iterator[Move]:
    """One for each ref. A range that the lock lacks is the user's own, and stays."""
    marks: dict[Units, Fingerprints] = {}
    for ref in entry.line_refs:
        ranges: list[tuple[int, int]] = []
        changed, lost = [], 0
        for first, last in ref.lines.ranges:
            pin = lock.pins.get(Range(entry.name, ref.owner, first, last))
            if pin is None or script.still_has(first, last, pin.digest):
                ranges.append((first, last))
                continue
            statements = statements_for(lock, entry, ref, script)
            if statements not in marks:
                marks[statements] = Fingerprints(script, statements)
            found = marks[statements].follow(pin.fingerprints)
            lines = statements.lines_of(index for index in found if index is not None)
            if None in found:
                changed.append((first, last))
                lost += found.count(None)
            ranges += _with_margins(lines, last - first, pin, script).ranges
        yield Move(ref, LineSet.of(ranges), LineSet.of(changed), lost)


def _with_margins(lines: LineSet, span: int, pin: Pin, script: TestSource) -> LineSet:
    """A range that moved as a whole keeps the comments and blank lines at its ends."""
    if len(lines.ranges) == 1:
        first, last = lines.ranges[0]
        for start in range(first, max(last - span, 1) - 1, -1):
            if pin.digest.startswith(script.text_digest(start, start + span)):
                return LineSet.of([(start, start + span)])
    return lines
