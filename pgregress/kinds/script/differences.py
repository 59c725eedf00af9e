"""This module turns each stretch that does not agree into a Difference with a verdict."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property

from pgregress.judge.classify import Observed, classify, trimmed
from pgregress.judge.diff import NumberedLines, split_lines, unified
from pgregress.judge.internal import internal_signature
from pgregress.judge.masks import Masker
from pgregress.judge.queries import Definitions, queries_of
from pgregress.kinds.base import Comparison
from pgregress.kinds.script.alignment import Alignment, Stretch
from pgregress.kinds.script.echo_off import through_silence
from pgregress.kinds.script.edits import through_edits
from pgregress.model.masks import Mask, with_nulls
from pgregress.model.plan import PlannedTest
from pgregress.model.report import Difference, Edit
from pgregress.model.text import SHOWN_BYTES, shortened, shown
from pgregress.model.transcript import Fault, Step
from pgregress.model.verdicts import TOLERABLE, Verdict
from pgregress.script.output import (
    Grid,
    Message,
    first_line,
    message_lines,
    parse_output,
    starts_message,
)
from pgregress.script.statements import Statement

_FAULT_VERDICTS = {
    Fault.LOST: Verdict.CRASH,
    Fault.TIMEOUT: Verdict.TIMEOUT,
    Fault.UNSUPPORTED: Verdict.NOT_RUN,
    Fault.RULED_OUT: Verdict.NOT_RUN,
    Fault.INTERRUPTED: Verdict.NOT_RUN,
}
_MAY_CHANGE_FORMAT = re.compile(
    rb"(?m)\\(?:(?:a|H|html|i|ir|include\w*)\b|pset\s+(?:format|border)\b|gx?\s*\()|^\s*:\w"
).search
_DEFINITION = re.compile(rb"(?i)\b(prepare|declare)\s++([^\s(]+)")


def add_differences(
    comparison: Comparison, alignment: Alignment, test: PlannedTest, is_new: bool
) -> None:
    """Describe each stretch that does not agree. In a new test, only a fault is a difference."""
    masks = with_nulls(test.masks, alignment.transcript.null_texts)
    describer = Describer(alignment, masks, test.internal)
    for stretch in disagreements(alignment):
        indexes = range(stretch.first, stretch.last)
        blocks = [alignment.blocks[index] for index in indexes or [max(stretch.first - 1, 0)]]
        if test.only is not None and not test.only.overlaps(blocks[0].line, blocks[-1].end_line):
            continue
        if is_new and not any(step.fault for index in indexes for step in alignment.steps(index)):
            continue
        if difference := describer.describe(stretch):
            comparison.differences.append(difference)
        else:
            comparison.masked += sum(block.counts for block in blocks)


def difference_between(
    sql: bytes,
    expected: bytes,
    actual: bytes,
    steps: Sequence[Step],
    internal: Sequence[str] = (),
    definitions: Definitions | None = None,
    imitates_messages: bool = False,
    dropped_lines: int = 0,
) -> Difference:
    """Describe two outputs that are known to differ. The caller fills in the place."""
    failures = [step for step in steps if step.sqlstate is not None]
    surprise = next((step for step in failures if step.error not in expected), None)
    failed = surprise or next(iter(failures), None)
    faulty = next((step for step in steps if step.fault), None)
    difference = Difference(0, 0, Verdict.NOT_RUN, sql=shortened(sql.rstrip(b"\n")))
    difference.expected, difference.actual = shortened(expected), shortened(actual)
    if failed:
        difference.sqlstate = failed.sqlstate or None
        difference.message = first_line(failed.error[:500])
    if faulty and faulty.fault:
        difference.verdict = _FAULT_VERDICTS[faulty.fault]
        difference.message = faulty.detail or difference.message
    elif steps:
        if failed and failed.error and not starts_message(failed.error):
            # Some engines send no severity, so that psql prints the bare message.
            actual = actual.replace(failed.error, b"ERROR:  " + failed.error, 1)
        results = [
            each if each.bare else each._replace(row_count=max(each.row_count - dropped_lines, 0))
            for step in steps
            for each in step.results
        ]
        observed = Observed(results, imitates_messages)
        verdicts = classify(sql, expected, actual, observed, definitions)
        difference.verdict, *difference.also = verdicts or [Verdict.WRONG_RESULT]
        if surprise and difference.verdict in (Verdict.UNEXPECTED_ERROR, Verdict.OTHER_ERROR):
            innocent = (difference.sql, difference.expected)
            error = shown(surprise.error)
            if signature := internal_signature(error, surprise.sqlstate, innocent, internal):
                difference.verdict, difference.group = Verdict.INTERNAL, signature
    return difference


class Describer:
    """A Describer describes the stretches of one file."""

    def __init__(
        self, alignment: Alignment, masks: Sequence[Mask], internal: Sequence[str]
    ) -> None:
        self._alignment = alignment
        self._masker, self._readable = Masker(masks), Masker(masks, for_reading=True)
        self._internal = internal
        self._expected = NumberedLines(alignment.expected)
        self._actual = NumberedLines(alignment.transcript.output)

    def describe(self, stretch: Stretch) -> Difference | None:
        """Return the stretch's difference, or None if masks make the two sides agree."""
        alignment, indexes = self._alignment, range(stretch.first, stretch.last)
        blocks = alignment.blocks[stretch.first : stretch.last]
        echoed = [alignment.blocks[index] for index in indexes if alignment.echoes(index)]
        echo = [piece for block in echoed for piece in (block.lead, *block.echo) if piece]
        old, new = alignment.expected[stretch.start : stretch.end], alignment.actual(*stretch[:2])
        old_echo = [alignment.expected[stretch.start : stretch.echo_end]] if stretch.edit else echo
        stored = self._masker and old == mask_block(new, echo, self._masker, True)[0]
        sides = (old, old_echo), (new, echo)
        old, expected = mask_block(old, old_echo, self._masker)
        new, actual = mask_block(new, echo, self._masker)
        failed_to_run = any(map(alignment.failed_to_run, indexes))
        if (old == new or stored) and not failed_to_run:
            return None

        steps = [step for index in indexes for step in alignment.steps(index)]
        sql = b"".join(block.text for block in blocks) if blocks else old_echo[0]
        definitions = self._definitions_before(stretch.first)
        imitates = self._imitates(stretch, sql)
        dropped = sides[1][0].count(b"\n") - new.count(b"\n")
        difference = difference_between(
            sql, expected, actual, steps, self._internal, definitions, imitates, dropped
        )
        only_spaces = trimmed(old) == trimmed(new)
        if (
            stretch.end == len(alignment.expected)
            and _only_endings_differ(old, new)
            and not failed_to_run
        ):
            difference.message = "the expected file ends in other newlines than psql prints"
            only_spaces = old + b"\n" == new and not old.endswith(b"\n")
            only_spaces |= not _may_end_in_an_empty_row(sql, actual)
        if only_spaces and not failed_to_run:
            difference.verdict, difference.also = Verdict.WHITESPACE, []
        else:
            _worsen_if_edited(
                difference, stretch, failed_to_run, was_reached=bool(new) or not echoed
            )
        self._place(difference, stretch, blocks)
        if self._masker:
            (old, expected), (new, actual) = (mask_block(*each, self._readable) for each in sides)
            difference.expected, difference.actual = shortened(expected), shortened(actual)
        lines = (
            self._expected.number(difference.expected_span[0]),
            self._actual.number(difference.actual_span[0]),
        )
        difference.diff = shown_diff(old, new, *lines)
        return difference

    def _imitates(self, stretch: Stretch, sql: bytes) -> bool:
        """Return whether the stretch may have printed text that only reads like a message."""
        alignment, transcript = self._alignment, self._alignment.transcript
        if not transcript.exact:
            bare = any(query.prints_bare_text for query in queries_of(sql))
            return bare or stretch.last > self._first_format_change
        start, end = alignment.bounds[stretch.first], alignment.bounds[stretch.last]
        first, last = (bisect_left(transcript.messages, (at, 0)) for at in (start, end))
        edges = [start, *(at for span in transcript.messages[first:last] for at in span), end]
        others = (transcript.output[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))
        # A function's body is echoed, and may hold such lines too.
        return sum(len(message_lines(text)) for text in others) > len(message_lines(sql))

    @cached_property
    def _first_format_change(self) -> int:
        """Return the index of the first block from which rows may be printed in another format."""
        blocks = self._alignment.blocks
        changing = (n for n, block in enumerate(blocks) if _MAY_CHANGE_FORMAT(block.text))
        return next(changing, len(blocks))

    def _place(self, difference: Difference, stretch: Stretch, blocks: list[Statement]) -> None:
        alignment = self._alignment
        if blocks:
            difference.line, difference.end_line = blocks[0].line, blocks[-1].end_line
        else:
            # What looks like removed SQL may be the previous statement's output, so it stands on
            # that statement's last line, where it fails any slice that holds it.
            previous = alignment.blocks[stretch.first - 1].end_line if stretch.first else 0
            difference.line = difference.end_line = previous or alignment.blocks[0].line
        difference.statements = sum(block.counts for block in blocks)
        difference.expected_span = stretch.start, stretch.end
        difference.actual_span = alignment.bounds[stretch.first], alignment.bounds[stretch.last]

    def _definitions_before(self, index: int) -> Definitions:
        def find(keyword: bytes, name: bytes) -> bytes | None:
            places = self._definitions.get((keyword, name.lower()), [])
            latest = bisect_right(places, index)
            block = self._alignment.blocks[places[latest - 1]] if latest else None
            # On a shared line or in a function's body, it is only sure that the old one is gone.
            is_whole = block and block.queries == 1 and _DEFINITION.match(block.text.lstrip())
            return block.text if block and is_whole and block.counts else None

        return find

    @cached_property
    def _definitions(self) -> dict[tuple[bytes, bytes], list[int]]:
        places: dict[tuple[bytes, bytes], list[int]] = {}
        for index, block in enumerate(self._alignment.blocks):
            for keyword, name in _DEFINITION.findall(block.text.lower()):
                places.setdefault((keyword, name), []).append(index)
        return places


