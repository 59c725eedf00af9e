"""Proves that two results differ only in how ties fell, where the results alone cannot.

They cannot when a sort key is not shown, or when a LIMIT cuts through rows that tie. The query is
then put to the reference again, so that it ranks the rows, those past the LIMIT included.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from pgregress.judge import order_by
from pgregress.judge.rows import same_rows
from pgregress.model.transcript import PrintedResult, Row
from pgregress.script.tokens import Token, statements

# How far past a LIMIT the rows that tie are looked for.
_MORE_ROWS = 10_000
_QUERIES = (b"select", b"with", b"values", b"table")


@dataclass(frozen=True, slots=True)
class TieQuestion:
    sql: bytes  # gives the query's rows from the first on, each followed by its rank
    offset: int
    ours: Sequence[Row]
    theirs: Sequence[Row]

    def is_settled_by(self, ranked: Sequence[Row]) -> bool:
        """Whether each row of both results is one that may stand in its place."""
        ranks = [row[-1] for row in ranked[self.offset : self.offset + len(self.ours)]]
        return len(ranks) == len(self.ours) and all(
            Counter((*row, rank) for row, rank in zip(rows, ranks, strict=True)) <= Counter(ranked)
            for rows in (self.ours, self.theirs)
        )


def tie_question(sql: bytes, ours: PrintedResult, theirs: PrintedResult) -> TieQuestion | None:
    """None unless `sql` is one query, and ties could be all that sets its outputs apart."""
    query, *others = [*statements(sql)] or [[]]
    if others or not query or query[0].word not in _QUERIES:
        return None
    rows = ours.values, theirs.values
    if ours.names != theirs.names or len(rows[0]) != len(rows[1]) or rows[0] == rows[1]:
        return None
    query = [token for token in query if token.text != b";"]
    ends = (
        i
        for i, token in enumerate(query)
        if not token.depth and token.word in order_by.AFTER_ORDER_BY
    )
    end = next(ends, len(query))
    offset = _offset(query[end:])
    columns = order_by.outer_order(sql, ours.names) or []
    if offset is None or (end == len(query) and not same_rows(*rows)):
        return None
    if columns and order_by.order_by(query, 0) is None:  # it is ordered within parentheses
        return None
    limit = offset + len(rows[0]) + _MORE_ROWS
    return TieQuestion(_ranking(sql, query[:end], len(ours.names), columns, limit), offset, *rows)


def _ranking(
    sql: bytes, query: list[Token], width: int, columns: list[int | None], limit: int
) -> bytes:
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
    if None not in columns:  # a UNION, say, could take no more columns
        hidden, names = b"", names[:width]
    ends = (
        i
        for i, token in enumerate(query)
        if not token.depth and token.word in order_by.AFTER_SELECT_LIST
    )
    end = next(ends, len(query))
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


def _offset(tail: list[Token]) -> int | None:
    """None where it is not a plain number, or where the query keeps its ties itself."""
    if any(token.word == b"ties" for token in tail):
        return None
    start = next((i + 1 for i, token in enumerate(tail) if token.word == b"offset"), None)
    if start is None:
        return 0
    number, *rest = tail[start : start + 2] or tail[-1:]
    return int(number.text) if number.text.isdigit() and all(each.word for each in rest) else None
