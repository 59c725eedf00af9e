"""Which role, database or tablespace a statement creates or renames."""

from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from pgregress.script.tokens import statements
from pgregress.server.admin import NAME_BYTES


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
    for statement in statements(sql):
        names = (token.identifier for token in statement)
        yield [name[:NAME_BYTES].decode(errors="ignore") for name in names if name]
