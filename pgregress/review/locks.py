"""Brings a lock up to date with its campaign."""

from pgregress.model.lines import LineSet
from pgregress.model.plan import Mode
from pgregress.suite.campaign import Entry, slice_owner
from pgregress.suite.following import Marks
from pgregress.suite.lock import WHOLE_FILE, Lock, Pin, Range
from pgregress.suite.opening import Suite
from pgregress.suite.ranges import shape_faults, statements_for
from pgregress.suite.scripts import Statements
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
        owners += [WHOLE_FILE] * (entry.mode is Mode.STRICT)
        keys = ((entry.name, owner) for owner in owners)
        lock.admissions |= {key: old.admissions[key] for key in keys if key in old.admissions}
        lock.pins |= _pins(suite, entry)
    return lock


def _pins(suite: Suite, entry: Entry) -> dict[Range, Pin]:
    claims = {
        Range(entry.name, claim.owner, *each): claim
        for claim in entry.claims
        for each in claim.lines.ranges
    }
    pins = {key: suite.lock.pins[key] for key in claims if key in suite.lock.pins}
    lacking = [key for key in claims if key not in pins]
    if not lacking or not suite.sql_file(entry.name).is_file():
        return pins
    script = suite.script(entry.name)
    marks: dict[Statements, Marks] = {}
    for key in lacking:
        statements = statements_for(suite.lock, entry, claims[key], script)
        if not any(shape_faults(LineSet.of([(key.first, key.last)]), script, statements)):
            if statements not in marks:
                marks[statements] = Marks(script, statements)
            trail = marks[statements].trail(statements.within(key.first, key.last))
            pins[key] = Pin(script.digest(key.first, key.last), trail)
    return pins
