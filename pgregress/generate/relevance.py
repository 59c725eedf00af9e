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
_READS = re.compile(rb"\s*(?:[(]|(?:select|explain|values|table|show)\b|\\d)")
_KEEPS_SOMETHING = re.compile(rb"\binto\b|\\gset|\\gexec")
_SESSION = re.compile(
    rb"\s*(?:(?:set|reset|begin|start|commit|end|rollback|abort|savepoint|release|discard)\b"
    rb"|\\(?!d))"
)


def guesses(earlier: Sequence[bytes], failing: bytes) -> Iterator[list[int]]:
    """Lists of indexes into `earlier`, each holding the one before. The last holds them all."""
    texts = [each.lower() for each in earlier]
    writes = [
        i for i, text in enumerate(texts) if not _READS.match(text) or _KEEPS_SOMETHING.search(text)
    ]
    names = {name for text in texts if _DEFINES.match(text) for name in _DEFINITION.findall(text)}
    needed = names.intersection(_WORD.findall(failing.lower()))
    related = set()
    for index in reversed(writes):
        mentioned = names.intersection(_WORD.findall(texts[index]))
        if mentioned & needed:
            related.add(index)
            needed |= mentioned
    with_session = related | {index for index in writes if _SESSION.match(texts[index])}
    size = -1
    for guess in ((), related, with_session, writes, range(len(texts))):
        if len(guess) > size:
            size = len(guess)
            yield sorted(guess)
