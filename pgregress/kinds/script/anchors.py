"""This module finds where an output file echoes each statement of its script."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from pgregress.script.statements import Statement

# Output that does not end its line, so that the next echo starts in the middle of one.
_OPEN_ENDED = re.compile(rb"\\q?echo\s+-n|\\warn\s+-n|\\!|\\i|\bbinary\b", re.IGNORECASE)

# A query often follows its own EXPLAIN, whose echo then ends in a copy of the query's.
_EXPLAIN_LINE = re.compile(rb"(?i)\s*explain(?:\s*+\([^;()]*+\)|\s++analyze|\s++verbose)*\s*")


class Anchor(NamedTuple):
    """An Anchor holds the offsets of one statement's echo."""

    start: int  # of the comments before the statement
    at: int  # of the statement's own first line
    echo_end: int


def find_anchors(statements: Sequence[Statement], text: bytes) -> list[Anchor | None]:
    """Return each statement's anchor, in rising order, or None where `text` lacks its echo."""
    anchors = _in_sequence(statements, text) or _despite_edits(statements, text)
    _pass_over_lookalikes(statements, anchors, text)
    return anchors


def _in_sequence(statements: Sequence[Statement], text: bytes) -> list[Anchor | None] | None:
    """Return the anchors if `text` echoes the whole script, or all of it up to a `\\quit`."""
    anchors: list[Anchor | None] = []
    position = 0
    previous = None
    for statement in statements:
        anchor = None
        if statement.echoed:
            start = _find(text, statement.opening, position, previous)
            if start < 0:
                if previous and previous.quits:
                    return anchors + [None] * (len(statements) - len(anchors))
                return None
            anchor = _anchor(statement, text, start, start + len(statement.lead), len(text))
            position = anchor.echo_end
        anchors.append(anchor)
        previous = statement
    return anchors


def _find(text: bytes, echo: bytes, position: int, previous: Statement | None) -> int:
    found = text.find(echo, position)
    while found > position:
        if text[found - 1] not in b"\n\0" and not (previous and _OPEN_ENDED.search(previous.text)):
            found = text.find(echo, found + 1)
        elif _is_explained(text, found) and not (previous and previous.prints_sql):
            found = text.find(echo, found + len(echo))
        else:
            break
    return found


def _is_explained(text: bytes, at: int) -> bool:
    return at > 0 and bool(_EXPLAIN_LINE.fullmatch(text, text.rfind(b"\n", 0, at - 1) + 1, at))


def _anchor(statement: Statement, text: bytes, start: int, at: int, limit: int) -> Anchor:
    end = at + len(statement.echo[0])
    for piece in statement.echo[1:]:
        found = text.find(piece, end, limit)
        if found < 0:
            break
        end = found + len(piece)
    return Anchor(start, at, end)


def _despite_edits(statements: Sequence[Statement], text: bytes) -> list[Anchor | None]:
    """Anchor as many statements as can be, when the script is not the one that was echoed."""
    from rapidfuzz.distance import LCSseq

    ids: dict[bytes, int] = {}
    echoed = [index for index, statement in enumerate(statements) if statement.echoed]
    wanted = [ids.setdefault(statements[index].echo[0], len(ids)) for index in echoed]
    places, seen = _occurrences(ids, text)
    pairs = [
        (echoed[block.a + step], places[block.b + step])
        for block in LCSseq.editops(wanted, seen).as_matching_blocks()
        for step in range(block.size)
    ]
    anchors: list[Anchor | None] = [None] * len(statements)
    floor = 0
    limits = [at for _, at in pairs[1:]] + [len(text)]
    for (index, at), limit in zip(pairs, limits, strict=False):
        statement = statements[index]
        if text.endswith(statement.lead, floor, at) and statement.lead:
            start = at - len(statement.lead)
        else:
            start = _comments_start(text, floor, at)
        anchors[index] = anchor = _anchor(statement, text, start, at, limit)
        floor = anchor.echo_end
    return anchors


def _occurrences(ids: dict[bytes, int], text: bytes) -> tuple[list[int], list[int]]:
    """Return the offsets of the known echoes in `text`, and which echo stands at each."""
    lengths: dict[bytes, set[int]] = {}
    for echo in ids:
        lengths.setdefault(echo[: echo.index(b"\n") + 1], set()).add(len(echo))
    longest_first = {line: sorted(found, reverse=True) for line, found in lengths.items()}
    places, seen = [], []
    position = 0
    while position < len(text):
        end = text.find(b"\n", position) + 1 or len(text)
        for length in longest_first.get(text[position:end], ()):
            if (known := ids.get(text[position : position + length])) is not None:
                if not _is_explained(text, position):
                    places.append(position)
                    seen.append(known)
                end = position + length
                break
        position = end
    return places, seen


def _comments_start(text: bytes, floor: int, at: int) -> int:
    while at > floor:
        line_start = max(text.rfind(b"\n", floor, at - 1) + 1, floor)
        if not text[line_start:at].lstrip().startswith(b"--"):
            break
        at = line_start
    return at


def _pass_over_lookalikes(
    statements: Sequence[Statement], anchors: list[Anchor | None], text: bytes
) -> None:
    """Move an anchor to the later copy, where `\\gexec` or `\\i` printed the same SQL."""
    if not any(statement.prints_sql for statement in statements):
        return
    limit = len(text)
    for index in reversed(range(len(statements))):
        statement, anchor = statements[index], anchors[index]
        if anchor is None:
            continue
        if not statement.prints_sql and len(statement.echo) == 1:
            later = text.rfind(b"\n" + statement.opening, anchor.echo_end - 1, limit) + 1
            if later:
                anchor = _anchor(statement, text, later, later + len(statement.lead), limit)
                anchors[index] = anchor
        limit = anchor.start
