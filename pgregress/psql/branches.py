"""The stack of open \\if blocks."""

from collections.abc import Callable
from dataclasses import dataclass

from pgregress.psql.errors import CommandError
from pgregress.script.lexer import Lexer
from pgregress.script.source import Muted


@dataclass(slots=True)
class _Block:
    decided: bool  # a branch has been taken, or none may be
    outer_active: bool
    after_else: bool = False
    # The query buffer as it stood when the current branch began.
    query_length: int = 0
    parentheses: int = 0


class Branches:
    """A `condition` reads the command's arguments; it is not called if no branch can be taken."""

    def __init__(self, lexer: Lexer) -> None:
        self.active = True
        self._lexer = lexer
        self._expander = lexer.expander
        self._blocks: list[_Block] = []

    @property
    def open(self) -> bool:
        return bool(self._blocks)

    def enter_if(self, condition: Callable[[], bool]) -> None:
        block = _Block(decided=not self.active, outer_active=self.active)
        self._blocks.append(block)
        self._start_branch(block, condition)

    def enter_elif(self, condition: Callable[[], bool]) -> None:
        self._start_branch(self._end_branch(b"elif"), condition)

    def enter_else(self) -> None:
        block = self._end_branch(b"else")
        block.after_else = True
        self._start_branch(block, lambda: True)

    def leave(self) -> None:
        self._activate(self._end_branch(b"endif").outer_active)
        self._blocks.pop()

    def _start_branch(self, block: _Block, condition: Callable[[], bool]) -> None:
        block.query_length, block.parentheses = len(self._lexer.query), self._lexer.parentheses
        self._activate(not block.decided)
        if not block.decided:
            block.decided = condition()
            self._activate(block.decided)

    def _end_branch(self, command: bytes) -> _Block:
        if not self._blocks:
            raise CommandError(b"\\%b: no matching \\if" % command)
        block = self._blocks[-1]
        if block.after_else and command != b"endif":
            raise CommandError(b"\\%b: cannot occur after \\else" % command)
        if not self.active:
            del self._lexer.query[block.query_length :]
            self._lexer.parentheses = block.parentheses
        return block

    def _activate(self, active: bool) -> None:
        self.active = active
        self._lexer.expander = self._expander if active else Muted(self._expander)
