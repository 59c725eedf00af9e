"""This module names the ways in which a statement's output differs.

Verdicts from `header` on can be tolerated, so each is given only where the text proves that nothing
worse is hiding behind it. Whatever is not understood is a wrong result.
"""

import re
from collections.abc import Sequence
from itertools import dropwhile
from typing import NamedTuple

from pgregress.judge.queries import Definitions, Query, queries_of
from pgregress.judge.rows import compare_grids, compare_tables
from pgregress.model.transcript import PrintedResult
from pgregress.model.verdicts import RANK, TOLERABLE, Verdict
from pgregress.script.output import Grid, Message, Part, Text, message_lines, parse_output
from pgregress.script.tables import TextTable, read_copy, read_table

_LINE_END_SPACES = re.compile(rb"(?<! ) ++$", re.MULTILINE)


_ABOUT_MESSAGES = {Verdict.NOTICE, Verdict.ERROR_DETAIL, Verdict.POSITION}


class Observed(NamedTuple):
    """Observed is what the client knows of a statement's output, beyond its text."""

    results: Sequence[PrintedResult] = ()
    imitates_messages: bool = False  # Text that is no message may read like one.


def classify(
    sql: bytes,
    expected: bytes,
    actual: bytes,
    observed: Observed,
    definitions: Definitions | None = None,
) -> list[Verdict]:
    """Return the ways in which two outputs differ, worst first. Neither holds the echoed SQL."""
    if expected == actual:
        return []
    tidy = trimmed(expected), trimmed(actual)
    if tidy[0] == tidy[1]:
        return [Verdict.WHITESPACE]
    queries, results = queries_of(sql, definitions), observed.results
    ways = _compare(queries, expected, actual, results)
    if not ways <= TOLERABLE and (lesser := _compare(queries, *tidy, results)) <= TOLERABLE:
        ways = lesser | {Verdict.WHITESPACE}
    if ways & _ABOUT_MESSAGES and _messages_in_doubt(queries, expected, actual, observed):
        return [Verdict.WRONG_RESULT]
    return sorted(ways, key=RANK.__getitem__)


def _messages_in_doubt(
    queries: list[Query], expected: bytes, actual: bytes, observed: Observed
) -> bool:
    """Return whether a line that reads like a message could be a row, or the text of an `\\echo`.

    The expected side is only text. If the statement can print any text, then a "message" that only
    that side has may have been such text. psql's `psql:FILE:LINE:` prefix is taken as proof.
    """
    if observed.imitates_messages:
        return True
    if any(each.prints_bare_text for each in queries) or any(r.bare for r in observed.results):
        ours, theirs = (
            [line for line in message_lines(text) if not line.startswith(b"psql:")]
            for text in (expected, actual)
        )
        return len(ours) > len(theirs) or not _after_text(expected) <= _after_text(actual)
    return False


def _after_text(output: bytes) -> set[bytes]:
    """Return the message lines that follow a line of other text, and so may be more of it."""
    parts = dropwhile(lambda part: not isinstance(part, Text), parse_output(output))
    lines = (line for part in parts if isinstance(part, Message) for line in part.lines)
    return {line for line in lines if not line.startswith(b"psql:")}


def trimmed(text: bytes) -> bytes:
    """Return `text` as an editor that trims line ends would save it."""
    return _LINE_END_SPACES.sub(b"", text)


def _compare(
    queries: list[Query], expected: bytes, actual: bytes, printed: Sequence[PrintedResult]
) -> set[Verdict]:
    ours, theirs = parse_output(expected), parse_output(actual)
    our_errors, their_errors = _errors(ours), _errors(theirs)
    if len(our_errors) != len(their_errors):
        more = len(their_errors) > len(our_errors)
        return {Verdict.UNEXPECTED_ERROR if more else Verdict.MISSING_ERROR}

    ways = set()
    for our, their in zip(our_errors, their_errors, strict=True):
        ways |= _compare_errors(our, their)
    if Verdict.OTHER_ERROR in ways:
        return {Verdict.OTHER_ERROR}
    if _notices(ours) != _notices(theirs):
        ways.add(Verdict.NOTICE)
    ways |= _compare_results(queries, _results(queries, ours), _results(queries, theirs), printed)
    if Verdict.WRONG_RESULT in ways:
        return {Verdict.WRONG_RESULT}
    if not ways and _without_notices(ours) == _without_notices(theirs) and ours != theirs:
        return {Verdict.NOTICE}  # the same notices, at another moment
    return ways or {Verdict.WRONG_RESULT}