def _worsen_if_edited(
    difference: Difference, stretch: Stretch, failed_to_run: bool, was_reached: bool
) -> None:
    """Worsen a lesser verdict that would cover for edited SQL, or a statement that did not run."""
    if not was_reached:
        return
    difference.edit = stretch.edit
    # Comments and inactive branches run nothing, yet their text can differ.
    idle_block_differs = not failed_to_run and difference.verdict is Verdict.NOT_RUN
    if (idle_block_differs and stretch.edit is not Edit.REMOVED) or (
        difference.verdict in TOLERABLE and (stretch.edit or failed_to_run)
    ):
        difference.verdict, difference.also = Verdict.WRONG_RESULT, []
    if stretch.edit and not difference.message:
        difference.message = f"SQL was {stretch.edit} after the expected file was written"


def _only_endings_differ(old: bytes, new: bytes) -> bool:
    """Return whether only the last newlines differ, as when an editor has dropped a blank line."""
    old, new = trimmed(old), trimmed(new)
    return old != new and old.rstrip(b"\n") == new.rstrip(b"\n")


def _may_end_in_an_empty_row(sql: bytes, output: bytes) -> bool:
    parts = parse_output(output)
    is_closed = any(isinstance(p, Grid) or (isinstance(p, Message) and p.is_error) for p in parts)
    return len(queries_of(sql)) > is_closed


