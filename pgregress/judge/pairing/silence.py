"""Pairs blocks where ECHO is off, so that only output which both sides have can part them."""

from collections import Counter
from collections.abc import Iterator

from pgregress.judge.outputs.queries import queries_of
from pgregress.judge.pairing.sides import Sides, Stretch
from pgregress.script.output import Message, parse_output

# How often to search the expected file in vain for output that both sides have.
_MOST_MISSES = 20


def through_silence(sides: Sides, region: Stretch) -> Iterator[Stretch]:
    first, last, start, end = region[:4]
    if not sides.transcript.exact:
        troubled = any(map(sides.is_troubled, range(first, last)))
        if troubled or sides.actual(first, last) != sides.expected[start:end]:
            yield region
        return
    landmarks = _landmarks(sides, region)
    while first < last:
        piece = _up_to_agreement(sides, Stretch(first, last, start, end), landmarks)
        if narrowed := _narrowed(sides, piece):
            yield narrowed
        first, start = piece.last, piece.end


def _landmarks(sides: Sides, region: Stretch) -> set[bytes]:
    """The outputs that only one block printed, and whose lines the expected file has."""
    copies = Counter(map(sides.actual, range(region.first, region.last)))
    lines = {b"", *sides.expected[region.start : region.end].split(b"\n")}
    unique = (text for text, count in copies.items() if text and count == 1)
    return {text for text in unique if lines.issuperset(text.split(b"\n"))}


def _up_to_agreement(sides: Sides, region: Stretch, landmarks: set[bytes]) -> Stretch:
    """Ends at the first block past the next disagreement whose output is unmistakable."""
    rest = _without_agreeing_front(sides, region)
    tries = _MOST_MISSES
    for later in range(rest.first + 1, rest.last):
        text = sides.actual(later)
        if text in landmarks:
            found = sides.expected.find(b"\n" + text, max(rest.start - 1, 0), rest.end)
            if found >= 0:
                return region._replace(last=later, end=found + 1)
            if not (tries := tries - 1):
                break
    return region


def _without_agreeing_front(sides: Sides, region: Stretch) -> Stretch:
    first, last, start, end = region[:4]
    while first < last and not sides.is_troubled(first):
        text = sides.actual(first)
        if not sides.expected.startswith(text, start, end):
            break
        first, start = first + 1, start + len(text)
    return Stretch(first, last, start, end)


def _narrowed(sides: Sides, region: Stretch) -> Stretch | None:
    """`region` less the blocks at its ends that cannot have had a part in the difference."""
    first, last, start, end = _without_agreeing_front(sides, region)[:4]
    while first < last and not sides.is_troubled(last - 1):
        text = sides.actual(last - 1)
        if not sides.expected.endswith(text, start, end):
            break
        last, end = last - 1, end - len(text)
    if first == last and start == end:
        return None
    if last - first == 1 and _shape(sides.actual(first)) == _shape(sides.expected[start:end]):
        return Stretch(first, last, start, end)

    if first < last:
        return _with_suspects(sides, Stretch(first, last, start, end), region)

    # With no block left at all, the nearest that printed something are suspects too.
    first, last = _with_silent_neighbours(sides, first, last, region)
    if first > region.first:
        first, start = first - 1, start - len(sides.actual(first - 1))
    if last < region.last:
        last, end = last + 1, end + len(sides.actual(last))
    return Stretch(first, last, start, end)


def _with_suspects(sides: Sides, core: Stretch, region: Stretch) -> Stretch:
    """Output is missing or of another kind, so it may be that of a neighbour that printed none."""
    wanted = parse_output(sides.expected[core.start : core.end])
    any_could = any(isinstance(part, Message) for part in wanted)
    suspects = [
        index
        for index in range(*_with_silent_neighbours(sides, core.first, core.last, region))
        if core.first <= index < core.last
        or any_could
        or (wanted and queries_of(sides.blocks[index].text))
    ]
    return core._replace(first=suspects[0], last=suspects[-1] + 1)


def _with_silent_neighbours(
    sides: Sides, first: int, last: int, region: Stretch
) -> tuple[int, int]:
    while first > region.first and not sides.actual(first - 1):
        first -= 1
    while last < region.last and not sides.actual(last):
        last += 1
    return first, last


def _shape(output: bytes) -> list[object]:
    parts = parse_output(output)
    return [part.severity if isinstance(part, Message) else type(part) for part in parts]
