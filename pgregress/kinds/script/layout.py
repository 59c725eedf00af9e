"""A layout lists a script's statements as its expected file shows them.

It takes both files: only the output tells whether a COPY's inline data was read, which branch of an
`\\if` ran, and whether a `\\quit` did.
"""

import re
from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property, lru_cache
from operator import itemgetter

from msgspec import Struct

from pgregress.kinds.script.anchors import Anchor, find_anchors
from pgregress.model.transcript import Printout
from pgregress.script.output import starts_message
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
        """Return each block's anchor. A run that matches whole seldom needs them."""
        return find_anchors(self.blocks, self.expected)

    def printouts(self) -> list[Printout]:
        """Return each statement with what lies between its echo and the next statement's."""
        found, end = [], len(self.expected)
        for block, anchor in zip(reversed(self.blocks), reversed(self.anchors), strict=True):
            output = b""
            if anchor:
                output, end = self.expected[anchor.at + len(block.echo[0]) : end], anchor.start
                for piece in block.echo[1:]:  # Output can come between a statement's lines.
                    output = output.replace(piece, b"", 1)
            if block.counts:
                found.append(Printout(block.line, block.end_line, block.text, output))
        return found[::-1]

    def echo_between(self, start: int, end: int) -> list[bytes]:
        """Return the echoed text of the blocks that begin in this byte range, piece by piece."""
        first, last = (bisect_left(self._echoed, at, key=itemgetter(0)) for at in (start, end))
        blocks = (block for _, block in self._echoed[first:last])
        return [piece for block in blocks for piece in (block.lead, *block.echo) if piece]

    @cached_property
    def _echoed(self) -> list[tuple[int, Statement]]:
        pairs = zip(self.anchors, self.blocks, strict=True)
        return [(anchor.at, block) for anchor, block in pairs if anchor]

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


@lru_cache(maxsize=16)
def layout(sql: bytes, expected: bytes) -> Layout:
    """Return the layout of cleaned files. `expected` is empty for a test that has none yet."""
    return Layout(sql, expected)


_ANOTHER_COPY = re.compile(rb"(?i)\\?copy\b.*\bfrom\s+stdin\b")


class CopyWitness:
    """This tells whether a COPY read its inline data: psql echoes SQL, and does not echo data."""

    def __init__(self, lines: Sequence[bytes], output: bytes) -> None:
        self._lines = lines
        self._output = output
        self._position = 0

    def data_end(self, echo: bytes, first: int) -> int:
        """Return the index of the line after a COPY's data, or `first` if it was refused."""
        later = bisect_left(self._terminators, first)
        closed = later < len(self._terminators)
        end = self._terminators[later] + 1 if closed else len(self._lines)
        found = self._output.find(echo, self._position)
        if found < 0:
            found = self._output.find(echo)
        if found < 0:  # no evidence, so go by appearance
            taken = closed and not any(map(_ANOTHER_COPY.match, self._lines[first:end]))
        else:
            self._position = found + len(echo)
            taken = not self._echoes_data(first, end)
        return end if taken else first

    @cached_property
    def _terminators(self) -> list[int]:
        return [index for index, line in enumerate(self._lines) if line in (b"\\.", b"\\.\r")]

    def _echoes_data(self, first: int, end: int) -> bool:
        output, start = self._output, self._position
        resumed = self._find_line(end, len(output))
        limit = len(output) if resumed < 0 else output.find(b"\n", resumed) + 1
        data = self._find_line(first, limit)
        if data < 0:
            return False
        if data > start:
            return starts_message(output[start:data]) and b"ERROR:" in output[start:data]
        # With no error, either the branch was inactive or a COPY TO on this line printed the rows.
        return output.find(b"\n\\.", start - 1, limit) >= 0 or end == len(self._lines)

    def _find_line(self, index: int, limit: int) -> int:
        """Return where the output next echoes the first line from `index` on that is not blank."""
        while index < len(self._lines) and not self._lines[index]:
            index += 1
        if index == len(self._lines):
            return -1
        found = self._output.find(b"\n%s\n" % self._lines[index], self._position - 1, limit)
        return found + 1 if found >= 0 else -1


_TRUE = (b"true", b"t", b"on", b"yes", b"1")
_FALSE = (b"false", b"f", b"off", b"no", b"0")


class _Branch(Struct, eq=False):
    parent: "_Branch | None" = None
    siblings: "list[_Branch]" = []  # itself among them
    condition: bool | None = None  # where it is a literal
    ran: bool | None = None  # what the output shows

    def is_taken(self) -> bool:
        """Return whether this branch ran, given that its parent did."""
        if self.ran is not None or any(each.ran for each in self.siblings):
            return bool(self.ran)
        earlier = self.siblings[: self.siblings.index(self)]
        return bool(self.condition) and all(False in (e.condition, e.ran) for e in earlier)

    def is_live(self) -> bool:
        return self.parent is None or (self.is_taken() and self.parent.is_live())

    def prove_ran(self) -> None:
        self.ran = True
        if self.parent:
            self.parent.prove_ran()


def live_statements(statements: Sequence[Statement], acted: Sequence[bool | None]) -> list[bool]:
    """Return whether each statement ran. `acted` has what the output shows of each, if anything."""
    current = _Branch()
    homes = []
    for statement, evidence in zip(statements, acted, strict=True):
        home = current
        for name, argument in statement.commands:
            if name == "if":
                current = _add_branch(current, [], _literal(argument))
            elif name in ("elif", "else", "endif") and (parent := current.parent):
                home = parent if home is current else home
                if name == "endif":
                    current = parent
                else:
                    condition = True if name == "else" else _literal(argument)
                    current = _add_branch(parent, current.siblings, condition)
        homes.append(home)
        if evidence:
            home.prove_ran()
        elif evidence is False and home.ran is None and not statement.is_conditional:
            home.ran = False
    return [home.is_live() for home in homes]


def _add_branch(parent: _Branch, siblings: list[_Branch], condition: bool | None) -> _Branch:
    siblings.append(_Branch(parent, siblings, condition))
    return siblings[-1]


def _literal(argument: bytes) -> bool | None:
    word = argument.strip().strip(b"'").lower()
    return True if word in _TRUE else False if word in _FALSE else None
