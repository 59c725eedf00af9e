"""What a client did with one script."""

from dataclasses import dataclass, field
from enum import StrEnum


class Fault(StrEnum):
    """Why a step did not end in the ordinary way."""

    LOST = "lost"  # the connection ended, or the endpoint broke the protocol
    TIMEOUT = "timeout"  # passed its deadline, or the output limit, and was cancelled
    UNSUPPORTED = "unsupported"  # a psql command that pgregress cannot do: a harness error
    INTERRUPTED = "interrupted"  # the user stopped the run


@dataclass(slots=True)
class Step:
    """Everything that one line of the script set off: queries, backslash commands, whole `\\i`s.

    Lines in an inactive branch and COPY data have no step; `\\if` and its kin always have one.
    """

    line: int  # where the first of its statements began
    end_line: int  # the line that set it off
    seconds: float = 0.0
    sqlstate: str | None = None  # of its first error; "" for an error that has none
    error: bytes = b""  # that error as libpq words it
    fault: Fault | None = None
    detail: str = ""  # about the fault, for the user
    rows: int | None = None  # in the last table that it printed, where the client counts them


@dataclass(slots=True)
class Transcript:
    output: bytes  # stdout and stderr, as psql would have written them to one file
    # Entry N is the length of `output` once script line N+1 had been echoed and run. Inline COPY
    # data repeats the entry of the line that read it. Lines never reached have no entry.
    line_ends: list[int]
    steps: list[Step]
    exit_status: int = 0  # psql's: 2 for a lost or failed connection, 3 for ON_ERROR_STOP
    seconds: float = 0.0
    backend_pids: list[int] = field(default_factory=list)  # one for each connection, in order
    exact: bool = True  # False: made from text, so lines that were not echoed are not told apart
