"""This module compares two servers' answers to one generated statement, with no psql between."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec import Struct
from msgspec.structs import replace

from pgregress.judge.diff import unified
from pgregress.judge.features import error_name, is_lacking
from pgregress.judge.internal import internal_signature
from pgregress.judge.order_by import order_by
from pgregress.judge.rows import same_rows
from pgregress.model.report import Difference
from pgregress.model.text import shown
from pgregress.model.transcript import ColumnType, Fault, Row
from pgregress.model.verdicts import Verdict
from pgregress.reference.metadata import type_mismatch
from pgregress.script.output import first_line
from pgregress.script.tokens import tokens

_SHOWN_ROWS = 200
_SHOWN_ERROR_LINES = 5
_SHOWN_BYTES = 2000  # A value or an error is cut to this length.


@dataclass(slots=True)
class Answer:
    rows: Sequence[Row] = ()
    count: bytes | None = None  # This many rows were changed, if the statement writes.
    sqlstate: str | None = None  # It is "" for an error that has no SQLSTATE.
    error: bytes = b""
    fault: Fault | None = None
    table: "Answer | None" = None  # This is the table's content after a write.
    types: Sequence[ColumnType] = field(default=(), compare=False)

    @property
    def succeeded(self) -> bool:
        return self.sqlstate is None and self.fault is None


class Symptom(Struct, frozen=True):
    """A Symptom says how two answers differ, in words that findings are grouped by."""

    verdict: Verdict
    text: str
    names_cause: bool = False  # If False, only the statement's constructs can point to the cause.
    in_table: bool = False  # The answers agree, but a write left the tables different.


OTHER_VALUES = Symptom(Verdict.WRONG_RESULT, "other values")


def symptom_of(
    sql: str, reference: Answer, target: Answer, internal: Sequence[str] = ()
) -> Symptom | None:
    """Return how the answers differ, or None if they agree or the reference gave no answer."""
    if reference.fault:
        return None
    if target.fault is Fault.TIMEOUT:
        return Symptom(Verdict.TIMEOUT, "no answer in time")
    if target.fault and (target.sqlstate is not None or target.error.startswith(b"ERROR:")):
        return Symptom(Verdict.CRASH, f"connection lost after {_cause(target)}", True)
    if target.fault:
        return Symptom(Verdict.CRASH, "connection lost")
    if target.sqlstate != reference.sqlstate:
        return _error_symptom(sql, reference, target, internal)
    if wrong := _wrong_rows(sql, reference.rows, target.rows):
        return wrong
    if target.count != reference.count:
        return Symptom(Verdict.WRONG_RESULT, "wrong count")
    if reference.table and target.table and (left := symptom_of("", reference.table, target.table)):
        return replace(left, text=f"{left.text} in the table", in_table=True)
    return None


def with_types(
    symptom: Symptom | None, reference: Answer, target: Answer, binary: bool
) -> Symptom | None:
    """Return the symptom once the types are compared too. In binary, they explain other bytes."""
    mismatch = type_mismatch(reference.types, target.types)
    if mismatch and binary and symptom == OTHER_VALUES:
        return Symptom(Verdict.WRONG_RESULT, f"other bytes, of {mismatch.name}", True)
    return Symptom(Verdict.TYPE, mismatch.name, True) if mismatch and not symptom else symptom


def nearly_equal(reference: Answer, target: Answer) -> bool:
    """Return whether two floats differ only as much as two maths libraries may."""
    try:
        [(expected,)], [(actual,)] = reference.rows, target.rows
        first, second = float(expected or b""), float(actual or b"")
    except ValueError:
        return False
    return first != second and math.isclose(first, second, rel_tol=1e-14)


def describe(sql: str, symptom: Symptom, reference: Answer, target: Answer) -> Difference:
    """Return the symptom as a Difference. The caller fills in its lines and its group."""
    ordered, failed = _is_ordered(sql), symptom.verdict is Verdict.UNEXPECTED_ERROR
    if not symptom.in_table:
        reference, target = (dataclasses.replace(each, table=None) for each in (reference, target))
    expected, actual = _text(reference, ordered), _text(target, ordered)
    if mismatch := type_mismatch(reference.types, target.types):
        expected += f"{mismatch.what}: {mismatch.expected}\n".encode()
        actual += f"{mismatch.what}: {mismatch.actual}\n".encode()
    return Difference(
        0,
        0,
        symptom.verdict,
        sqlstate=target.sqlstate or None,
        message=first_line(target.error[:500]),
        unsupported=is_lacking(target.sqlstate, shown(target.error[:_SHOWN_BYTES]))
        if failed
        else None,
        sql=sql,
        expected=shown(expected),
        actual=shown(actual),
        diff=shown(unified(expected, actual)),
    )


def _error_symptom(sql: str, reference: Answer, target: Answer, internal: Sequence[str]) -> Symptom:
    if target.sqlstate is None:
        return Symptom(Verdict.MISSING_ERROR, f"no error {reference.sqlstate}")
    harmless = (sql, shown(reference.error))
    if signature := internal_signature(shown(target.error), target.sqlstate, harmless, internal):
        return Symptom(Verdict.INTERNAL, signature, True)
    if reference.sqlstate is None:
        return Symptom(Verdict.UNEXPECTED_ERROR, _cause(target), True)
    given = target.sqlstate or "no SQLSTATE"
    return Symptom(Verdict.OTHER_ERROR, f"{given} in place of {reference.sqlstate}", True)


def _cause(failed: Answer) -> str:
    return error_name(shown(failed.error[:_SHOWN_BYTES])) or "an error with no message"


def _wrong_rows(sql: str, expected: Sequence[Row], actual: Sequence[Row]) -> Symptom | None:
    if len(actual) != len(expected):
        text = "fewer rows" if len(actual) < len(expected) else "more rows"
        return Symptom(Verdict.WRONG_RESULT, text)
    if not same_rows(expected, actual):
        return OTHER_VALUES
    # A generated ORDER BY leaves no ties, so it allows only one order.
    is_misordered = expected != actual and _is_ordered(sql)
    return Symptom(Verdict.WRONG_RESULT, "wrong order") if is_misordered else None


def _is_ordered(sql: str) -> bool:
    """Return whether the query has an outer ORDER BY. No psql variable can hide one here."""
    return order_by(list(tokens(sql.encode())), 0) is not None


def _text(answer: Answer, ordered: bool) -> bytes:
    lines = []
    if answer.sqlstate is not None:
        lines += answer.error[:_SHOWN_BYTES].splitlines()[:_SHOWN_ERROR_LINES]
        lines.append(b"SQLSTATE " + (answer.sqlstate.encode() or b"none"))
    if answer.fault:
        timed_out = answer.fault is Fault.TIMEOUT
        lines.append(b"(no answer in time)" if timed_out else b"(connection lost)")
    if answer.succeeded and (answer.rows or answer.count is None):
        rows = [b" | ".join(map(_cell, row)) for row in answer.rows]
        lines += (rows if ordered else sorted(rows))[:_SHOWN_ROWS]
        lines.append(b"(%d row%s)" % (len(rows), b"" if len(rows) == 1 else b"s"))
    if answer.count is not None:
        lines.append(b"rows changed: " + answer.count)
    if answer.table:
        lines.append(b"the table afterwards:\n" + _text(answer.table, ordered=False).rstrip())
    return b"\n".join(lines) + b"\n"


def _cell(value: bytes | None) -> bytes:
    if value is None:
        return b"NULL"
    hard_to_read = value in (b"", b"NULL") or value != value.strip()
    return b"'%b'" % value[:_SHOWN_BYTES] if hard_to_read else value[:_SHOWN_BYTES]