def _errors(parts: list[Part]) -> list[Message]:
    return [part for part in parts if isinstance(part, Message) and part.is_error]


def _notices(parts: list[Part]) -> list[Message]:
    return [part for part in parts if isinstance(part, Message) and not part.is_error]


def _without_notices(parts: list[Part]) -> list[Part]:
    return [part for part in parts if not isinstance(part, Message) or part.is_error]


def _compare_errors(ours: Message, theirs: Message) -> set[Verdict]:
    verdicts = (Verdict.OTHER_ERROR, Verdict.POSITION, Verdict.ERROR_DETAIL)
    sections = zip(verdicts, ours.sections(), theirs.sections(), strict=True)
    return {verdict for verdict, our, their in sections if our != their}


def _results(queries: list[Query], parts: list[Part]) -> list[Part]:
    """Return the parts that are rows, or could be. An error stays as a mark of its place."""
    # A query's messages come before its one result, but for COPY's, which come between its rows.
    is_plain = len(queries) == 1 and queries[0].keyword not in (b"", b"copy")
    has_outcome = any(isinstance(p, Grid) and p.footer for p in parts) or bool(_errors(parts))
    may_hide_rows = bool(queries) and not (is_plain and has_outcome)
    results: list[Part] = []
    for part in parts:
        last = results[-1] if results else None
        if isinstance(part, Grid):
            if isinstance(last, Text):  # a title, which is centred
                last.lines[-1] = last.lines[-1].lstrip(b" ")
            results.append(part)
        elif isinstance(part, Text) or (is_plain and last and not has_outcome):
            _add_text(results, part.lines)
        else:
            results += [Message(part.severity, [])] if part.is_error else []
            _add_text(results, part.tail() if may_hide_rows else [])
    return results


def _add_text(results: list[Part], lines: list[bytes]) -> None:
    if results and isinstance(results[-1], Text):
        results[-1].lines += lines
    elif lines:
        results.append(Text(list(lines)))


def _compare_results(
    queries: list[Query], ours: list[Part], theirs: list[Part], printed: Sequence[PrintedResult]
) -> set[Verdict]:
    row_count = printed[-1].row_count if printed else None
    # With fewer lines than rows, the rest looked like messages.
    if len(ours) != len(theirs) or sum(len(part.lines) for part in theirs) < (row_count or 0):
        return {Verdict.WRONG_RESULT}
    grids = [index for index, part in enumerate(theirs) if isinstance(part, Grid)]
    tags = dict(zip(grids, printed, strict=True)) if len(grids) == len(printed) else {}
    ways = set()
    pairs = zip(ours, theirs, _origins(queries, ours), strict=True)
    for index, (our, their, query) in enumerate(pairs):
        is_plan = query.keyword == b"explain" or (index in tags and tags[index].tag == b"EXPLAIN")
        if our == their:
            continue
        if isinstance(our, Grid) and isinstance(their, Grid):
            is_plan &= query.keyword == b"explain" or our.names == their.names
            ways |= {Verdict.PLAN} if is_plan else compare_grids(our, their, query.sort_keys)
        elif not (isinstance(our, Text) and isinstance(their, Text) and query.keyword):
            ways.add(Verdict.WRONG_RESULT)
        elif is_plan:
            ways.add(Verdict.PLAN)
        else:
            tables = _table(our, query, row_count), _table(their, query, row_count)
            ways |= compare_tables(*tables, query.sort_keys)
    return ways


def _table(text: Text, query: Query, row_count: int | None) -> TextTable | None:
    if query.keyword == b"copy":
        return read_copy(text.lines, query.names, query.sql or b"")
    return read_table(text.lines, query.names, row_count)


def _origins(queries: list[Query], results: list[Part]) -> list[Query]:
    """Return the query that printed each result, as far as that is sure."""
    if len(queries) == 1 and (len(results) == 1 or queries[0].keyword == b"explain"):
        return queries * len(results)
    grids = sum(isinstance(result, Grid) for result in results)
    is_sure = len(queries) == grids and all(q.keyword not in (b"", b"copy") for q in queries)
    in_turn = iter(queries if is_sure else ())
    return [next(in_turn, Query()) if isinstance(each, Grid) else Query() for each in results]
