"""This module reads what a statement does, and to which object, from its first words.

That is a reading and not a parse. It gives hints, and it tells the journal which names to look up
once the server has said that the statement worked.
"""

import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from itertools import islice
from typing import NamedTuple

from pgregress.model.text import shown
from pgregress.script.tokens import Token, statements, tokens

NAME_BYTES = 63  # The server cuts longer names.


class Action(Enum):
    CREATE = auto()
    CHANGE = auto()  # The object's rows or its definition change.
    DROP = auto()
    CONFIGURE = auto()  # A setting of the system, a role or a database changes.
    BEGIN = auto()
    COMMIT = auto()
    ROLLBACK = auto()
    ROLLBACK_TO = auto()  # The transaction goes back to a savepoint.


TRANSACTION_ACTIONS = (Action.BEGIN, Action.COMMIT, Action.ROLLBACK, Action.ROLLBACK_TO)


class Effect(NamedTuple):
    action: Action
    name: str = ""  # It is spelled as the server stores it, without its schema.
    noun: str = ""  # This is the type of object, such as "table". USER and GROUP give "role".
    temporary: bool = False
    was: str | None = None  # This is the earlier name, if a rename gives the object its new one.


_NOUN = re.compile(
    r"""(?:or\ replace\ )?(?:(?:global|local|unlogged|trusted|procedural|default)\ )*
    (?P<temporary>temp(?:orary)?\ )?
    (?:(?:recursive|unique|constraint)\ |(?P<variety>(?:materialized|foreign|event)\ ))?
    (?P<noun>table|view|index|sequence|type|domain|function|procedure|aggregate|routine|schema
      |role|user(?!\ mapping\ (?:for|if)\ )|group|database|collation|extension|server|trigger|rule
      |policy|statistics|publication|subscription|tablespace|language|conversion|access\ method
      |data\ wrapper|operator\ (?:class|family)|text\ search\ \w+)[ ]
    (?:concurrently\ )?(?:if\ (?:not\ )?exists\ )?(?:only\ )?""",
    re.VERBOSE,
).match
_WRITE = re.compile(
    r"(?:insert into|(?<!for )(?<!do )update|delete from|merge into|truncate(?: table)?) (?:only )?"
)
_ONLY_READS = re.compile(rb"(?is)\s*(?:select|explain)\b(?!.*(?:\binto\b|;\s*\S))").match
_RESET = re.compile(
    rb"""(?x) reset\ (.+) | discard\ (all)
    | set\ (?:session\ )? (?: (time\ zone)\ (?:default|local) | (.+)\ (?:to|=)\ default )"""
).fullmatch
_TRANSACTION = {
    "begin": Action.BEGIN,
    "start": Action.BEGIN,
    "commit": Action.COMMIT,
    "end": Action.COMMIT,
    "abort": Action.ROLLBACK,
    "rollback": Action.ROLLBACK,
}
# The server reaches files through these, in ways that the SQL does not show.
_REACHES_FILES = re.compile(
    rb"(?i)pg_read_(?:binary_)?file|pg_ls_dir|pg_stat_file|lo_(?:im|ex)port|file_fdw|dblink"
    rb"|postgres_fdw|\bpl\w+u\b|\bfilename\s+'|\bcopy\b"
)


def effects(sql: bytes) -> list[Effect]:
    """Return the effects of each statement in `sql`, in order."""
    if _ONLY_READS(sql):
        return []
    return [effect for found in statements(sql) for effect in _Outline(found).effects()]


def definition_words(tokens: Sequence[Token]) -> tuple[str, list[str]]:
    """Return the type of object in a CREATE, ALTER or DROP, and the words after its name."""
    return _Outline(tokens).definition_words()


def setting_reset_by(sql: bytes) -> str | None:
    """Return the setting to which `sql` gives its default back, in lower case, or else "all"."""
    words = (token.identifier or token.text for token in islice(tokens(sql), 8))
    if not (found := _RESET(b" ".join(words).lower().rstrip(b"; "))):
        return None
    return shown(next(filter(None, found.groups())).replace(b" ", b""))


def server_files(sql: bytes) -> list[bytes] | None:
    """Return the files that `sql` has the server read, or None if it may use any or write one."""
    files = []
    for found in statements(sql) if _REACHES_FILES.search(sql) else ():
        outer = [token for token in found if not token.depth]
        at = next((n for n, token in enumerate(outer[:-1]) if token.word in (b"from", b"to")), 0)
        if outer[0].word == b"copy" and at:
            name = outer[at + 1].string
            if name and name.startswith(b"/") and outer[at].word == b"from":
                files.append(name)
            elif outer[at + 1].word not in (b"stdin", b"stdout"):
                return None
            found = found[1:]
        if _REACHES_FILES.search(b" ".join(token.text for token in found)):
            return None
    return files


