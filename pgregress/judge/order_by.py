"""This module reads what a query promises about the order of its rows."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise, takewhile
from typing import NamedTuple

from pgregress.script.tokens import Token, TokenType, tokens

AFTER_ORDER_BY = frozenset({b"limit", b"offset", b"fetch", b"for"})
_SET_OPERATIONS = frozenset({b"union", b"intersect", b"except"})
AFTER_SELECT_LIST = _SET_OPERATIONS | {
    *(b"from", b"into", b"where", b"group", b"having", b"window", b"order")
}
_QUERY_OPENERS = frozenset({b"select", b"values", b"table", b"returning"})
# After these, a psql variable stands for a value or a name, and not for a clause.
_BEFORE_OPERANDS = frozenset(
    {b"select", b"from", b"join", b"table", b"where", b"and", b"or", b"not", b"on", b"like"}
    | {b"between", b"when", b"then", b"else", b"limit", b"offset"}
)


class _SelectItem(NamedTuple):
    expression: list[Token]
    name: bytes  # of its column; empty where the SQL does not show it


def outer_order(sql: bytes, names: Sequence[bytes]) -> list[int | None] | None:
    """Return the column that shows each key of the outer ORDER BY, or None if there is none.

    A key that no column surely shows is None too. `names` are the result's column names.
    """
    query = _outermost(sql)
    depth = query[0].depth if query else 0
    start = order_by(query, depth)
    if start is None:
        return [None] if _has_unseen_clause(query, depth) else None
    keys = comma_separated(query[start:], depth, AFTER_ORDER_BY)
    return [_column_of(key, names, query) for key in keys] or [None]


def selected_names(sql: bytes) -> list[bytes]:
    """Return the column names of a query, or none at all where a `*` hides how many there are."""
    items = _select_list(_outermost(sql))
    return [] if any(map(_is_star, items)) else [item.name for item in items]


def order_by(query: list[Token], depth: int) -> int | None:
    for index, (first, second) in enumerate(pairwise(query)):
        if first.depth == depth and first.word == b"order" and second.word == b"by":
            return index + 2
    return None


def comma_separated(
    rest: list[Token], depth: int, enders: frozenset[bytes]
) -> Iterator[list[Token]]:
    item: list[Token] = []
    brackets = 0
    for token in rest:
        brackets += (token.text == b"[") - (token.text == b"]")
        outer = token.depth == depth and not brackets
        # As in IS DISTINCT FROM and WITHIN GROUP.
        is_within = bool(item) and item[-1].word in (b"distinct", b"within", b"as")
        if outer and token.word in enders and not is_within:
            break
        if outer and token.text == b",":
            yield item
            item = []
        else:
            item.append(token)
    if item:
        yield item


def bare_key(key: list[Token], depth: int) -> list[Token]:
    """Return a sort key without ASC, DESC or COLLATE, which cannot separate equal values."""
    for index, token in enumerate(key):
        if index and token.depth == depth and token.word in (b"asc", b"desc", b"using", b"nulls"):
            key = key[:index]
            break
    return key[:-2] if len(key) > 2 and key[-2].word == b"collate" else key


def _outermost(sql: bytes) -> list[Token]:
    """Return the query inside `(SELECT ...) LIMIT 1`, `WITH ... (SELECT ...)` or `COPY (...)`."""
    query = [token for token in tokens(sql) if token.text != b";"]
    while query and order_by(query, depth := query[0].depth) is None:
        words = {token.word for token in query if token.depth == depth}
        if words & (_SET_OPERATIONS | _QUERY_OPENERS) or _has_unseen_clause(query, depth):
            break
        groups = list(_parenthesised(query, depth))
        if not groups:
            break
        query = groups[0] if query[0].word == b"copy" else groups[-1]
    return query


def _parenthesised(query: list[Token], depth: int) -> Iterator[list[Token]]:
    """Yield each group in parentheses before the LIMIT, whose own parentheses hold no rows."""
    limits = AFTER_ORDER_BY - {b"for"}  # which also introduces a cursor's query
    body = takewhile(lambda token: token.depth > depth or token.word not in limits, query)
    return (list(group) for inner, group in groupby(body, lambda t: t.depth > depth) if inner)


def _has_unseen_clause(query: list[Token], depth: int) -> bool:
    """Return whether a psql variable stands where it could hold an ORDER BY."""
    for index, (colon, name) in enumerate(pairwise(query)):
        if colon.depth == depth and colon.text == b":" and name.word and name.start == colon.end:
            before = query[index - 1]
            is_operator = before.kind is TokenType.PUNCTUATION and before.text not in b")]"
            if not (index and (is_operator or before.word in _BEFORE_OPERANDS)):
                return True
    return False


def _select_list(query: list[Token]) -> list[_SelectItem]:
    depth = query[0].depth if query else 0
    start = next((i for i, t in enumerate(query) if t.depth == depth and t.word == b"select"), None)
    rest = [] if start is None else query[start + 1 :]
    if rest and rest[0].word in (b"distinct", b"all"):
        rest = rest[1:]
    return [_item(each) for each in comma_separated(rest, depth, AFTER_SELECT_LIST) if each]


def _item(written: list[Token]) -> _SelectItem:
    name = written[-1].identifier or b""
    if len(written) > 2 and written[-2].word == b"as":
        return _SelectItem(written[:-2], name)
    if name and (_is_column(written[:-1]) or [t.text for t in written[-2:-1]] == [b")"]):
        return _SelectItem(written[:-1], name)
    return _SelectItem(written, name if _is_column(written) else b"")


def _is_star(item: _SelectItem) -> bool:
    """Return whether an item may stand for several columns, as `*` or a variable does."""
    return item.expression[-1].text == b"*" or item.expression[0].text == b":"


def _is_column(expression: list[Token]) -> bool:
    """Return whether an expression is just a column, such as `a` or `t.a`."""
    dotted = all(token.text == b"." for token in expression[1::2])
    return len(expression) % 2 == 1 and dotted and all(t.identifier for t in expression[::2])


def _column_of(key: list[Token], names: Sequence[bytes], query: list[Token]) -> int | None:
    bare = bare_key(key, query[0].depth)
    # With a collation it is an expression, in which a name is an input column's.
    if len(bare) == 1 and not (len(key) > 1 and key[1].word == b"collate"):
        if bare[0].kind is TokenType.NUMBER and bare[0].text.isdigit():
            return int(bare[0].text) - 1 if 1 <= int(bare[0].text) <= len(names) else None
        if (name := bare[0].identifier) and name in names:
            return names.index(name)

    items = _select_list(query)
    one_table = _reads_one_table(query)
    wanted = _spelling(bare, one_table)
    if one_table and len(items) == 1 and items[0].expression[-1].text == b"*":
        return names.index(wanted[0]) if len(wanted) == 1 and wanted[0] in names else None
    known = takewhile(lambda item: not _is_star(item), items[: len(names)])
    spellings = [_spelling(item.expression, one_table) for item in known]
    return spellings.index(wanted) if wanted in spellings else None


def _reads_one_table(query: list[Token]) -> bool:
    depth = query[0].depth
    outer = [token for token in query if token.depth == depth]
    words = [token.word for token in outer]
    if words.count(b"from") != 1 or b"join" in words:
        return False
    tables = comma_separated(outer[words.index(b"from") + 1 :], depth, AFTER_SELECT_LIST)
    return len(list(tables)) == 1


def _spelling(expression: list[Token], one_table: bool) -> list[bytes]:
    """Return an expression's words. In a query on one table, `t.a` is the same as `a`."""
    if one_table and _is_column(expression):
        expression = expression[-1:]
    return [token.identifier or token.text for token in expression]
