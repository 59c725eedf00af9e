"""What backslash commands have asked of the next query."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from pgregress.psql.console import Sink
from pgregress.psql.formats.settings import PrintSettings
from pgregress.psql.variables import Variables


@dataclass(slots=True)
class Pipeline:
    queued: int = 0  # commands whose results the server may still be holding back
    available: int = 0  # results that a sync or a flush request has released
    syncs: int = 0
    wanted: int = 0  # how many results and syncs the current command is to read

    def release(self) -> None:
        self.available += self.queued
        self.queued = 0

    def want(self, count: int = 0) -> None:
        pending = self.available + self.syncs
        self.wanted = min(count, pending) if count else pending

    def publish(self, variables: Variables) -> None:
        variables.values |= {
            b"PIPELINE_COMMAND_COUNT": b"%d" % self.queued,
            b"PIPELINE_RESULT_COUNT": b"%d" % self.available,
            b"PIPELINE_SYNC_COUNT": b"%d" % self.syncs,
        }


class Send(Enum):
    QUERY = auto()
    BIND = auto()
    BIND_NAMED = auto()
    PARSE = auto()
    CLOSE = auto()
    START_PIPELINE = auto()
    SYNC = auto()
    END_PIPELINE = auto()
    FLUSH = auto()
    FLUSH_REQUEST = auto()
    GET_RESULTS = auto()


@dataclass(frozen=True, slots=True)
class Request:
    send: Send = Send.QUERY
    statement: bytes = b""  # the name of a prepared one
    parameters: Sequence[bytes] = ()
    result_count: int = 0  # \getresults; 0 for all

    describe: bool = False  # \gdesc
    prefix: bytes | None = None  # \gset
    execute: bool = False  # \gexec
    crosstab: Sequence[bytes] | None = None
    target: bytes | None = None  # \g FILE
    settings: PrintSettings | None = None  # \g (OPTIONS)
    watching: bool = False

    # \copy. The source is told whether the COPY is binary.
    copy_source: Callable[[bool], Iterator[bytes]] | None = None
    copy_is_inline: bool = False
    copy_sink: Sink | None = None

    @property
    def prints_rows(self) -> bool:
        return self.prefix is None and not self.execute and self.crosstab is None


PLAIN = Request()
