"""This module describes the records of a sqllogictest file."""

import re
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct


class Action(StrEnum):
    """An Action is what a record does. The value is the record's first word."""

    STATEMENT = "statement"
    QUERY = "query"
    SYSTEM = "system"
    LET = "let"


class SortMode(StrEnum):
    NONE = "nosort"
    ROWS = "rowsort"
    VALUES = "valuesort"


class Controls(NamedTuple):
    """Controls holds what the `control` and `hash-threshold` lines before a record have set."""

    sort: SortMode = SortMode.NONE
    row_to_a_line: bool | None = None  # With None, results may have a row or a value to a line.
    hash_threshold: int | None = None
    substitutes: bool = False


class ExpectedError(NamedTuple):
    """An ExpectedError has at most one of its fields. With none, any error will do."""

    pattern: re.Pattern[str] | None = None
    sqlstate: str = ""
    text: str | None = None


class Record(Struct):
    action: Action
    # Its lines in the test's own file, from its first word to the end of its SQL. For a record of
    # an included file, both are the line of the `include`, and `origin` has its own place.
    line: int
    end_line: int
    header: bytes
    sql: bytes  # For `system`, the shell command.
    controls: Controls
    results: list[bytes] | None = None  # The lines after "----".
    # In its file, the byte offsets of its start, of the end of its SQL, and of its end.
    start: int = 0
    sql_end: int = 0
    end: int = 0
    origin: tuple[Path, int] | None = None
    connection: bytes = b"default"
    pause: float = 0  # The seconds to sleep before it.
    attempts: int = 1
    backoff: float = 0
    error: ExpectedError | None = None
    count: int | None = None  # Of `statement count`.
    types: bytes = b""
    label: bytes = b""
    variables: tuple[str, ...] = ()  # Of `let`.

    @property
    def place(self) -> str:
        return f"{self.origin[0].name}:{self.origin[1]}" if self.origin else f"line {self.line}"
