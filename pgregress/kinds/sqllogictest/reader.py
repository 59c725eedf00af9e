"""This module reads a sqllogictest file, in SQLite's format with sqllogictest-rs's additions.

Whatever it does not understand is an error. Nothing is passed over.
"""

import glob
import os
import re
from itertools import accumulate
from pathlib import Path

from msgspec import Struct, field

from pgregress.host.files import read_file
from pgregress.kinds.sqllogictest.headers import Unreadable, apply_header, control, duration
from pgregress.kinds.sqllogictest.records import Action, Controls, ExpectedError, Record
from pgregress.model.errors import Problem, harness_error, raise_problems
from pgregress.model.text import digest, shown
from pgregress.script.line_endings import clean_expected, refuse_wide_encoding

_ENGINE_NAMES = (b"postgresql", b"postgres")
_ACTIONS = {action.value.encode(): action for action in Action}
LIKE_A_RECORD = re.compile(
    rb"(?m)^(?:statement (?:ok|error|count)\b|query (?:error\b|[ITR]+(?: \w+sort\b|$))|system ok\b)"
)
_MOST_PROBLEMS = 100
_MOST_INCLUDES = 10_000
_DEEPEST_INCLUDE = 50


class LogicFile(Struct):
    records: list[Record] = []  # Those that run, in order.
    # By label, the queries that a condition skips. Their results bind the others of that label.
    skipped_labels: dict[bytes, list[Record]] = {}
    skipped: int = 0
    halted_at: int = 0
    includes: dict[Path, str] = {}  # With their digests.


def read_logic_file(text: bytes, path: Path) -> LogicFile:
    """Read the text of the file at `path`. The error lists the records that cannot be read."""
    shared = _Shared()
    _FileReader(shared, text, (path,), 0).read()
    raise_problems(shared.problems)
    return shared.file


class _Shared(Struct):
    """This is the state that a file shares with the files that it includes."""

    file: LogicFile = field(default_factory=LogicFile)
    problems: list[Problem] = []
    controls: Controls = field(default_factory=Controls)
    pause: float = 0
    inclusions: int = 0


