"""This module proves that two results differ only in the order or the choice of rows that tie.

The results alone cannot prove that if a sort key is not shown, or if a LIMIT cuts through ties. The
reference is then asked to rank the query's rows, including those past the LIMIT.
"""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from pgregress.judge import order_by
from pgregress.judge.rows import same_rows
from pgregress.model.transcript import PrintedResult, Row
from pgregress.script.tokens import Token, statements

_MORE_ROWS = 10_000  # Rows that tie are looked for this far past a LIMIT.
_QUERIES = (b"select", b"with", b"values", b"table")


class TieQuestion(Struct, frozen=True):
    sql: bytes  # It returns the query's rows without any OFFSET, each followed by its rank.
    offset: int
    expected: Sequence[Row]
    actual: Sequence[Row]

    def is_proved_by(self, ranked: Sequence[Row]) -> bool:
        """Return whether every row of both results has the rank that its position calls for."""
        ranks = [row[-1] for row in ranked[self.offset : self.offset + len(self.expected)]]
        return len(ranks) == len(self.expected) and all(
            Counter((*row, rank) for row, rank in zip(rows, ranks, strict=True)) <= Counter(ranked)
            for rows in (self.expected, self.actual)
        )


def tie_question(sql: bytes, expected: PrintedResult, actual: PrintedResult) -> TieQuestion | None:
    """Return None unless `sql` is one query whose two results may differ only in ties."""
    query, *others = [*statements(sql)] or [[]]
    if others or not query or query[0].word not in _QUERIES:
        return None
    rows = expected.values, actual.values
    if expected.names != actual.names or len(rows[0]) != len(rows[1]) or rows[0] == rows[1]:
        return None
    query = [token for token in query if token.text != b";"]
    end = _clause_start(query, order_by.AFTER_ORDER_BY)
    offset = _offset(query[end:])
    columns = order_by.outer_order(sql, expected.names) or []
    if offset is None or (end == len(query) and not same_rows(*rows)):
        return None
    if columns and order_by.order_by(query, 0) is None:  # The ORDER BY is in parentheses.
        return None
    limit = offset + len(rows[0]) + _MORE_ROWS
    return TieQuestion(
        _ranking_query(sql, query[:end], len(expected.names), columns, limit), offset, *rows
    )


def _ranking_query(
    sql: bytes, query: list[Token], width: int, columns: list[int | None], limit: int
) -> bytes:
    """Return a query that adds a rank to each of the first `limit` rows of `query`."""

    def text(tokens: list[Token]) -> bytes:
        return sql[tokens[0].start : tokens[-1].end] if tokens else b""

    start = order_by.order_by(query, 0)
    keys = order_by.comma_separated(query[start:], 0, order_by.AFTER_ORDER_BY) if start else ()
    hidden, order = b"", []
    for number, (key, column) in enumerate(zip(keys, columns, strict=False), width):
        bare = order_by.bare_key(key, 0)
        hidden += b", " + (text(bare) if column is None else b"NULL")
        order.append(b"c%d %b" % (number if column is None else column, text(key[len(bare) :])))
    names = [b"c%d" % number for number in range(width + len(order))]
    if None not in columns:  # Add no column unless one is needed, as a UNION would refuse it.
        hidden, names = b"", names[:width]
    end = _clause_start(query, order_by.AFTER_SELECT_LIST)
    rank = b"dense_rank() OVER (ORDER BY %b)" % b", ".join(order) if order else b"1"
    return b"SELECT %b, %b FROM (%b%b %b LIMIT %d) AS ranked(%b) ORDER BY %d;" % (
        b", ".join(names[:width]),
        rank,
        text(query[:end]),
        hidden,
        text(query[end:]),
        limit,
        b", ".join(names),
        width + 1,
    )


def _clause_start(query: list[Token], keywords: frozenset[bytes]) -> int:
    """Return the index of the first of `keywords` outside parentheses, or the query's length."""
    found = (i for i, token in enumerate(query) if not token.depth and token.word in keywords)
    return next(found, len(query))


def _offset(tail: list[Token]) -> int | None:
    """Return the OFFSET, or None if it is not a plain number or the query says WITH TIES."""
    if any(token.word == b"ties" for token in tail):
        return None
    start = next((i + 1 for i, token in enumerate(tail) if token.word == b"offset"), None)
    if start is None:
        return 0
    number, *rest = tail[start : start + 2] or tail[-1:]
    return int(number.text) if number.text.isdigit() and all(each.word for each in rest) else None
