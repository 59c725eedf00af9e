"""Which role, database or tablespace a statement creates or renames."""

import re
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from pgregress.server.admin import NAME_BYTES

_TOKEN = rb"""(?xs)
    (?P<skip> --[^\r\n]* | [eE]'(?:\\.|''|[^'\\])*' | '[^']*' | (?P<tag>\$\w*\$).*?(?P=tag) )
    | "(?P<quoted>(?:[^"]|"")*)"
    | (?P<word>[A-Za-z_\x80-\xff][\w$\x80-\xff]*)
    | /\* | ;
"""


class Kind(StrEnum):
    """In the order in which they can be dropped."""

    DATABASE = "database"
    TABLESPACE = "tablespace"
    ROLE = "role"


_KINDS = {kind.value: kind for kind in Kind} | {"user": Kind.ROLE, "group": Kind.ROLE}


class Change(NamedTuple):
    kind: Kind
    name: str
    was: str | None = None  # for a rename


def changes_in(tag: bytes, sql: bytes) -> Iterator[Change]:
    """What the statements of `sql` that fit the command tag do."""
    for words in _statements(sql):
        match words:
            case ["create", "user", "mapping", "for" | "if", *_]:
                pass
            case ["create", noun, name, *_] if noun in _KINDS:
                if tag.lower() == f"create {_KINDS[noun]}".encode():
                    guarded = words[2:5] == ["if", "not", "exists"]  # some engines have that
                    yield Change(_KINDS[noun], words[5] if guarded and words[5:] else name)
            case ["alter", noun, was, "rename", "to", name] if noun in _KINDS:
                if tag.lower() == f"alter {_KINDS[noun]}".encode():
                    yield Change(_KINDS[noun], name, was)


def _statements(sql: bytes) -> Iterator[list[str]]:
    """Each statement's keywords and names, as the server folds and cuts them."""
    token_pattern = re.compile(_TOKEN)
    words: list[str] = []
    position = 0
    while token := token_pattern.search(sql, position):
        position = token.end()
        if token[0] == b"/*":
            position = _after_comment(sql, position)
        elif token[0] == b";":
            yield words
            words = []
        elif not token["skip"]:
            name = token["word"].lower() if token["word"] else token["quoted"].replace(b'""', b'"')
            words.append(name[:NAME_BYTES].decode(errors="ignore"))
    yield words


def _after_comment(sql: bytes, position: int) -> int:
    depth = 1
    for mark in re.compile(rb"/\*|\*/").finditer(sql, position):
        depth += 1 if mark[0] == b"/*" else -1
        if not depth:
            return mark.end()
    return len(sql)
