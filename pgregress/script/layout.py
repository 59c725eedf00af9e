"""A script's statements, as its expected file shows them.

It takes both files: only the output tells whether a COPY's inline data was read, which branch of
an `\\if` ran, and whether a `\\quit` did.
"""

import re
from functools import cached_property

from pgregress.script.anchors import Anchor, find_anchors
from pgregress.script.branches import live_statements
from pgregress.script.copies import CopyWitness
from pgregress.script.golden import clean_expected, clean_sql
from pgregress.script.statements import Statement, script_lines, split_statements

# psql complains of an unknown command even in a branch that it passes over.
_NO_EVIDENCE = re.compile(rb"(?:invalid command \\[^\n]*\n)*")
_ALWAYS_PRINTS = re.compile(
    rb"(?is)\s*(?:(?:select|show|values|explain)\b(?!.*(?:\\|\binto\b))|\\echo\s)"
)


class Layout:
    def __init__(self, sql: bytes, expected: bytes) -> None:
        self.expected = expected
        self.lines = lines = script_lines(sql)
        # Everything that psql echoes, in order: inactive branches and closing comments too.
        self.blocks = list(split_statements(lines, CopyWitness(lines, expected).data_end))
        if not self.blocks:  # whatever the expected file holds needs a place to differ
            self.blocks.append(Statement(1, 1, b"", (b"",), echoed=False, counts=False))
        self.skipped_itself = False
        if any(block.commands and (block.quits or block.is_conditional) for block in self.blocks):
            self._follow_control_flow()
        self.statements = [block for block in self.blocks if block.counts]

    @cached_property
    def anchors(self) -> list[Anchor | None]:
        """For each block. A run that matches whole seldom needs them."""
        return find_anchors(self.blocks, self.expected)

    def expected_output(self, index: int) -> bytes:
        """What follows a block's echo; nothing where the echo does not part it from the next."""
        anchor, *following = self.anchors[index : index + 2]
        if anchor is None or None in following:
            return b""
        return self.expected[
            anchor.echo_end : following[0].start if following and following[0] else None
        ]

    def _follow_control_flow(self) -> None:
        blocks, anchors = self.blocks, self.anchors
        last_shown = max((i for i, anchor in enumerate(anchors) if anchor), default=-1)
        acted = [self._acted(index, last_shown) for index in range(len(blocks))]
        for block, live in zip(blocks, live_statements(blocks, acted), strict=True):
            block.counts &= live
        for index, block in enumerate(blocks):
            if block.quits and block.counts and (acted[index] or not block.is_conditional):
                self.skipped_itself = any(later.is_work for later in blocks[index + 1 :])
                del blocks[index + 1 :], anchors[index + 1 :]
                break

    def _acted(self, index: int, last_shown: int) -> bool | None:
        block, anchor = self.blocks[index], self.anchors[index]
        if anchor is None:
            return None
        if block.quits:
            return index == last_shown
        following = self.anchors[index + 1] if index < last_shown else None
        if following is None:
            return None
        if not _NO_EVIDENCE.fullmatch(self.expected, anchor.echo_end, following.start):
            return True
        return False if _ALWAYS_PRINTS.match(block.text) else None


def layout(sql: bytes, expected: bytes) -> Layout:
    """Both as `golden` cleans them. `expected` is empty for a test that has none yet."""
    return Layout(sql, expected)


def layout_as_saved(raw_sql: bytes, expected_file: bytes | None) -> Layout:
    """From the contents of the two files as they lie on disk."""
    expected = [] if expected_file is None else [clean_expected(expected_file)]
    return Layout(clean_sql(raw_sql, expected), b"".join(expected))
