"""SQL split into the few kinds of token that get a colour."""

from collections.abc import Iterator
from functools import cache
from itertools import groupby
from typing import Any

from pygments.lexers.sql import PostgresLexer
from pygments.token import Comment, Keyword, Name, Number, String

_KINDS = (
    (Keyword, "keyword"),
    (Name.Builtin, "type"),
    (String.Name, ""),  # a quoted identifier
    (String, "string"),
    (Number, "number"),
    (Comment, "comment"),
)


def sql_tokens(sql: str) -> Iterator[tuple[str, str]]:
    """Pairs of kind and text, which together are exactly `sql`. Plain text has the kind ""."""
    tokens = list(PostgresLexer().get_tokens_unprocessed(sql))  # type: ignore[no-untyped-call]
    if "".join(text for _, _, text in tokens) != sql:  # it can drop parts of a function's body
        yield "", sql
        return
    for kind, run in groupby(tokens, key=lambda token: _kind(token[1])):
        yield kind, "".join(text for _, _, text in run)


@cache
def _kind(token: Any) -> str:
    return next((kind for family, kind in _KINDS if token in family), "")
