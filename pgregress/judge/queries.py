"""This module reads what the SQL of a statement says about its output."""

from collections.abc import Callable, Iterator

from msgspec import Struct

from pgregress.judge.order_by import outer_order, selected_names
from pgregress.script.statements import script_items
from pgregress.script.tokens import statements

_CHANGES = frozenset({b"insert", b"update", b"delete", b"merge"})
_QUERIES = _CHANGES | {b"select", b"with", b"values", b"table", b"(", b"copy"}
_NO_ROWS = frozenset(
    {b"create", b"alter", b"drop", b"do", b"truncate", b"vacuum", b"analyze", b"grant", b"revoke"}
    | {b"reindex", b"cluster", b"refresh", b"set", b"reset", b"import", b"comment", b"lock"}
    | {b"begin", b"start", b"commit", b"end", b"rollback", b"abort", b"savepoint", b"release"}
    | {b"prepare", b"deallocate", b"declare", b"close"}
)
_QUIET_COMMANDS = frozenset(
    {"set", "unset", "getenv", "gset", "bind", "if", "elif", "else", "endif"}
)

# Given PREPARE or DECLARE and a name: the statement that last made it, if it can be found.
Definitions = Callable[[bytes, bytes], bytes | None]


class Query(Struct, frozen=True):
    """A Query is something that prints rows. By default, nothing is known of it."""

    keyword: bytes = b""
    sql: bytes | None = None  # for EXECUTE and FETCH, of what they name

    def sort_keys(self, names: list[bytes]) -> list[int | None]:
        """Return the column of each ORDER BY key, with None for a key that is out of sight."""
        return [None] if self.sql is None else outer_order(self.sql, names) or []

    @property
    def prints_bare_text(self) -> bool:
        """Return whether its output may be any text at all, whatever the print settings are."""
        return self.keyword == b"" or (self.keyword == b"copy" and not self._loads)

    @property
    def _loads(self) -> bool:
        return b"stdout" not in (self.sql or b"").lower() and b":" not in (self.sql or b"")

    @property
    def names(self) -> list[bytes]:
        return selected_names(self.sql or b"")


def queries_of(script: bytes, definitions: Definitions | None = None) -> list[Query]:
    """Return a statement's queries and commands that can print more than messages and tags."""
    found: list[Query] = []
    for item in script_items(script):
        if isinstance(item, bytes):
            found += _in_sql(item, definitions)
        elif item.name.lower() == "copy":
            found += _in_sql(b"copy " + item.rest, definitions)
        elif item.name in ("g", "gx") and item.query:
            found += _in_sql(item.query, definitions)
        elif item.name not in _QUIET_COMMANDS:
            found.append(Query())
    return found


def _in_sql(sql: bytes, definitions: Definitions | None) -> Iterator[Query]:
    for tokens in statements(sql):
        keyword = tokens[0].word or tokens[0].text
        outer_words = {token.word for token in tokens if not token.depth}
        if keyword in _NO_ROWS or (keyword in _CHANGES and b"returning" not in outer_words):
            continue
        if keyword in _QUERIES:
            yield Query(keyword, sql[tokens[0].start : tokens[-1].end])
        elif keyword == b"execute" and definitions and len(tokens) > 1:
            yield Query(keyword, definitions(b"prepare", tokens[1].text))
        elif keyword == b"fetch" and definitions:
            yield Query(keyword, definitions(b"declare", tokens[-1].text))
        else:
            yield Query(tokens[0].word)
