"""Where ECHO is off, only output that both sides have can tell statements apart."""

from collections import Counter
from collections.abc import Iterator

from pgregress.judge.queries import queries_of
from pgregress.kinds.script.alignment import Alignment, Stretch
from pgregress.script.output import Message, parse_output

# How often to search the expected file in vain for output that both sides have.
_MOST_MISSES = 20


def through_silence(alignment: Alignment, region: Stretch) -> Iterator[Stretch]:
    """Yield the narrowest stretches of a region without echoes that hold its differences."""
    first, last, start, end = region[:4]
    if not alignment.transcript.exact:
        failed_to_run = any(map(alignment.failed_to_run, range(first, last)))
        if failed_to_run or alignment.actual(first, last) != alignment.expected[start:end]:
            yield region
        return
    landmarks = _landmarks(alignment, region)
    while first < last:
        piece = _up_to_agreement(alignment, Stretch(first, last, start, end), landmarks)
        if narrowed := _narrowed(alignment, piece):
            yield narrowed
        first, start = piece.last, piece.end


def _landmarks(alignment: Alignment, region: Stretch) -> set[bytes]:
    """Return the outputs that only one block printed, and whose lines the expected file has."""
    copies = Counter(map(alignment.actual, range(region.first, region.last)))
    lines = {b"", *alignment.expected[region.start : region.end].split(b"\n")}
    unique = (text for text, count in copies.items() if text and count == 1)
    return {text for text in unique if lines.issuperset(text.split(b"\n"))}


def _up_to_agreement(alignment: Alignment, region: Stretch, landmarks: set[bytes]) -> Stretch:
    """Cut the region at the first landmark that follows a disagreement."""
    rest = _without_agreeing_front(alignment, region)
    tries = _MOST_MISSES
    for later in range(rest.first + 1, rest.last):
        text = alignment.actual(later)
        if text in landmarks:
            found = alignment.expected.find(b"\n" + text, max(rest.start - 1, 0), rest.end)
            if found >= 0:
                return region._replace(last=later, end=found + 1)
            if not (tries := tries - 1):
                break
    return region


def _without_agreeing_front(alignment: Alignment, region: Stretch) -> Stretch:
    first, last, start, end = region[:4]
    while first < last and not alignment.failed_to_run(first):
        text = alignment.actual(first)
        if not alignment.expected.startswith(text, start, end):
            break
        first, start = first + 1, start + len(text)
    return Stretch(first, last, start, end)


def _narrowed(alignment: Alignment, region: Stretch) -> Stretch | None:
    """Return the region without the blocks at its ends that had no part in the difference."""
    first, last, start, end = _without_agreeing_front(alignment, region)[:4]
    while first < last and not alignment.failed_to_run(last - 1):
        text = alignment.actual(last - 1)
        if not alignment.expected.endswith(text, start, end):
            break
        last, end = last - 1, end - len(text)
    if first == last and start == end:
        return None
    if last - first == 1 and _shape(alignment.actual(first)) == _shape(
        alignment.expected[start:end]
    ):
        return Stretch(first, last, start, end)

    if first < last:
        return _with_suspects(alignment, Stretch(first, last, start, end), region)

    # With no block left at all, the nearest that printed something are suspects too.
    first, last = _with_silent_neighbours(alignment, first, last, region)
    if first > region.first:
        first, start = first - 1, start - len(alignment.actual(first - 1))
    if last < region.last:
        last, end = last + 1, end + len(alignment.actual(last))
    return Stretch(first, last, start, end)


def _with_suspects(alignment: Alignment, core: Stretch, region: Stretch) -> Stretch:
    """Widen a stretch to the silent neighbours that may have printed its missing output."""
    wanted = parse_output(alignment.expected[core.start : core.end])
    any_could = any(isinstance(part, Message) for part in wanted)
    suspects = [
        index
        for index in range(*_with_silent_neighbours(alignment, core.first, core.last, region))
        if core.first <= index < core.last
        or any_could
        or (wanted and queries_of(alignment.blocks[index].text))
    ]
    return core._replace(first=suspects[0], last=suspects[-1] + 1)


def _with_silent_neighbours(
    alignment: Alignment, first: int, last: int, region: Stretch
) -> tuple[int, int]:
    while first > region.first and not alignment.actual(first - 1):
        first -= 1
    while last < region.last and not alignment.actual(last):
        last += 1
    return first, last


def _shape(output: bytes) -> list[object]:
    parts = parse_output(output)
    return [part.severity if isinstance(part, Message) else type(part) for part in parts]
