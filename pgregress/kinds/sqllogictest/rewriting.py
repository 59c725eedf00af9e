"""This module writes a record anew so that it expects the answer that it got, in its own style."""

import re
from typing import NamedTuple

from pgregress.judge.masks import Masker
from pgregress.kinds.sqllogictest import values
from pgregress.kinds.sqllogictest.checking import row_count, tidy, wordings
from pgregress.kinds.sqllogictest.records import Action, Record, SortMode
from pgregress.kinds.sqllogictest.values import Table
from pgregress.model.text import shown
from pgregress.model.transcript import PrintedResult, Step

_RETRY = re.compile(rb"\s+retry\s+[0-9]+\s+backoff\s+\S+")
_SPECIAL = re.compile(r"[\\.+*?()|\[\]{}^$#]")
_THREE_DECIMALS = re.compile(rb"(?<!\S)-?[0-9]+\.[0-9]{3}(?!\S)")
_INTEGER = re.compile(rb"-?[0-9]+|NULL")


class Draft(NamedTuple):
    header: bytes
    results: list[bytes] | None = None
    is_text: bool = False  # Its results end at two blank lines, and not at one.


def redraft(record: Record, step: Step, masker: Masker, like_sqlite: bool) -> Draft:
    """Return the record's new parts. `like_sqlite` decides where the record shows no style."""
    retry = found[0] if record.attempts > 1 and (found := _RETRY.search(record.header)) else b""
    if step.sqlstate is not None:
        return _failing(record, step, retry, masker)
    result = step.results[0]
    if record.action is Action.SYSTEM:
        return Draft(record.header, _text_lines(shown(result.values[0][0] or b""), masker), True)
    if record.action is Action.STATEMENT:
        outcome = b"ok" if record.count is None else b"count %d" % row_count(result)
        return Draft(b"statement %b%b" % (outcome, retry))
    table = values.as_sent(masker.rows(result.names, result.values) if masker else result.values)
    header, types = record.header, record.types
    if record.error or (types and len(types) != len(result.names)):
        types = _letters(table, len(result.names))
        rest = retry if record.error else header[len(b"query") :].lstrip()[len(record.types) :]
        header = (b"query %b%b" % (types, rest)).rstrip()
    return Draft(header, _rows(record, result, table, types, like_sqlite))


def record_text(record: Record, draft: Draft, text: bytes) -> bytes:
    """Return what takes the record's place in `text`. Its SQL and its line ends are kept."""
    header, newline, sql = text[record.start : record.sql_end].partition(b"\n")
    newline = b"\r\n" if header.endswith(b"\r") else b"\n"
    lines = [] if draft.results is None else [b"----", *draft.results]
    if draft.is_text and not re.match(
        rb"(?:[ \t\r]*(?:\n|\Z)){2}", text[record.end : record.end + 99]
    ):
        lines.append(b"")
    sql += b"" if sql.endswith(b"\n") else newline
    new = draft.header + newline + sql + b"".join(line + newline for line in lines)
    return new if text.endswith(b"\n", 0, record.end) else new.removesuffix(newline)


def _failing(record: Record, step: Step, retry: bytes, masker: Masker) -> Draft:
    opening, (whole, _, message) = b"%b error" % record.action.encode(), wordings(step.error)
    if record.error and record.error.sqlstate and step.sqlstate:
        return Draft(b"%b (%b)%b" % (opening, step.sqlstate.encode(), retry))
    if retry or (record.error and record.error.text is not None):
        is_whole = not (record.error and record.error.text) or "db error" in record.error.text
        return Draft(opening + retry, _text_lines(whole if is_whole else message, masker), True)
    pattern = _SPECIAL.sub(r"\\\g<0>", message.partition("\n")[0].strip())
    return Draft(b"%b %b" % (opening, re.sub(r"\s\s+|[^\S ]", r"\\s+", pattern).encode()))


def _text_lines(text: str, masker: Masker) -> list[bytes]:
    return masker.replace(tidy(text).encode()).split(b"\n") if text.strip() else []


def _letters(table: Table, columns: int) -> bytes:
    numeric = (all(_INTEGER.fullmatch(row[at]) for row in table) for at in range(columns))
    return b"".join(b"I" if table and is_numeric else b"T" for is_numeric in numeric)


def _rows(
    record: Record, result: PrintedResult, table: Table, types: bytes, like_sqlite: bool
) -> list[bytes]:
    old = [] if record.error else record.results or []
    controls = record.controls
    columns = len(result.names)
    comments = [line for line in old if values.is_comment(line)]
    old = [line for line in old if not values.is_comment(line)]
    was_hashed, threshold = values.is_hash(old), controls.hash_threshold
    by_row = controls.row_to_a_line
    if (
        by_row is None
        and old
        and columns > 1
        and not was_hashed
        and controls.sort is not SortMode.VALUES
    ):
        by_row = all(len(line.split()) > 1 for line in old)
        like_sqlite = not by_row
    if like_sqlite or was_hashed or (b"R" in types and any(map(_THREE_DECIMALS.search, old))):
        table = values.as_typed(table, types)
    table = values.in_order(table, controls.sort)
    if table and (
        was_hashed if threshold is None else 0 < threshold < len(result.values) * columns
    ):
        return [values.hash_line(table), *comments]
    if not (not like_sqlite if by_row is None else by_row):
        table = [(value,) for row in table for value in row]
    lines = [values.line_of(row) for row in table]
    for index, (line, row) in enumerate(zip(old, table, strict=False)):
        if values.fits(line, row):  # It keeps its own spacing, and any <slt:ignore>.
            lines[index] = line
    return lines + [each for each in comments if each not in lines]
