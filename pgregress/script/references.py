"""This module reads what sort of statement some SQL is, and which objects it refers to.

Like `effects`, it is a reading and not a parse, so it gives hints and never decides a verdict.
"""

import re
from collections.abc import Sequence
from itertools import islice, pairwise

from pgregress.model.text import shown
from pgregress.script.effects import definition_words
from pgregress.script.tokens import Token, tokens

_MOST_TOKENS = 2000
_QUERIES = frozenset("select with values table insert update delete merge explain".split())  # noqa: SIM905
_BEFORE_RELATION = re.compile(
    "join|into|update|table|view|truncate|copy|references|using"
).fullmatch
_BEFORE_FROM = ("select", "update", "delete")
_ENDS_FROM = re.compile(
    "where|group|having|window|order|limit|select|set|returning|union|intersect|except"
).fullmatch
_FILLERS = ("only", "lateral", "if", "exists")
_CONSTRAINTS = ("constraint", "primary", "foreign", "unique", "check", "exclude", "not")
_CALL = re.compile(r"([^\W\d][\w$]*+)\s*+\(")
_DESCRIBE = re.compile(r"\s*\\[ds]\S*\s+(?:\w+\.)?\"?(\w+)")


def statement_names(sql: bytes) -> list[str]:
    """Return the statement's names, widest first: ALTER TABLE, then ALTER TABLE ADD CONSTRAINT.

    A query and a backslash command have none, as their first words say little about them.
    """
    found = list(islice(tokens(sql), 20))
    if not found or not found[0].word or shown(found[0].word) in _QUERIES:
        return []
    verb = shown(found[0].word)
    if verb not in ("create", "alter", "drop"):
        return [verb.upper()]
    noun, (action, part, *_) = definition_words(found)
    names = [f"{verb} {noun}"]
    if verb != "drop" and action:
        if noun == "table" and action in ("add", "drop", "alter", "rename"):
            action += " constraint" if part in _CONSTRAINTS else "" if part == "to" else " column"
        names.append(f"{names[0]} {action}")
    return [name.upper() for name in names]


def is_catalog(name: str) -> bool:
    return bool(re.search(r"(?:^|\.)(?:pg_|information_schema\.)", name))


def calls(sql: str) -> list[str]:
    """Return each word that stands before a parenthesis, as a function's name does."""
    return _CALL.findall(sql.lower())


def relations(sql: bytes) -> set[str]:
    """Return the tables and views that the SQL uses, in lower case and without their schemas."""
    if described := _DESCRIBE.match(shown(sql)):
        return {described[1].lower()}
    found = _without_schemas(list(islice(tokens(sql), _MOST_TOKENS)))
    words = [shown(token.word or token.text) for token in found] + ["", ""]
    names, own = set(), set()
    clause: dict[int, str] = {}  # This has the latest clause's keyword at each depth.
    for at, token in enumerate(found):
        word, before, depth = words[at], words[at - 1], token.depth
        if word == "(":
            clause[depth + 1] = "from" if before in ("from", "join", "(") else ""
        elif word == "from":
            if clause.get(depth) in (*_BEFORE_FROM, "set") and before != "distinct":
                clause[depth] = word
        elif word in (*_BEFORE_FROM, "with", "truncate") or _ENDS_FROM(word):
            clause[depth] = word
        elif word in _FILLERS:
            words[at] = before
        elif (name := token.identifier) and words[at + 1] != "=":
            inside = clause.get(depth)
            is_listed = before in ("from", ",", "(") and inside in ("from", "truncate")
            if inside == "with" and before in ("with", "recursive", ","):
                own.add(name.lower())
            elif _BEFORE_RELATION(before) or (is_listed and words[at + 1] != "("):
                names.add(name.lower())
    if any(name.startswith(b"pg_") for name in names) or "regclass" in words:
        # A query of the catalogs names its table in a string.
        names |= {text.lower().rpartition(b".")[2] for each in found if (text := each.string)}
    return set(map(shown, names - own))


def _without_schemas(found: Sequence[Token]) -> list[Token]:
    pairs = pairwise([*found, *found[:1]])
    return [token for token, following in pairs if b"." not in (token.text, following.text)]
