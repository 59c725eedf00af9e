"""Where all is echoed, SQL that only one side has was edited. This module pairs old with new."""

from collections.abc import Iterator

from rapidfuzz.distance import Indel

from pgregress.kinds.script.alignment import Alignment, Stretch
from pgregress.kinds.script.layout import Layout
from pgregress.kinds.script.removed_statements import RemovedStatement, removed_statements
from pgregress.model.report import Edit
from pgregress.script.output import Text, parse_output

# How far to look for the old statement that a new one is most like, and how much of each to read.
_LOOKAHEAD = 20
_LIKENESS_BYTES = 2000


def count_edits(shown: Layout) -> int:
    """Return how many statements only the script has, or only its expected file seems to have."""
    pairs = zip(shown.blocks, shown.anchors, strict=True)
    added = sum(block.echoed and block.counts and not anchor for block, anchor in pairs)
    outputs = (each.output for each in shown.printouts() if b"\\" not in each.sql)
    return added + sum(len(removed_statements(each, 0, len(each), frozenset())) for each in outputs)


def through_edits(alignment: Alignment, region: Stretch) -> Iterator[Stretch]:
    """Yield a region's stretches. Only its first block can be in the expected file."""
    first, last, start, end = region[:4]
    block, anchor = alignment.blocks[first], alignment.layout.anchors[first]
    opens = alignment.expected.startswith(block.opening, start, end)
    if not opens and not (anchor and start <= anchor.start < end):
        yield from _paired(alignment, region, _all_old(alignment, start, end))
        return
    if not opens and anchor and start < anchor.start:
        before = Stretch(first, first, start, anchor.start)
        yield from _paired(alignment, before, _all_old(alignment, start, anchor.start))
        start = anchor.start

    echo_end = start + len(block.lead) if opens or not anchor else anchor.at
    for piece in block.echo:
        if (found := alignment.expected.find(piece, echo_end, end)) >= 0:
            echo_end = found + len(piece)
    old = _old_after(alignment, region, echo_end)
    own_end = old[0].start if old else end
    if alignment.expected[start:own_end] != alignment.actual(first) or alignment.failed_to_run(
        first
    ):
        edit = None if alignment.expected.startswith(block.opening, start) else Edit.EDITED
        yield Stretch(first, first + 1, start, own_end, edit, echo_end)
    yield from _paired(alignment, Stretch(first + 1, last, own_end, end), old)


def _old_after(alignment: Alignment, region: Stretch, echo_end: int) -> list[RemovedStatement]:
    """Return the statements that only the expected file has after the first block's output."""
    block = alignment.blocks[region.first]
    no_new_sql = region.last - region.first == 1
    printed = alignment.actual(region.first).removeprefix(block.opening)
    echoes = not block.queries and [name for name, _ in block.commands] in (["echo"], ["warn"])
    if no_new_sql and (alignment.failed_to_run(region.first) or (block.prints_sql and not echoes)):
        return []
    if echoes:  # whatever it printed before, that took as many lines as now
        for _ in range(printed.count(b"\n")):
            echo_end = alignment.expected.find(b"\n", echo_end, region.end) + 1 or region.end
    old = removed_statements(
        alignment.expected, echo_end, region.end, frozenset(printed.split(b"\n"))
    )
    if old and no_new_sql and not echoes:
        # Where bare text has changed, nothing shows where it ends: a view's definition, say.
        own = alignment.expected[echo_end : old[0].start]
        if own != printed and (_has_bare_text(own) or _has_bare_text(printed)):
            return []
    return old


def _has_bare_text(output: bytes) -> bool:
    return any(isinstance(part, Text) and any(part.lines) for part in parse_output(output))


def _all_old(alignment: Alignment, start: int, end: int) -> list[RemovedStatement]:
    old = removed_statements(alignment.expected, start, end, frozenset())
    unexplained_end = old[0].start if old else end
    return (
        [RemovedStatement(start, start, unexplained_end), *old] if start < unexplained_end else old
    )


def _paired(
    alignment: Alignment, region: Stretch, old: list[RemovedStatement]
) -> Iterator[Stretch]:
    """Take each new block as an edit of the old one that is most like it, or else as added."""
    position, taken = region.start, 0
    for index in range(region.first, region.last):
        partner = _partner(alignment, range(index, region.last), old, taken)
        if partner is None:
            yield Stretch(index, index + 1, position, position, Edit.ADDED, position)
            continue
        yield from _removed(index, old[taken:partner])
        start, echo_end, position = old[partner]
        if alignment.expected[start:position] != alignment.actual(index) or alignment.failed_to_run(
            index
        ):
            yield Stretch(index, index + 1, start, position, Edit.EDITED, echo_end)
        taken = partner + 1
    yield from _removed(region.last, old[taken:])


def _removed(before: int, old: list[RemovedStatement]) -> Iterator[Stretch]:
    for start, echo_end, end in old:
        yield Stretch(before, before, start, end, Edit.REMOVED, echo_end)


def _partner(
    alignment: Alignment, new: range, old: list[RemovedStatement], taken: int
) -> int | None:
    """Return which of old[taken:] the first of the `new` blocks replaces, if any."""
    if taken == len(old):
        return None

    def likeness(index: int, partner: RemovedStatement) -> float:
        was = alignment.expected[partner.start : partner.echo_end][:_LIKENESS_BYTES]
        return Indel.normalized_similarity(alignment.blocks[index].opening[:_LIKENESS_BYTES], was)

    spare = len(old) - taken - len(new)
    skips = range(min(abs(spare), _LOOKAHEAD) + 1)
    if spare >= 0:
        return taken + max(skips, key=lambda skip: likeness(new[0], old[taken + skip]))
    return None if max(skips, key=lambda skip: likeness(new[skip], old[taken])) else taken