class _Outline:
    """An _Outline is a statement's tokens, and a line of their words for regexes to match."""

    def __init__(self, tokens: Sequence[Token]) -> None:
        self._tokens = tokens[1:] if tokens[0].text == b"\\" else tokens
        self._is_command = tokens[0].text == b"\\"
        self._words = [token.word.decode("latin-1") or "?" for token in self._tokens] or ["?"]
        self._line = " ".join(self._words) + " "

    def effects(self) -> Iterator[Effect]:
        verb, words = self._words[0], self._words
        if verb in _TRANSACTION:
            yield Effect(Action.ROLLBACK_TO if "to" in words[1:3] else _TRANSACTION[verb])
        elif verb in ("create", "alter", "drop", "refresh"):
            yield from self._definition(verb)
        elif verb in (
            ("set", "getenv") if self._is_command else ("prepare", "declare", "savepoint")
        ):
            yield from self._on(Action.CREATE, 1, verb, temporary=True)
        elif verb == "copy":
            if self._after("from"):
                yield from self._on(Action.CHANGE, 1, "table")
        elif write := (_WRITE.search if verb == "with" else _WRITE.match)(self._line):
            yield from self._on(Action.CHANGE, self._index(write.end()), "table")
        elif verb in ("select", "with") and (at := self._after("into")):
            temporary = words[at : at + 1] in (["temp"], ["temporary"])
            while words[at : at + 1] in (["temp"], ["temporary"], ["unlogged"], ["table"]):
                at += 1
            yield from self._on(Action.CREATE, at, "table", temporary)

    def definition_words(self) -> tuple[str, list[str]]:
        words = [*self._words, "", ""]
        if not (found := _NOUN(self._line, len(words[0]) + 1)):
            return next((word for word in words[1:] if word not in ("or", "replace")), ""), ["", ""]
        end = self._name(self._index(found.end()))[1]
        outer = (
            word for word, t in zip(words[end:], self._tokens[end:], strict=False) if not t.depth
        )
        return (found["variety"] or "") + found["noun"], [
            *(word for word in outer if word != "?"),
            "",
            "",
        ]

    def _definition(self, verb: str) -> Iterator[Effect]:
        if self._line.startswith("alter system "):
            yield from self._setting("system")
        if not (found := _NOUN(self._line, len(verb) + 1)):
            return
        noun = "role" if found["noun"] in ("user", "group") else found["noun"]
        at = self._index(found.end())
        name, end = self._name(at)
        if verb == "drop":
            yield from self._on(Action.DROP, at, noun)
            for index, token in enumerate(self._tokens):
                if token.text == b"," and not token.depth:
                    yield from self._on(Action.DROP, index + 1, noun)
        elif verb == "create":
            if self._words[at : at + 1] != ["on"]:
                yield from self._on(Action.CREATE, at, noun, bool(found["temporary"]))
            owner = {"index": "on", "trigger": "on", "policy": "on", "rule": "to"}.get(noun)
            if owner and (at := self._after(owner)):
                at += self._words[at : at + 1] == ["only"]
                yield from self._on(Action.CHANGE, at, "table")
        else:
            at = self._after("rename", end)
            if at and self._words[at : at + 1] == ["to"]:
                yield Effect(Action.CREATE, self._name(at + 1)[0], noun, was=name)
            elif noun in ("role", "database"):
                yield from self._setting(noun)
            yield Effect(Action.CHANGE, name, noun)

    def _setting(self, noun: str) -> Iterator[Effect]:
        if at := self._after("set") or self._after("reset"):
            parts = self._tokens[at : self._name(at)[1]]
            name = b"".join(part.identifier or part.text for part in parts)
            yield Effect(Action.CONFIGURE, name.decode(errors="ignore").lower(), noun)

    def _on(self, action: Action, at: int, noun: str, temporary: bool = False) -> Iterator[Effect]:
        if name := self._name(at)[0]:
            yield Effect(action, name, noun, temporary)

    def _name(self, at: int) -> tuple[str, int]:
        """Return the last part of the dotted name at that index, and the index after the name."""
        while [token.text for token in self._tokens[at + 1 : at + 2]] == [b"."]:
            at += 2
        name = self._tokens[at].identifier if at < len(self._tokens) else None
        return (name or b"")[:NAME_BYTES].decode(errors="ignore"), at + 1

    def _after(self, word: str, start: int = 0) -> int:
        """Return the index after the first such word outside parentheses, or 0."""
        found = (n for n in range(start, len(self._tokens)) if self._words[n] == word)
        return next((n + 1 for n in found if not self._tokens[n].depth), 0)

    def _index(self, offset: int) -> int:
        return self._line.count(" ", 0, offset)
