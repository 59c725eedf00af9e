"""This module brings a lock up to date with its campaign, and follows ranges that have moved."""

from collections.abc import Iterator
from functools import cache, partial

from msgspec import Struct

from pgregress.model.lines import LineSet
from pgregress.model.plan import Mode
from pgregress.suite.campaign import Entry, LineRef, slice_owner
from pgregress.suite.fingerprints import Fingerprints
from pgregress.suite.loader import Suite
from pgregress.suite.lock import WHOLE_FILE, Lock, Pin, Range
from pgregress.suite.ranges import shape_faults
from pgregress.suite.sources import TestSource
from pgregress.suite.upstream import file_digests, pinned_paths


def refreshed(suite: Suite) -> Lock:
    """Return the lock with what it lacks added, and what the campaign no longer has dropped.

    A pin that is there stays, even a stale one: only `rebase` may say that an edit is harmless. A
    range that holds no whole statements gets no pin.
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
        if entry.name in old.cases:
            lock.cases[entry.name] = old.cases[entry.name]
    return lock


def _pins(suite: Suite, entry: Entry) -> dict[Range, Pin]:
    keys = [key for ref in entry.line_refs for key in ref.ranges]
    pins = {key: suite.lock.pins[key] for key in keys if key in suite.lock.pins}
    lacking = [key for key in keys if key not in pins]
    if not lacking or not suite.test(entry.name).source.is_file():
        return pins
    source = suite.source(entry.name)
    fingerprints = cache(partial(Fingerprints, source))
    for key in lacking:
        span = key.first, key.last
        statements = source.units(suite.lock.admitted_on(key.test, key.owner))
        if not any(shape_faults(LineSet.of([span]), source, statements)):
            prints = fingerprints(statements).of(statements.within(*span))
            pins[key] = Pin(source.digest(*span), prints)
    return pins


class Move(Struct, frozen=True):
    ref: LineRef
    lines: LineSet  # Where the statements that were found again are now.
    changed: LineSet  # The old ranges that have lost statements.
    lost: int  # How many statements they have lost.


def moves(entry: Entry, source: TestSource, lock: Lock) -> Iterator[Move]:
    """Yield a Move for each LineRef. A range that the lock lacks is the user's own, and stays."""
    fingerprints = cache(partial(Fingerprints, source))
    for ref in entry.line_refs:
        ranges: list[tuple[int, int]] = []
        changed, lost = [], 0
        for key in ref.ranges:
            pin, span = lock.pins.get(key), (key.first, key.last)
            if pin is None or source.still_has(*span, pin.digest):
                ranges.append(span)
                continue
            statements = source.units(lock.admitted_on(ref.test, ref.owner))
            found = fingerprints(statements).find(pin.fingerprints)
            lines = statements.lines_of(index for index in found if index is not None)
            if None in found:
                changed.append(span)
                lost += found.count(None)
            ranges += _with_margins(lines, key.last - key.first, pin, source).ranges
        yield Move(ref, LineSet.of(ranges), LineSet.of(changed), lost)


def _with_margins(lines: LineSet, span: int, pin: Pin, source: TestSource) -> LineSet:
    """Widen a range that moved as a whole to the comments and blank lines it had at its ends."""
    if len(lines.ranges) == 1:
        first, last = lines.ranges[0]
        for start in range(first, max(last - span, 1) - 1, -1):
            if pin.digest.startswith(source.text_digest(start, start + span)):
                return LineSet.of([(start, start + span)])
    return lines
