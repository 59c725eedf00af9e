"""This module sends a script's statements as drivers do, by Parse, Bind and Execute."""

import re
from collections.abc import Sequence

from pgregress.model.options import Protocol
from pgregress.model.transcript import FIRST_USER_OID
from pgregress.script.tokens import count_copies_from_stdin, statements
from pgregress.wire.connection import Connection

# psql's \bind can neither declare a type, pass NULL nor ask for binary results. This variable does
# that for the next \bind, as in `\set PGREGRESS_BIND 'types=23,25 nulls=2 binary'`.
BIND_VARIABLE = b"PGREGRESS_BIND"

# These have no binary form, or one that holds OIDs, which differ from server to server. They are
# aclitem, gtsvector, record, anyarray and the reg* types, with their arrays.
_TEXT_ONLY = frozenset(
    {24, 1008, 1033, 1034, *range(2202, 2212), 2249, 2277, 2287, 3642, 3644, 3734, 3735}
    | {3769, 3770, 4089, 4090, 4096, 4097, 4191, 4192}
)
_MAY_NEED_SIMPLE = re.compile(rb"(?i);\s*\S|\$\d|\bstdin\b").search
_NUMBERS = rb"\b%b=(\d{1,9}(?:,\d{1,9})*)"


def send_statement(connection: Connection, sql: bytes, protocol: Protocol) -> Protocol:
    """Start a query, and return the protocol used, which is a lesser one if it has to be."""
    pg = connection.pg
    if protocol is Protocol.SIMPLE or (_MAY_NEED_SIMPLE(sql) and _needs_simple(sql)):
        connection.call(pg.send_query, sql)
        return Protocol.SIMPLE
    if protocol is Protocol.EXTENDED:
        connection.call(pg.send_query_params, sql, None)
        return protocol
    types = connection.describe(sql).types
    is_binary = all(oid < FIRST_USER_OID and oid not in _TEXT_ONLY for oid in types)
    connection.call(pg.send_query_prepared, b"", None, None, int(is_binary))
    return protocol if is_binary else Protocol.EXTENDED


def send_bound(connection: Connection, sql: bytes, values: Sequence[bytes], wishes: bytes) -> bool:
    """Start a `\\bind` under BIND_VARIABLE's `wishes`. Return whether its results are binary."""

    def numbers(name: bytes) -> list[int]:
        found = re.search(_NUMBERS % name, wishes)
        return list(map(int, found[1].split(b","))) if found else []

    nulls, is_binary = numbers(b"nulls"), b"binary" in wishes.split()
    sent = [None if number in nulls else value for number, value in enumerate(values, 1)]
    declared = numbers(b"types")
    types = declared if declared and len(declared) == len(sent) else None
    connection.call(connection.pg.send_query_params, sql, sent, types, None, int(is_binary))
    return is_binary


def _needs_simple(sql: bytes) -> bool:
    """Return whether `sql` has several statements, a parameter with no value, or data to send."""
    if count_copies_from_stdin(sql):
        return True  # If it failed, the server would answer two Syncs where libpq expects one.
    first, *others = [*statements(sql)] or [[]]
    words = [token.word for token in first] or [b""]
    if words[0] == b"create" and b"atomic" in words and others:
        return others[-1][-1].word != b"end"  # The semicolons are inside a function's body.
    defines_its_own = words[0] == b"prepare" or {b"function", b"procedure"} & set(words[:4])
    has_parameter = any(token.text[:1] == b"$" and token.text[1:].isdigit() for token in first)
    return bool(others) or (has_parameter and not defines_its_own)