def mask_block(
    text: bytes, echo: Sequence[bytes], masker: Masker, without_padding: bool = False
) -> tuple[bytes, bytes]:
    """Return `text` with all but its `echo` masked, and also that masked output alone."""
    whole, outputs = [], []
    position = 0
    for piece in echo:
        if (found := text.find(piece, position)) >= 0:
            outputs.append(masker.apply(text[position:found], without_padding))
            whole += [outputs[-1], piece]
            position = found + len(piece)
    outputs.append(masker.apply(text[position:], without_padding))
    return b"".join([*whole, outputs[-1]]), b"".join(outputs)


def shown_diff(old: bytes, new: bytes, old_line: int, new_line: int) -> str:
    """Return a difference's hunks, given the lines of their files on which the texts start."""
    return shown(unified(*_around_first_change(old, new, old_line, new_line)))


def _around_first_change(
    old: bytes, new: bytes, old_line: int, new_line: int
) -> tuple[bytes, bytes, int, int]:
    """Cut huge outputs for display, starting a little before they first differ."""
    if len(old) + len(new) <= 8 * SHOWN_BYTES:
        return old, new, old_line, new_line
    ours, theirs = split_lines(old), split_lines(new)
    same = next(
        (i for i, pair in enumerate(zip(ours, theirs, strict=False)) if pair[0] != pair[1]), None
    )
    first = max((min(len(ours), len(theirs)) if same is None else same) - 3, 0)
    old, new = (b"".join(lines[first : first + 500])[: 4 * SHOWN_BYTES] for lines in (ours, theirs))
    return old, new, old_line + first, new_line + first


def disagreements(alignment: Alignment) -> Iterator[Stretch]:
    """Yield the stretches that differ, in order. All between them is the same on both sides."""
    index = position = 0
    while index < len(alignment.blocks):
        actual = alignment.actual(index)
        end = position + len(actual)
        if (
            alignment.expected.startswith(actual, position)
            and _opens_at(alignment, index + 1, end)
            and not alignment.failed_to_run(index)
        ):
            index, position = index + 1, end
            continue
        region = _up_to_next_anchor(alignment, index, position)
        yield from (through_silence if _is_silent(alignment, region) else through_edits)(
            alignment, region
        )
        index, position = region.last, region.end


def _opens_at(alignment: Alignment, index: int, position: int) -> bool:
    if index == len(alignment.blocks):
        return position == len(alignment.expected)
    return alignment.expected.startswith(
        alignment.blocks[index].opening, position
    ) and alignment.echoes(index)


def _up_to_next_anchor(alignment: Alignment, index: int, start: int) -> Stretch:
    anchors, opening = alignment.layout.anchors, alignment.blocks[index].opening
    earliest = start
    if anchors[index] and alignment.expected.startswith(opening, start):
        earliest += len(opening)
    for later in range(index + 1, len(anchors)):
        if (anchor := anchors[later]) and anchor.start >= earliest and alignment.echoes(later):
            return Stretch(index, later, start, anchor.start)
    return Stretch(index, len(anchors), start, len(alignment.expected))


def _is_silent(alignment: Alignment, region: Stretch) -> bool:
    """Return whether these blocks cannot be told apart because ECHO is off, and not by an edit."""
    anchors = alignment.layout.anchors
    if not anchors[region.first] and not alignment.echoes(region.first):
        return True
    return any(anchors[i] or not alignment.echoes(i) for i in range(region.first + 1, region.last))