class _FileReader:
    def __init__(self, shared: _Shared, text: bytes, paths: tuple[Path, ...], at: int) -> None:
        """`paths` leads from the test to this file. `at` is the line of the test's `include`."""
        self._shared, self._paths, self._included_at = shared, paths, at
        if b"\r" in text.strip() and b"\n" not in text.strip():  # A comment would hide it all.
            raise harness_error("its lines end in CR alone", "save it with LF or CRLF", paths[-1])
        raw = text.split(b"\n")
        self._lengths = [0, *accumulate(map(len, raw))]  # Of the lines so far, without newlines.
        self._size = len(text)
        self._lines = [line.removesuffix(b"\r") for line in raw] if b"\r" in text else raw
        self._bare = [*map(bytes.strip, raw), b"", b""]  # The blanks end the last record.
        self._next = 0  # The index of the next line, and so the number of the last one read.
        self._wanted, self._connection = True, b""
        self._prefix_line = 0  # Of a condition or a `connection` that has no record yet.

    def read(self) -> None:
        shared, lines, bare = self._shared, self._lines, self._bare
        while self._next <= len(lines) and not shared.file.halted_at:
            index = self._next
            self._next += 1
            try:
                if bare[index] and not bare[index].startswith(b"#"):
                    self._read_line(bare[index])
                elif self._prefix_line and not bare[index]:
                    index = self._prefix_line - 1
                    raise Unreadable(
                        "no record follows this line", "remove the blank line after it"
                    )
            except Unreadable as error:
                cause, fix = error.args
                shared.problems.append(Problem(cause, fix, str(self._paths[-1]), index + 1))
                self._next = bare.index(b"", self._next - 1) + 1
                self._wanted, self._connection, self._prefix_line = True, b"", 0
                if len(shared.problems) >= _MOST_PROBLEMS:
                    return

    def _read_line(self, line: bytes) -> None:
        first, *words = line.partition(b"#")[0].split()
        keyword = first.lower()
        if keyword in (b"skipif", b"onlyif", b"connection") and len(words) == 1:
            self._prefix_line = self._next
            if keyword == b"connection":
                self._connection = words[0]
            else:
                self._wanted &= (words[0].lower() in _ENGINE_NAMES) == (keyword == b"onlyif")
            return
        if keyword in _ACTIONS:
            self._read_record(_ACTIONS[keyword], line)
        elif self._wanted:
            self._read_control(keyword, words, line)
        elif keyword not in (b"halt", b"sleep", b"include", b"control", b"hash-threshold"):
            self._next = self._bare.index(b"", self._next)  # It is another engine's own record.
        self._wanted, self._connection, self._prefix_line = True, b"", 0

    def _read_control(self, keyword: bytes, words: list[bytes], line: bytes) -> None:
        shared = self._shared
        match keyword, words:
            case b"halt", []:
                shared.file.halted_at = self._included_at or self._next
            case b"sleep", [time]:
                shared.pause += duration(time)
            case b"include", [pattern]:
                self._include(os.fsdecode(pattern))
            case b"subtest", [_, *_]:
                pass  # It only names the records that follow.
            case _ if changed := control(shared.controls, [w.lower() for w in (keyword, *words)]):
                shared.controls = changed
            case _:
                raise Unreadable(f'"{shown(line[:200])}" is no record that pgregress reads')

    def _include(self, pattern: str) -> None:
        shared, folder = self._shared, self._paths[-1].parent
        paths = [folder / name for name in sorted(glob.glob(pattern, root_dir=folder))]
        if not (paths := [Path(os.path.normpath(path)) for path in paths if path.is_file()]):
            raise Unreadable(
                f'no file matches "{pattern}"', "give its path from this file's folder"
            )
        for path in paths:
            shared.inclusions += 1
            if path in self._paths or len(self._paths) > _DEEPEST_INCLUDE:
                raise Unreadable(f"{path.name} would include itself", "remove this line")
            if shared.inclusions > _MOST_INCLUDES:
                raise Unreadable(f"it includes over {_MOST_INCLUDES:,} files", "split the test")
            raw = read_file(path)
            refuse_wide_encoding(raw, path)
            shared.file.includes[path] = digest(raw)
            at = self._included_at or self._next
            _FileReader(shared, clean_expected(raw), (*self._paths, path), at).read()

    def _read_record(self, action: Action, header: bytes) -> None:
        lines, bare, first = self._lines, self._bare, self._next
        end = bare.index(b"", first)
        has_results = b"----" in bare[first:end]
        sql_end = bare.index(b"----", first) if has_results else end
        has_text = has_results and (
            action is Action.SYSTEM or header[:99].lower().split()[1:2] == [b"error"]
        )
        while has_text and bare[end + 1]:  # Such a text ends at two blank lines.
            end = bare.index(b"", end + 1)
        self._next = end
        sql = b"\n".join(lines[first:sql_end])
        if b"#" in sql and action is not Action.SYSTEM:
            sql = b"\n".join(line for line in lines[first:sql_end] if not line.startswith(b"#"))
        record = Record(action, first, sql_end, header, sql, self._shared.controls)
        record.results = lines[sql_end + 1 : end] if has_results else None
        record.start, record.sql_end, record.end = map(self._offset, (first - 1, sql_end, end))
        if self._included_at:
            record.origin = self._paths[-1], first
            record.line = record.end_line = self._included_at
        if has_text and LIKE_A_RECORD.search(b"\n".join(record.results or ())):
            raise Unreadable(
                "this record's text runs into the next one", "end it with 2 blank lines"
            )
        if LIKE_A_RECORD.search(sql) and action is not Action.SYSTEM:
            raise Unreadable("this record's SQL runs into the next one", "end it with a blank line")
        (self._add if self._wanted else self._skip)(record)

    def _add(self, record: Record) -> None:
        apply_header(record)
        if not record.sql.strip():
            raise Unreadable("this record has no SQL")
        if b"\0" in record.sql:
            raise Unreadable("this record's SQL holds a zero byte, which cannot be sent")
        if record.results is not None and record.error == ExpectedError():
            record.error = ExpectedError(text=shown(b"\n".join(record.results)))
        elif record.results is not None and (
            record.error or record.action not in (Action.QUERY, Action.SYSTEM)
        ):
            fix = 'remove "----" and what follows, or make it a query'
            raise Unreadable("this record has results that its first line does not ask for", fix)
        record.connection = self._connection or record.connection
        record.pause, self._shared.pause = self._shared.pause, 0
        self._shared.file.records.append(record)

    def _skip(self, record: Record) -> None:
        file = self._shared.file
        file.skipped += 1
        try:
            apply_header(record)
        except Unreadable:
            return  # It is written for another engine's runner.
        if record.label and record.results is not None:
            file.skipped_labels.setdefault(record.label, []).append(record)

    def _offset(self, index: int) -> int:
        return min(self._lengths[index] + index, self._size)
