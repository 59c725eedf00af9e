"""SQL split into the few kinds of token that get a colour."""

import re
from collections.abc import Iterator
from functools import lru_cache

from pygments.lexers.sql import PostgresLexer
from pygments.token import Keyword, Name

# pygments tries each of its rules at every character, which is too slow for a whole run's SQL.
# So it is asked only what a word is, and once for each.
_TOKEN = re.compile(
    r"""(?P<comment> --[^\n]* | /\*.*?(?:\*/|\Z) )
      | (?P<string> [Ee]'(?:[^'\\]|\\.|'')*'? | (?:'[^']*'?)+ )
      | (?P<quoted> "[^"]*"? )
      | (?P<word> [^\W\d][\w$]* )
      | (?P<number> \.?\d[\w.]* )""",
    re.VERBOSE | re.DOTALL,
)


def sql_tokens(sql: str) -> Iterator[tuple[str, str]]:
    """Pairs of kind and text, which together are exactly `sql`. Plain text has the kind ""."""
    done = 0
    for token in _TOKEN.finditer(sql):
        kind = _kind_of_word(token[0]) if token.lastgroup == "word" else token.lastgroup
        if kind and kind != "quoted":
            if token.start() > done:
                yield "", sql[done : token.start()]
            yield kind, token[0]
            done = token.end()
    if done < len(sql):
        yield "", sql[done:]


@lru_cache(maxsize=50_000)
def _kind_of_word(word: str) -> str:
    _, token, _ = next(PostgresLexer().get_tokens_unprocessed(word))  # type: ignore[no-untyped-call]
    return "keyword" if token in Keyword else "type" if token in Name.Builtin else ""
