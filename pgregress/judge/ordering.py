"""What a query promises about the order of its rows."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from pgregress.script.tokens import Kind, Token, tokens

AFTER_ORDER_BY = frozenset({b"limit", b"offset", b"fetch", b"for"})
AFTER_SELECT_LIST = frozenset(
    {b"from", b"into", b"where", b"group", b"having", b"window", b"order"}
    | {b"union", b"intersect", b"except"}
)
_SET_OPERATIONS = frozenset({b"union", b"intersect", b"except"})


def outer_order(sql: bytes, names: Sequence[bytes]) -> list[int | None] | None:
    """For each key of the outer ORDER BY, the column that shows it, or None if none surely does.

    None for a query that has no outer ORDER BY. `names` are the result's column names.
    """
    query = _outermost([token for token in tokens(sql) if token.text != b";"])
    depth = query[0].depth if query else 0
    start = order_by(query, depth)
    if start is None:
        return None
    items = _select_list(query, depth)
    keys = comma_separated(query[start:], depth, AFTER_ORDER_BY)
    return [_column_of(bare_key(key, depth), names, items) for key in keys] or [None]


def _outermost(query: list[Token]) -> list[Token]:
    """Looks inside `(SELECT ...) LIMIT 1`, `WITH ... (SELECT ...)` and `COPY (SELECT ...) TO`."""
    while query and order_by(query, depth := query[0].depth) is None:
        words = {token.word for token in query if token.depth == depth}
        if words & (_SET_OPERATIONS | {b"select", b"values", b"table", b"returning"}):
            break
        groups = [list(g) for inner, g in groupby(query, lambda t: t.depth > depth) if inner]
        if not groups:
            break
        query = groups[-1] if query[0].word == b"with" else groups[0]
    return query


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
        if outer and (token.word in enders or token.text == b"\\"):
            break
        if outer and token.text == b",":
            yield item
            item = []
        else:
            item.append(token)
    if item:
        yield item


def _select_list(query: list[Token], depth: int) -> list[list[Token]]:
    """The items whose column is known: those before the first `*`."""
    start = next((i for i, t in enumerate(query) if t.depth == depth and t.word == b"select"), None)
    if start is None:
        return []
    rest = query[start + 1 :]
    if rest and rest[0].word in (b"distinct", b"all"):
        rest = rest[1:]
    items = []
    for item in comma_separated(rest, depth, AFTER_SELECT_LIST):
        if not item or item[-1].text == b"*":
            break
        items.append(item[:-2] if len(item) > 2 and item[-2].word == b"as" else item)
    return items


def bare_key(key: list[Token], depth: int) -> list[Token]:
    for index, token in enumerate(key):
        if index and token.depth == depth and token.word in (b"asc", b"desc", b"using", b"nulls"):
            return key[:index]
    return key


def _column_of(key: list[Token], names: Sequence[bytes], items: list[list[Token]]) -> int | None:
    if len(key) == 1 and key[0].kind is Kind.NUMBER and key[0].text.isdigit():
        return int(key[0].text) - 1 if 1 <= int(key[0].text) <= len(names) else None
    if len(key) == 1 and (name := key[0].identifier) and name in names:
        return names.index(name)  # an output column's name wins over an input column's
    wanted = _spelling(key)
    return next(
        (i for i, item in enumerate(items[: len(names)]) if _spelling(item) == wanted), None
    )


def _spelling(expression: list[Token]) -> list[bytes]:
    return [token.identifier or token.text for token in expression]
