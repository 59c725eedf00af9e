"""Pairs blocks where all is echoed, so that SQL which only one side has must be an edit."""

from collections.abc import Iterator

from pgregress.judge.pairing.sides import Sides, Stretch
from pgregress.model.report import Edit
from pgregress.script.leftovers import Leftover, leftovers
from pgregress.script.output import Text, parse_output

# How far to look for the old statement that a new one is most like, and how much of each to read.
_LOOKAHEAD = 20
_LIKENESS_BYTES = 2000


def through_edits(sides: Sides, region: Stretch) -> Iterator[Stretch]:
    """Only the first block of `region` can be in the expected file."""
    first, last, start, end = region[:4]
    block, anchor = sides.blocks[first], sides.layout.anchors[first]
    opens = sides.expected.startswith(block.opening, start, end)
    if not opens and not (anchor and start <= anchor.start < end):
        yield from _paired(sides, region, _all_old(sides, start, end))
        return
    if not opens and anchor and start < anchor.start:
        before = Stretch(first, first, start, anchor.start)
        yield from _paired(sides, before, _all_old(sides, start, anchor.start))
        start = anchor.start

    echo_end = start + len(block.lead) if opens or not anchor else anchor.at
    for piece in block.echo:
        if (found := sides.expected.find(piece, echo_end, end)) >= 0:
            echo_end = found + len(piece)
    old = _old_after(sides, region, echo_end)
    own_end = old[0].start if old else end
    if sides.expected[start:own_end] != sides.actual(first) or sides.is_troubled(first):
        edit = None if sides.expected.startswith(block.opening, start) else Edit.EDITED
        yield Stretch(first, first + 1, start, own_end, edit, echo_end)
    yield from _paired(sides, Stretch(first + 1, last, own_end, end), old)


def _old_after(sides: Sides, region: Stretch, echo_end: int) -> list[Leftover]:
    """Statements that follow the first block's output in the expected file, and nowhere else."""
    block = sides.blocks[region.first]
    no_new_sql = region.last - region.first == 1
    printed = sides.actual(region.first).removeprefix(block.opening)
    echoes = not block.queries and [name for name, _ in block.commands] in (["echo"], ["warn"])
    if no_new_sql and (sides.is_troubled(region.first) or (block.prints_sql and not echoes)):
        return []
    if echoes:  # whatever it printed before, that took as many lines as now
        for _ in range(printed.count(b"\n")):
            echo_end = sides.expected.find(b"\n", echo_end, region.end) + 1 or region.end
    old = leftovers(sides.expected, echo_end, region.end, frozenset(printed.split(b"\n")))
    if old and no_new_sql and not echoes:
        # Where bare text has changed, nothing shows where it ends: a view's definition, say.
        own = sides.expected[echo_end : old[0].start]
        if own != printed and (_has_bare_text(own) or _has_bare_text(printed)):
            return []
    return old


def _has_bare_text(output: bytes) -> bool:
    return any(isinstance(part, Text) and any(part.lines) for part in parse_output(output))


def _all_old(sides: Sides, start: int, end: int) -> list[Leftover]:
    old = leftovers(sides.expected, start, end, frozenset())
    unexplained_end = old[0].start if old else end
    return [Leftover(start, start, unexplained_end), *old] if start < unexplained_end else old


def _paired(sides: Sides, region: Stretch, old: list[Leftover]) -> Iterator[Stretch]:
    """Takes each new block for an edit of the old one most like it, or else as added."""
    position, taken = region.start, 0
    for index in range(region.first, region.last):
        partner = _partner(sides, range(index, region.last), old, taken)
        if partner is None:
            yield Stretch(index, index + 1, position, position, Edit.ADDED, position)
            continue
        yield from _removed(index, old[taken:partner])
        start, echo_end, position = old[partner]
        if sides.expected[start:position] != sides.actual(index) or sides.is_troubled(index):
            yield Stretch(index, index + 1, start, position, Edit.EDITED, echo_end)
        taken = partner + 1
    yield from _removed(region.last, old[taken:])


def _removed(before: int, old: list[Leftover]) -> Iterator[Stretch]:
    for start, echo_end, end in old:
        yield Stretch(before, before, start, end, Edit.REMOVED, echo_end)


def _partner(sides: Sides, new: range, old: list[Leftover], taken: int) -> int | None:
    """Which of old[taken:] the first of the `new` blocks replaces."""
    if taken == len(old):
        return None
    from rapidfuzz.distance import Indel

    def likeness(index: int, partner: Leftover) -> float:
        was = sides.expected[partner.start : partner.echo_end][:_LIKENESS_BYTES]
        return Indel.normalized_similarity(sides.blocks[index].opening[:_LIKENESS_BYTES], was)

    spare = len(old) - taken - len(new)
    skips = range(min(abs(spare), _LOOKAHEAD) + 1)
    if spare >= 0:
        return taken + max(skips, key=lambda skip: likeness(new[0], old[taken + skip]))
    return None if max(skips, key=lambda skip: likeness(new[skip], old[taken])) else taken
