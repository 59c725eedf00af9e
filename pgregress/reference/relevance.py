"""Guesses at which earlier statements a failing one needs, so that reducing starts small.

A guess is only ever tried, so a wrong one costs time and nothing else.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from pgregress.script.effects import Action, effects

_WORD = re.compile(rb"[\w\x80-\xff]+")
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
    # Any statement of the open transaction may be the one that aborted it.
    opened = _open_transaction(texts)
    seed = b"".join([failing.lower(), *(texts[index] for index in opened)])
    since_created, related = (_related(writes, seed, stop) | set(opened) for stop in (True, False))
    session = {index for index, text in writes.items() if _SESSION.match(text)}
    size = 0
    for guess in (since_created, related, related | session, {*writes, *opened}, range(len(texts))):
        if len(guess) > size:
            size = len(guess)
            yield sorted(guess)


def _open_transaction(texts: list[bytes]) -> range:
    for index in reversed(range(len(texts))):
        actions = {effect.action for effect in effects(texts[index][:1000])}
        if actions & {Action.COMMIT, Action.ROLLBACK} or texts[index].split()[:1] == [b"\\c"]:
            break
        if Action.BEGIN in actions:
            return range(index, len(texts))
    return range(0)


@cache
def _created_name(text: bytes) -> bytes | None:
    created = (each for each in effects(text[:1000]) if each.action is Action.CREATE)
    return next((each.name.encode() for each in created), None)


def _related(writes: dict[int, bytes], failing: bytes, stop_at_definition: bool) -> set[int]:
    """The statements that mention what the failing one does, or what later ones of them do.

    Tests use a name again and again, for objects that have nothing else in common, so it can pay
    to follow each name only as far back as its last definition.
    """
    defines = {i: name for i, text in writes.items() if (name := _created_name(text))}
    names = set(defines.values())
    needed = names.intersection(_WORD.findall(failing))
    related, settled = set(), set[bytes]()
    for index, text in reversed(writes.items()):
        mentioned = names.intersection(_WORD.findall(text))
        subject = {defines[index]} if stop_at_definition and index in defines else mentioned
        if subject & needed:
            related.add(index)
            if stop_at_definition and index in defines:
                settled.add(defines[index])
            needed = (needed | mentioned) - settled
    if not stop_at_definition:  # a name that is defined twice must be dropped in between
        drops = (i for i, text in writes.items() if text.lstrip().startswith(b"drop"))
        related.update(i for i in drops if needed.intersection(_WORD.findall(writes[i])))
    return related
