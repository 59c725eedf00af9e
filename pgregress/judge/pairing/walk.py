"""Walks both sides in step, and hands each disagreement to the resolver that fits it."""

from collections.abc import Iterator

from pgregress.judge.pairing.edits import through_edits
from pgregress.judge.pairing.sides import Sides, Stretch
from pgregress.judge.pairing.silence import through_silence


def disagreements(sides: Sides) -> Iterator[Stretch]:
    """In order. What lies between them is the same on both sides, byte for byte."""
    index = position = 0
    while index < len(sides.blocks):
        actual = sides.actual(index)
        end = position + len(actual)
        if (
            sides.expected.startswith(actual, position)
            and _opens_at(sides, index + 1, end)
            and not sides.is_troubled(index)
        ):
            index, position = index + 1, end
            continue
        region = _up_to_next_anchor(sides, index, position)
        yield from (through_silence if _is_silent(sides, region) else through_edits)(sides, region)
        index, position = region.last, region.end


def _opens_at(sides: Sides, index: int, position: int) -> bool:
    if index == len(sides.blocks):
        return position == len(sides.expected)
    return sides.expected.startswith(sides.blocks[index].opening, position) and sides.echoes(index)


def _up_to_next_anchor(sides: Sides, index: int, start: int) -> Stretch:
    anchors, opening = sides.layout.anchors, sides.blocks[index].opening
    earliest = start
    if anchors[index] and sides.expected.startswith(opening, start):
        earliest += len(opening)
    for later in range(index + 1, len(anchors)):
        if (anchor := anchors[later]) and anchor.start >= earliest and sides.echoes(later):
            return Stretch(index, later, start, anchor.start)
    return Stretch(index, len(anchors), start, len(sides.expected))


def _is_silent(sides: Sides, region: Stretch) -> bool:
    """Whether the expected file fails to part these blocks for another reason than an edit."""
    anchors = sides.layout.anchors
    if not anchors[region.first] and not sides.echoes(region.first):
        return True
    return any(anchors[i] or not sides.echoes(i) for i in range(region.first + 1, region.last))
