"""This module compares what a driver sees and psql does not print: column types and row counts."""

import re
from bisect import insort
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from pgregress.judge.diff import unified
from pgregress.model.report import Difference, FileReport, Status
from pgregress.model.text import shown
from pgregress.model.transcript import FIRST_USER_OID, ColumnType, Step
from pgregress.model.verdicts import RANK, TOLERABLE, Verdict
from pgregress.script.references import is_catalog, relations

_COUNT = re.compile(rb" (\d+)\Z").search
_WRITES = (b"INSERT", b"UPDATE", b"DELETE", b"MERGE", b"COPY")


class Mismatch(NamedTuple):
    verdict: Verdict
    what: str
    expected: str
    actual: str

    @property
    def name(self) -> str:
        return f"{self.actual} in place of {self.expected}"


def type_mismatch(expected: Sequence[ColumnType], actual: Sequence[ColumnType]) -> Mismatch | None:
    """Return the first column whose type or type modifier differs."""
    for number, (one, other) in enumerate(zip(expected, actual, strict=False), 1):
        if one != other and (names := (_type_name(one), _type_name(other)))[0] != names[1]:
            return Mismatch(Verdict.TYPE, f"the type of column {number}", *names)
    return None


def miscounts(tag: bytes, rows: int) -> bool:
    """Return whether a command tag gives another number of rows than came with it."""
    count = _COUNT(tag)
    return count is not None and int(count[1]) != rows


def add_mismatches(file: FileReport, script: bytes, steps: Sequence[tuple[Step, Step]]) -> None:
    """Add to `file` the types and counts that differ between the reference's and target's steps."""
    lines = script.split(b"\n")
    for expected, actual in steps:
        if (expected.sqlstate is None) != (actual.sqlstate is None):
            continue
        sql = b"\n".join(lines[expected.line - 1 : expected.end_line])
        if not (mismatch := metadata_mismatch(expected, actual, sql)):
            continue
        old, new = (f"{mismatch.what}: {each}\n" for each in mismatch[2:])
        diff = shown(unified(old.encode(), new.encode()))
        group = mismatch.name if mismatch.verdict is Verdict.TYPE else ""
        found = Difference(expected.line, expected.end_line, mismatch.verdict, group=group)
        found.message = f"{mismatch.what} is {mismatch.name}"
        if not (earlier := file.differences_at(found.line, found.end_line)):
            found = replace(found, sql=shown(sql), expected=old, actual=new, diff=diff)
            insort(file.differences, found, key=lambda each: each.line)
            file.matched, file.status = file.matched - 1, Status.DIFFERS
            continue
        difference = earlier[0]
        difference.message = difference.message or found.message
        if difference.verdict in TOLERABLE:
            verdicts = {found.verdict, difference.verdict, *difference.also}
            difference.verdict, *difference.also = sorted(verdicts, key=RANK.__getitem__)
            difference.group = group


def metadata_mismatch(expected: Step, actual: Step, sql: bytes = b"") -> Mismatch | None:
    return _count_mismatch(sql, expected, actual) or _any_type(expected, actual)


def _any_type(expected: Step, actual: Step) -> Mismatch | None:
    pairs = zip(expected.results, actual.results, strict=False)
    return next(filter(None, (type_mismatch(one.types, other.types) for one, other in pairs)), None)


def _count_mismatch(sql: bytes, expected: Step, actual: Step) -> Mismatch | None:
    """Return a tag with another count. Only the tag of a write must have one."""
    results = zip(expected.results, actual.results, strict=False)
    wrong = [(a.tag, b.tag) for a, b in results if miscounts(b.tag, b.row_count) and a.tag != b.tag]
    # An engine may answer several statements with fewer tags, and then only the last is sure.
    count = len(expected.tags) if len(expected.tags) == len(actual.tags) else 1
    for one, other in zip(expected.tags[-count:], actual.tags[-count:], strict=False):
        wanted, given = _COUNT(one), _COUNT(other)
        if wanted and (given[1] != wanted[1] if given else one.startswith(_WRITES)):
            # A copy of a catalog has as many rows as the tests beside it happen to have made.
            copies_catalog = one.startswith(b"SELECT") and any(map(is_catalog, relations(sql)))
            wrong += [] if copies_catalog else [(one, other)]
    return (
        Mismatch(Verdict.WRONG_RESULT, "the command tag", *map(shown, wrong[0])) if wrong else None
    )


def _type_name(column: ColumnType) -> str:
    """Return the type as SQL spells it. Each server has its own OIDs for users' types."""
    from psycopg.postgres import types  # A private server starts before psycopg is imported.

    oid, modifier = column
    if known := types.get(oid):
        name = known.get_type_display(oid, modifier)
        return name if modifier < 0 or "(" in name else f"{name} with modifier {modifier}"
    return f"type {oid}" if oid < FIRST_USER_OID else "a user-defined type"
