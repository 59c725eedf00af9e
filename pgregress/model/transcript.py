"""A transcript records what a client did with one test. Verdicts and snapshots rest on it."""

import os
import stat
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, field

Row = Sequence[bytes | None]  # None is NULL.
Stamp = tuple[int, ...]
ColumnType = tuple[int, int]  # This is an OID and a type modifier.

FIRST_USER_OID = 10_000  # Types below it have the same OID on every PostgreSQL.


class Fault(StrEnum):
    """A Fault says why a step did not end in the ordinary way."""

    LOST = "lost"  # The connection ended, or the endpoint broke the protocol.
    TIMEOUT = "timeout"  # It passed its deadline or the output limit, and was cancelled.
    UNSUPPORTED = "unsupported"  # pgregress cannot do it, which makes the run invalid.
    RULED_OUT = "ruled-out"  # The run's options do not let it run. The run stays valid.
    INTERRUPTED = "interrupted"  # The user stopped the run.


class PrintedResult(NamedTuple):
    """A PrintedResult is a result set that the client wrote into the output."""

    tag: bytes  # The server's command tag.
    row_count: int
    bare: bool  # Its format lets a value begin a line, where it could pass for a message.
    # The column names, values and types as the server sent them, if they were asked for.
    names: Sequence[bytes] = ()
    values: Sequence[Row] = ()
    types: Sequence[ColumnType] = ()


class Step(Struct):
    """A Step is all that one line of a test set off: queries, backslash commands, whole `\\i`s.

    Lines in an inactive branch and COPY data have no step. `\\if` and `\\else` always have one.
    """

    line: int  # Where the first of its statements began.
    end_line: int  # The line that set it off.
    seconds: float = 0.0
    sqlstate: str | None = None  # Of its first error; "" for an error that has none.
    error: bytes = b""  # That error, as libpq words it.
    fault: Fault | None = None
    detail: str = ""  # About the fault, for the user.
    results: tuple[PrintedResult, ...] = ()
    name: str = ""  # In a spec, that of the step which met the error or the fault.
    error_at: int = 0  # In a spec, where that error begins in the output.
    tags: tuple[bytes, ...] = ()  # Of its commands that gave no rows, if values were asked for.
    fallbacks: tuple[str, ...] = ()  # The protocols that it used in place of the chosen one.


class Footprint(Struct):
    """A Footprint lists what a test used outside its database, as the client saw it happen."""

    files: dict[Path, Stamp] = {}  # Read, or looked for in vain.
    includes: dict[Path, str] = {}  # Scripts, with their digests.
    written: set[Path] = set()
    variables: set[str] = set()  # Of the environment.
    untracked: str = ""  # Why it may have used more than is listed.

    def read(self, path: Path) -> None:
        if path not in self.written:
            self.files.setdefault(path, stamp(path))

    def lose_track(self, why: str) -> None:
        self.untracked = self.untracked or why


def stamp(path: Path | str) -> Stamp:
    """Return a value that changes whenever the file is written or replaced; () if it is absent."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return ()
    if stat.S_ISDIR(status.st_mode):
        return (status.st_ino,)
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


class Transcript(Struct):
    output: bytes  # Standard output and error, as psql would have written them to one file.
    # Entry N is the length of `output` once script line N+1 had been echoed and run. Inline COPY
    # data repeats the entry of the line that read it. Lines never reached have no entry.
    line_ends: list[int]
    steps: list[Step]
    exit_status: int = 0  # psql's: 2 for a lost or failed connection, 3 for ON_ERROR_STOP.
    seconds: float = 0.0
    backend_pids: list[int] = []  # One for each connection, in order.
    messages: list[tuple[int, int]] = []  # Their byte ranges in `output`.
    footprint: Footprint = field(default_factory=Footprint)
    null_texts: set[bytes] | None = set()  # Of `\pset null`; None: unknown.
    warnings: list[str] = []  # Shown even if it passes.
    command_status: int = 0  # A command's exit status. Its known failures may make it non-zero.
    exact: bool = True  # False if it was read back from text, which lacks most of these facts.

    @property
    def finished(self) -> bool:
        """Return whether the test reached its end with no crash, timeout or harness error."""
        return not self.exit_status and not any(step.fault for step in self.steps)


class Printout(NamedTuple):
    """A Printout is one unit of a test, with what an output file shows for it."""

    line: int
    end_line: int
    sql: bytes
    output: bytes  # It includes the output of any later units that were not echoed.


class Turn(NamedTuple):
    """A Turn is what one session did at one moment of a permutation."""

    session: int | None  # An index into the timeline's sessions, or None for the spec's setup.
    step: str
    sql: str
    stage: str  # "waiting", "completed", or "" for a step that did not wait.
    output: str


class Timeline(NamedTuple):
    sessions: list[str]
    turns: list[Turn]
