"""This module tracks a file's open \\if blocks, and so whether its lines run."""

from collections.abc import Callable

from msgspec import Struct

from pgregress.psql.errors import CommandError
from pgregress.script.lexer import Lexer
from pgregress.script.source import Muted


class _IfBlock(Struct):
    decided: bool  # One of its branches has been taken, or the whole block is inactive.
    outer_active: bool
    after_else: bool = False
    # These describe the query buffer as it stood when the current branch began.
    query_length: int = 0
    parentheses: int = 0


class Branches:
    def __init__(self, lexer: Lexer) -> None:
        self.active = True
        self.open_blocks: list[_IfBlock] = []
        self._lexer = lexer
        self._expander = lexer.expander

    def follow(self, command: bytes, condition: Callable[[], bool]) -> None:
        """Run \\if, \\elif, \\else or \\endif. `condition` is called only if it can matter."""
        if command == b"if":
            self.open_blocks.append(_IfBlock(decided=not self.active, outer_active=self.active))
        else:
            self._end_branch(command)
        if command == b"endif":
            self._activate(self.open_blocks.pop().outer_active)
            return
        block = self.open_blocks[-1]
        block.after_else = command == b"else"
        block.query_length, block.parentheses = len(self._lexer.query), self._lexer.parentheses
        self._activate(not block.decided)
        if not block.decided:
            block.decided = block.after_else or condition()
            self._activate(block.decided)

    def _end_branch(self, command: bytes) -> None:
        if not self.open_blocks:
            raise CommandError(b"\\%b: no matching \\if" % command)
        block = self.open_blocks[-1]
        if block.after_else and command != b"endif":
            raise CommandError(b"\\%b: cannot occur after \\else" % command)
        if not self.active:
            del self._lexer.query[block.query_length :]
            self._lexer.parentheses = block.parentheses

    def _activate(self, active: bool) -> None:
        self.active = active
        self._lexer.expander = self._expander if active else Muted(self._expander)
