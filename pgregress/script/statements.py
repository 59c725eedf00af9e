"""This module cuts a script into statements, unrun. Statements that share a line count as one."""

import re
from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct

from pgregress.script.lexer import CONDITIONALS, INCLUDES, Command, Lexer, split_line
from pgregress.script.tokens import count_copies_from_stdin, tokens

_PRINT_SQL = INCLUDES | {"gexec", "p", "print", "sf", "sv", "echo", "qecho", "warn", "!"}
_CONCERNS_LEXING = re.compile(rb"(?i)stdin|stdout|standard_conforming_strings")
_LONE_VARIABLE = re.compile(rb":\w+\s*")
_STRINGS_SETTING = re.compile(
    rb"(?i)\b(?:re)?set\s+(?:\w+\s+)?standard_conforming_strings\b\s*(?:=|to)?\s*'?(\w*)"
)

# This takes a COPY's echo and the index of the next line, and gives the index after its data.
DataEnd = Callable[[bytes, int], int]


class Statement(Struct):
    line: int
    end_line: int  # It is after any inline COPY data.
    lead: bytes  # This is the echo of the comments before it.
    # This is the echo of its lines, cut where output can come between them.
    echo: tuple[bytes, ...]
    queries: int = 0
    commands: tuple[tuple[str, bytes], ...] = ()  # Each has its name and its arguments.
    echoed: bool = True  # It is False where the script has turned ECHO off.
    counts: bool = True  # It is False for comments that end the script, and in an inactive branch.

    @property
    def text(self) -> bytes:
        return b"".join(self.echo)

    @property
    def opening(self) -> bytes:
        """Return what psql echoes before any part of the statement runs."""
        return self.lead + self.echo[0]

    @property
    def quits(self) -> bool:
        return any(name in ("q", "quit") for name, _ in self.commands)

    @property
    def is_conditional(self) -> bool:
        return any(name in CONDITIONALS for name, _ in self.commands)

    @property
    def is_work(self) -> bool:
        return bool(self.queries) or any(name not in CONDITIONALS for name, _ in self.commands)

    @property
    def prints_sql(self) -> bool:
        """Return whether the statement's output can look like echoed input."""
        return bool(self.commands) and any(
            name.rstrip("+") in _PRINT_SQL for name, _ in self.commands
        )


def split_statements(
    lines: Sequence[bytes], data_end: DataEnd, start: int = 0
) -> Iterator[Statement]:
    """Yield the statements in lines that have no newlines, and then any comments after them."""
    state = _ScriptState()
    lexer = state.lexer
    lead: list[bytes] = []
    index = previous_end = start
    while index < len(lines):
        line = lines[index]
        index += 1
        if not lexer.in_quote and (not line or (line[:2] == b"--" and b"\r" not in line)):
            if line:
                lead.append(line)
            continue
        first = index
        items = list(state.read(line))
        if not items and not state.is_open():
            lead.append(line)
            continue

        echoed, pending = state.echoed, [line]
        echo: list[bytes] = []
        queries, commands = 0, []
        while True:
            if items:
                echo.append(_joined(pending))
                pending = []
                for item in items:
                    if isinstance(item, Command):
                        commands.append((item.name, item.rest))
                    queries += not isinstance(item, Command) or bool(item.query)
                    for _ in range(state.follow(item)):
                        index = data_end(echo[-1], index)
                if not state.is_open():
                    break
            elif line[:1] == b":" and _LONE_VARIABLE.fullmatch(line):  # It may hold whole queries.
                echo.append(_joined(pending))
                pending = []
            if index == len(lines):
                echo += [_joined(pending)] if pending else []
                queries += 1  # psql sends what is left at the end of the file.
                break
            line = lines[index]
            index += 1
            if line or lexer.in_quote:
                pending.append(line)
            items = list(state.read(line))
        yield Statement(first, index, _joined(lead), tuple(echo), queries, tuple(commands), echoed)
        lead, previous_end = [], index
    if lead:
        closing = (_joined(lead),)
        yield Statement(previous_end + 1, index, b"", closing, echoed=state.echoed, counts=False)


def script_items(script: bytes) -> Iterator[bytes | Command]:
    """Yield a script's queries and backslash commands, with nothing run or expanded."""
    lexer = Lexer()
    for line in script_lines(script):
        yield from split_line(lexer, line)
    yield bytes(lexer.query)


def script_lines(sql: bytes) -> list[bytes]:
    return sql.removesuffix(b"\n").split(b"\n") if sql else []


def _joined(lines: list[bytes]) -> bytes:
    return b"\n".join(lines) + b"\n" if lines else b""


class _ScriptState:
    """This holds the lexer, and whatever earlier lines have changed about reading later ones."""

    def __init__(self) -> None:
        self.lexer = Lexer()
        self.echoed = True
        self._branches: list[int] = []  # This many parentheses were open at each \if.
        # This much of the buffer is known to be comments, and this many of them were open there.
        self._comments = (0, 0)
        self._has_begun = False

    def read(self, line: bytes) -> Iterator[bytes | Command]:
        for item in split_line(self.lexer, line):
            if not self.lexer.query:
                self._comments, self._has_begun = (0, 0), False
            if isinstance(item, Command) and item.name in CONDITIONALS:
                self._follow_branch(item.name)
            yield item

    def is_open(self) -> bool:
        """Return whether a statement has begun. A block comment in the buffer begins none."""
        query = self.lexer.query
        if not query.startswith(b"/*"):
            return bool(query)
        if not self._has_begun:
            size, depth = self._comments
            self._has_begun = any(tokens(b"/* " * depth + query[size:]))
            self._comments = len(query), self.lexer.open_comments
        return self._has_begun

    def follow(self, item: bytes | Command) -> int:
        """Note a query or command that runs, and return how many blocks of COPY data it reads."""
        sql = item
        if isinstance(sql, Command):
            self._follow_echo(sql)
            sql = b"copy " + sql.rest if sql.name.lower() == "copy" else sql.query
        if not _CONCERNS_LEXING.search(sql):
            return 0
        if setting := _STRINGS_SETTING.search(sql):
            self.lexer.standard_strings = setting[1].lower() not in (b"off", b"false", b"no", b"0")
        return count_copies_from_stdin(sql)

    def _follow_branch(self, name: str) -> None:
        """Forget the parentheses that a branch left open, as psql does for an inactive one."""
        if name == "if":
            self._branches.append(self.lexer.parentheses)
        elif self._branches:
            self.lexer.parentheses = self._branches.pop() if name == "endif" else self._branches[-1]

    def _follow_echo(self, command: Command) -> None:
        """Turn `echoed` off only when that is certain. Seeking an absent echo does no harm."""
        words = command.rest.replace(b"'", b"").split()
        if command.name in INCLUDES:
            self.echoed = True
        elif command.name in ("set", "unset") and words[:1] == [b"ECHO"]:
            value = b"".join(words[1:]).lower() if command.name == "set" else b"none"
            self.echoed = bool(self._branches) or value not in (b"none", b"errors", b"queries")
