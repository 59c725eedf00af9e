"""Guesses at which earlier statements a failing one needs, so that reducing starts small.

A guess is only ever tried, so a wrong one costs time and nothing else.
"""

import re
from collections.abc import Iterator, Sequence

_WORD = re.compile(rb"[\w\x80-\xff]+")
_DEFINITION = re.compile(
    rb"(?:\b(?:table|view|index|sequence|type|domain|function|procedure|aggregate|schema|role|user"
    rb"|trigger|rule|policy|collation|server|wrapper|extension|publication|statistics|tablespace"
    rb"|dictionary|configuration|family|class|method|rename\s+to|prepare|declare)|\\set|\\getenv)"
    rb'\s+(?:if\s+not\s+exists\s+)?(?:\w+\.)?"?([\w\x80-\xff]+)'
)
_DEFINES = re.compile(rb"\s*(?:create|alter|prepare|declare|\\set|\\getenv)\b")
_CREATES_TABLE = re.compile(rb"\s*create\s+(?:\w+\s+)?table\b")
_READS = re.compile(rb"\s*(?:[(]|(?:select|explain|values|table|show)\b|\\d)")
_KEEPS_SOMETHING = re.compile(rb"\binto\b|\\gset|\\gexec")
_SESSION = re.compile(
    rb"\s*(?:(?:set|reset|begin|start|commit|end|rollback|abort|savepoint|release|discard)\b"
    rb"|\\(?!d))"
)


def guesses(earlier: Sequence[bytes], failing: bytes) -> Iterator[list[int]]:
    """Ever longer lists of indexes into `earlier`. The last holds them all."""
    yield []
    texts = [each.lower() for each in earlier]
    writes = {
        index: text
        for index, text in enumerate(texts)
        if not _READS.match(text) or _KEEPS_SOMETHING.search(text)
    }
    since_created, related = (_related(writes, failing.lower(), stop) for stop in (True, False))
    session = {index for index, text in writes.items() if _SESSION.match(text)}
    size = 0
    for guess in (since_created, related, related | session, writes, range(len(texts))):
        if len(guess) > size:
            size = len(guess)
            yield sorted(guess)


def _related(writes: dict[int, bytes], failing: bytes, stop_at_creation: bool) -> set[int]:
    """The statements that mention what the failing one does, or what later ones of them do."""
    definitions = (_DEFINITION.findall(text) for text in writes.values() if _DEFINES.match(text))
    names = {name for found in definitions for name in found}
    needed = names.intersection(_WORD.findall(failing))
    related = set()
    for index, text in reversed(writes.items()):
        mentioned = names.intersection(_WORD.findall(text))
        if mentioned & needed:
            related.add(index)
            needed |= mentioned
            # Tests use a name again and again, for tables that have nothing else in common.
            if stop_at_creation and _CREATES_TABLE.match(text):
                needed.difference_update(_DEFINITION.findall(text)[:1])
    return related
