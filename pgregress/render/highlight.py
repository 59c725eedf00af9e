"""SQL split into the few kinds of token that get a colour."""

from collections.abc import Iterator
from functools import lru_cache

from pygments.lexers.sql import PostgresLexer
from pygments.token import Keyword, Name

from pgregress.script.tokens import TokenType, tokens

_KINDS = {TokenType.STRING: "string", TokenType.NUMBER: "number"}


def sql_tokens(sql: str) -> Iterator[tuple[str, str]]:
    """Pairs of kind and text, which together are exactly `sql`. Plain text has the kind ""."""
    data, done = sql.encode(errors="surrogatepass"), 0
    for token in tokens(data):
        if token.start > done:
            yield _gap(data[done : token.start])
        text, done = token.text.decode(errors="surrogatepass"), token.end
        yield (
            _kind_of_word(text) if token.kind is TokenType.WORD else _KINDS.get(token.kind, ""),
            text,
        )
    if done < len(data):
        yield _gap(data[done:])


def _gap(data: bytes) -> tuple[str, str]:
    return "comment" if data.strip() else "", data.decode(errors="surrogatepass")


@lru_cache(maxsize=50_000)
def _kind_of_word(word: str) -> str:
    """Ask pygments what a word is. It is too slow to be given the whole of a run's SQL."""
    _, token, _ = next(PostgresLexer().get_tokens_unprocessed(word))  # type: ignore[no-untyped-call]
    return "keyword" if token in Keyword else "type" if token in Name.Builtin else ""
