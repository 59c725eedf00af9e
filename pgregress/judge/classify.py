"""Names the ways in which a statement's output differs.

Verdicts from `header` on can be tolerated, so each is given only where the text proves that
nothing worse is hiding behind it. Whatever is not understood is a wrong result.
"""

import re
from collections.abc import Callable
from functools import cached_property

from pgregress.judge.grids import compare_grids
from pgregress.judge.ordering import outer_order
from pgregress.model.verdicts import RANK, TOLERABLE, Verdict
from pgregress.script.output import ROW_COUNT, Grid, Message, Part, Text, parse_output
from pgregress.script.tokens import Token, statements

_LINE_END_SPACES = re.compile(rb"(?<! ) +$", re.MULTILINE)
_QUERIES = frozenset(
    {
        b"select",
        b"with",
        b"values",
        b"table",
        b"",
        b"copy",
        b"insert",
        b"update",
        b"delete",
        b"merge",
    }
)
_NO_ROWS = frozenset(
    {b"create", b"alter", b"drop", b"do", b"truncate", b"vacuum", b"analyze", b"grant", b"revoke"}
    | {b"reindex", b"cluster", b"refresh", b"set", b"commit", b"rollback", b"begin", b"import"}
)

# Given PREPARE or DECLARE and a name: the statement that last made it, if it can be found.
Definitions = Callable[[bytes, bytes], bytes | None]


def classify(
    sql: bytes, expected: bytes, actual: bytes, definitions: Definitions | None = None
) -> list[Verdict]:
    """Worst first; empty if the outputs, which hold no echo, are equal."""
    if expected == actual:
        return []
    tidy = trimmed(expected), trimmed(actual)
    if tidy[0] == tidy[1]:
        return [Verdict.WHITESPACE]
    source = _Source(sql, definitions)
    ways = _compare(source, expected, actual)
    if not ways <= TOLERABLE and (lesser := _compare(source, *tidy)) <= TOLERABLE:
        ways = lesser | {Verdict.WHITESPACE}
    return sorted(ways, key=RANK.__getitem__)


def trimmed(text: bytes) -> bytes:
    """`text` as an editor that trims line ends would save it."""
    return _LINE_END_SPACES.sub(b"", text)


class _Source:
    """What the SQL says about its output."""

    def __init__(self, sql: bytes, definitions: Definitions | None) -> None:
        self._sql = sql
        self._definitions = definitions

    @cached_property
    def _statements(self) -> list[list[Token]]:
        return list(statements(self._sql))

    @cached_property
    def keyword(self) -> bytes | None:
        """The first word, empty for a parenthesis; None unless it is one SQL statement."""
        if len(self._statements) != 1:
            return None
        first = self._statements[0][0]
        return first.word if first.word or first.text == b"(" else None

    def sort_keys(self, names: list[bytes]) -> list[int | None]:
        query: bytes | None = self._sql
        if self.keyword in (b"execute", b"fetch") and self._definitions:
            prepared = self.keyword == b"execute"
            name = self._statements[0][1 if prepared and len(self._statements[0]) > 1 else -1]
            query = self._definitions(b"prepare" if prepared else b"declare", name.text)
        elif self.keyword not in _QUERIES or b"\\gexec" in self._sql:
            # Several queries on a line are unordered only if none of them could be ordered.
            plain = all(each[0].word in _QUERIES - {b""} | _NO_ROWS for each in self._statements)
            return [] if plain and not re.search(rb"(?i)\border\b|\\gexec", self._sql) else [None]
        return [None] if query is None else outer_order(query, names) or []

    def prints_a_row_to_a_line(self) -> bool:
        words = {token.word for token in self._statements[0]} if self.keyword == b"copy" else None
        return words is not None and not words & {b"csv", b"header", b"binary", b"format"}


def _compare(source: _Source, expected: bytes, actual: bytes) -> set[Verdict]:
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
    our_results, their_results = _results(source, ours), _results(source, theirs)
    if len(our_results) != len(their_results):
        return {Verdict.WRONG_RESULT}
    for our_result, their_result in zip(our_results, their_results, strict=True):
        ways |= _compare_results(source, our_result, their_result)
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


def _results(source: _Source, parts: list[Part]) -> list[Part]:
    """Everything that is, or could be, rows. An error stays as a bare mark, to hold its place."""
    # One statement gives one result, so beside its table or error all else is the messages' own.
    accounted_for = source.keyword in _NO_ROWS or (
        source.keyword is not None
        and any(isinstance(p, Grid) or (isinstance(p, Message) and p.is_error) for p in parts)
    )
    results: list[Part] = []
    for part in parts:
        if not isinstance(part, Message):
            results.append(part)
            continue
        if part.is_error:
            results.append(Message(part.severity, []))
        if not accounted_for and (tail := part.tail()):
            results.append(Text(tail))
    return results


def _compare_results(source: _Source, ours: Part, theirs: Part) -> set[Verdict]:
    if ours == theirs:
        return set()
    if type(ours) is type(theirs) and (
        source.keyword == b"explain"
        or (isinstance(ours, Grid) and isinstance(theirs, Grid) and _are_plans(ours, theirs))
    ):
        return {Verdict.PLAN}
    if isinstance(ours, Grid) and isinstance(theirs, Grid):
        return compare_grids(ours, theirs, source.sort_keys)
    if isinstance(ours, Text) and isinstance(theirs, Text):
        return {_compare_text(source, ours.lines, theirs.lines)}
    return {Verdict.WRONG_RESULT}


def _are_plans(*grids: Grid) -> bool:
    return all(grid.names == [b"QUERY PLAN"] for grid in grids)


def _compare_text(source: _Source, ours: list[bytes], theirs: list[bytes]) -> Verdict:
    """Rows in other formats can be told apart only where each is surely one line."""
    count = ROW_COUNT.match(ours[-1])
    unaligned = bool(count and int(count[1]) == len(ours) - 2)
    if unaligned and (ours[:1], ours[-1:]) != (theirs[:1], theirs[-1:]):
        return Verdict.WRONG_RESULT
    if (unaligned or source.prints_a_row_to_a_line()) and sorted(ours) == sorted(theirs):
        return Verdict.WRONG_RESULT if source.sort_keys([]) else Verdict.ORDER
    return Verdict.WRONG_RESULT
