"""This module turns a sqllogictest file into a psql script with the same line numbers.

The results that the file records are left out, because a reference server gives them.
"""

from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from pgregress.model.errors import HarnessError, Problem
from pgregress.model.text import shown
from pgregress.script.lexer import Command, Lexer, split_line

SUFFIXES = (".slt", ".test")
_SORT_MODES = (b"nosort", b"rowsort", b"valuesort")
_POSTGRESQL = (b"postgresql", b"postgres")
_IGNORED = (b"hash-threshold", b"subtest")

_Line = tuple[int, bytes]  # Lines are numbered from 1.


@dataclass(frozen=True, slots=True)
class LogicTest:
    script: bytes
    sort_modes: dict[int, str]  # Each line of SQL has one.


def read_logic_test(text: bytes, file: Path) -> LogicTest:
    """Read `text`, which has LF line ends. The error lists every record that cannot be run."""
    lines = text.split(b"\n")
    reader = _RecordReader(len(lines), str(file))
    for filled, block in groupby(enumerate(lines, 1), lambda line: bool(line[1].strip())):
        if filled and not reader.halted:
            reader.read(list(block))
    if reader.problems:
        raise HarnessError(*reader.problems)
    return LogicTest(b"\n".join(reader.script) + b"\n", reader.sort_modes)


class _RecordReader:
    def __init__(self, size: int, file: str) -> None:
        self.script = [b""] * (size + 1)
        self.sort_modes: dict[int, str] = {}
        self.problems: list[Problem] = []
        self.halted = False
        self._file = file
        self._default_mode = b"nosort"

    def read(self, block: list[_Line]) -> None:
        wanted = True
        for index, (number, line) in enumerate(block):
            keyword, *arguments = line.partition(b"#")[0].lower().split() or [b""]
            if keyword in (b"skipif", b"onlyif") and arguments:
                wanted &= (arguments[0] in _POSTGRESQL) == (keyword == b"onlyif")
            elif keyword in (b"statement", b"query"):
                if wanted:
                    self._record(number, keyword, arguments, block[index + 1 :])
                return
            elif keyword == b"halt":
                self.halted, wanted = wanted, True
                if self.halted:
                    return
            elif [keyword, *arguments[:1]] == [b"control", b"sortmode"] and arguments[
                -1
            ] in _SORT_MODES:
                self._default_mode = arguments[-1]
            elif keyword and keyword not in _IGNORED:
                if wanted:
                    self._refuse(
                        number, f'"{shown(line.strip())}" is no record that pgregress reads'
                    )
                return

    def _record(
        self, number: int, keyword: bytes, arguments: list[bytes], rest: list[_Line]
    ) -> None:
        end = next((i for i, (_, line) in enumerate(rest) if line.rstrip() == b"----"), len(rest))
        sql = [(position, line) for position, line in rest[:end] if not line.startswith(b"#")]
        lexer = Lexer()
        items = [item for _, line in sql for item in split_line(lexer, line)]
        if lexer.in_quote or any(isinstance(item, Command) for item in items):
            self._refuse(number, "this record's SQL has an open quote, or a backslash outside one")
            return
        if not items and not lexer.query:
            self._refuse(number, "this record has no SQL")
            return
        mode = next((each for each in arguments[1:2] if each in _SORT_MODES), self._default_mode)
        for position, line in sql:
            self.script[position - 1] = line
            # The file records no rows for a `statement`, so their order cannot matter.
            self.sort_modes[position] = mode.decode() if keyword == b"query" else "rowsort"
        if lexer.query:
            # End it on the next line, past any comment. With a parenthesis open, only \g can.
            self.script[rest[end - 1][0]] = b";" if list(split_line(lexer, b";")) else b"\\g"

    def _refuse(self, number: int, cause: str) -> None:
        fix = 'remove it, or put "skipif postgresql" on the line before'
        self.problems.append(Problem(cause, fix, self._file, number))
