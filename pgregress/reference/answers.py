"""Compares two servers' answers to one generated statement, as the protocol gave them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from pgregress.judge.diff import unified
from pgregress.judge.features import feature_group
from pgregress.judge.internal import internal_signature
from pgregress.judge.order_by import order_by
from pgregress.judge.rows import same_rows
from pgregress.model.report import Difference
from pgregress.model.text import shown
from pgregress.model.transcript import Fault, Row
from pgregress.model.verdicts import Verdict
from pgregress.script.output import first_line
from pgregress.script.tokens import tokens

OTHER_VALUES = "other values"
_IN_TABLE = " in the table"
_SHOWN_ROWS = 200
_SHOWN_ERROR_LINES = 5
_SHOWN_BYTES = 2000  # of a value or an error


@dataclass(slots=True)
class Answer:
    rows: Sequence[Row] = ()
    count: bytes | None = None  # of the rows that a write changed
    sqlstate: str | None = None  # "" for an error that has none
    error: bytes = b""
    fault: Fault | None = None
    table: "Answer | None" = None  # what a write left behind

    @property
    def succeeded(self) -> bool:
        return self.sqlstate is None and self.fault is None


@dataclass(frozen=True, slots=True)
class Symptom:
    verdict: Verdict
    text: str
    names_cause: bool = False  # else only the statement can tell what went wrong


def symptom_of(
    sql: str, reference: Answer, target: Answer, internal: Sequence[str] = ()
) -> Symptom | None:
    """None if they agree. The reference has answered, with rows or an error."""
    if target.fault is Fault.TIMEOUT:
        return Symptom(Verdict.TIMEOUT, "no answer in time")
    if target.fault and (target.sqlstate is not None or target.error.startswith(b"ERROR:")):
        return Symptom(Verdict.CRASH, f"connection lost after {_cause(target)}", True)
    if target.fault:
        return Symptom(Verdict.CRASH, "connection lost")
    if target.sqlstate != reference.sqlstate:
        return _error_symptom(sql, reference, target, internal)
    if wrong := _wrong_rows(sql, reference.rows, target.rows):
        return Symptom(Verdict.WRONG_RESULT, wrong)
    if target.count != reference.count:
        return Symptom(Verdict.WRONG_RESULT, "wrong count")
    if reference.table and target.table and (left := symptom_of("", reference.table, target.table)):
        return Symptom(left.verdict, left.text + _IN_TABLE, left.names_cause)
    return None


def nearly_equal(reference: Answer, target: Answer) -> bool:
    """Whether two floats differ only as much as two maths libraries may."""
    try:
        [(ours,)], [(theirs,)] = reference.rows, target.rows
        first, second = float(ours or b""), float(theirs or b"")
    except ValueError:
        return False
    return first != second and math.isclose(first, second, rel_tol=1e-14)


def describe(sql: str, symptom: Symptom, reference: Answer, target: Answer) -> Difference:
    """Its place and its group are left to the caller."""
    ordered = _is_ordered(sql)
    if not symptom.text.endswith(_IN_TABLE):
        reference, target = replace(reference, table=None), replace(target, table=None)
    expected, actual = _text(reference, ordered), _text(target, ordered)
    return Difference(
        0,
        0,
        symptom.verdict,
        sqlstate=target.sqlstate or None,
        message=first_line(target.error[:500]),
        sql=sql,
        expected=shown(expected),
        actual=shown(actual),
        diff=shown(unified(expected, actual)),
    )


def _error_symptom(sql: str, reference: Answer, target: Answer, internal: Sequence[str]) -> Symptom:
    if target.sqlstate is None:
        return Symptom(Verdict.MISSING_ERROR, f"no error {reference.sqlstate}")
    innocent = (sql, shown(reference.error))
    if signature := internal_signature(shown(target.error), target.sqlstate, innocent, internal):
        return Symptom(Verdict.INTERNAL, signature, True)
    if reference.sqlstate is None:
        return Symptom(Verdict.UNEXPECTED_ERROR, _cause(target), True)
    given = target.sqlstate or "no SQLSTATE"
    return Symptom(Verdict.OTHER_ERROR, f"{given} in place of {reference.sqlstate}", True)


def _cause(failed: Answer) -> str:
    message, text = first_line(failed.error[:500]), shown(failed.error[:_SHOWN_BYTES])
    group = feature_group(Difference(0, 0, Verdict.UNEXPECTED_ERROR, message=message, actual=text))
    return group.strip() or "an error with no message"


def _wrong_rows(sql: str, ours: Sequence[Row], theirs: Sequence[Row]) -> str:
    if ours == theirs:
        return ""
    if len(ours) != len(theirs):
        return "fewer rows" if len(theirs) < len(ours) else "more rows"
    if not same_rows(ours, theirs):
        return OTHER_VALUES
    # A generated ORDER BY leaves no ties.
    return "wrong order" if _is_ordered(sql) else ""


def _is_ordered(sql: str) -> bool:
    """Unlike in a script, nothing here can be a psql variable that hides an ORDER BY."""
    return order_by(list(tokens(sql.encode())), 0) is not None


def _text(answer: Answer, ordered: bool) -> bytes:
    lines = []
    if answer.sqlstate is not None:
        state = answer.sqlstate.encode() or b"none"
        lines += [
            *answer.error[:_SHOWN_BYTES].splitlines()[:_SHOWN_ERROR_LINES],
            b"SQLSTATE " + state,
        ]
    if answer.fault:
        lines.append(
            b"(no answer in time)" if answer.fault is Fault.TIMEOUT else b"(connection lost)"
        )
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
