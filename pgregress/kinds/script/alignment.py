"""This module lines an expected file up with a transcript, by the blocks of their script."""

from bisect import bisect_left, bisect_right
from typing import NamedTuple

from pgregress.kinds.script.layout import Layout
from pgregress.model.report import Edit
from pgregress.model.transcript import Step, Transcript


class Stretch(NamedTuple):
    """A Stretch is blocks first:last, and the bytes start:end of the expected file for them."""

    first: int
    last: int
    start: int
    end: int
    edit: Edit | None = None
    echo_end: int = 0  # with an edit: where the old SQL ends in the expected file


class Alignment:
    def __init__(self, layout: Layout, transcript: Transcript) -> None:
        self.layout = layout
        self.blocks = layout.blocks
        self.expected = layout.expected
        self.transcript = transcript
        ends, size = transcript.line_ends, len(transcript.output)
        inner = [
            ends[b.end_line - 1] if b.end_line <= len(ends) else size for b in self.blocks[:-1]
        ]
        self.bounds = [0, *inner, size]
        self._step_lines = [step.end_line for step in transcript.steps]

    def actual(self, first: int, last: int | None = None) -> bytes:
        """Return the echo and output of one block, or of blocks first:last."""
        end = self.bounds[first + 1 if last is None else last]
        return self.transcript.output[self.bounds[first] : end]

    def steps(self, index: int) -> list[Step]:
        block = self.blocks[index]
        start = bisect_left(self._step_lines, block.line)
        return self.transcript.steps[start : bisect_right(self._step_lines, block.end_line, start)]

    def failed_to_run(self, index: int) -> bool:
        """Return whether a block met a fault or never ran. It fails even if its text agrees."""
        steps = self.steps(index)
        return any(step.fault for step in steps) if steps else self.blocks[index].counts

    def echoes(self, index: int) -> bool:
        """Return whether psql echoed the block, or would have if it had got there."""
        block = self.blocks[index]
        # An echo starts a line. An error's `LINE 1:` holds the same text further right.
        was_echoed = b"\n" + block.echo[0] in b"\n" + self.actual(index)
        return was_echoed or (block.echoed and not self.steps(index))
