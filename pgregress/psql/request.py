"""This module holds what backslash commands have asked of the next query."""

from collections.abc import Callable, Iterator, Sequence
from enum import Enum

from msgspec import Struct

from pgregress.psql.console import Sink
from pgregress.psql.formats.settings import PrintSettings
from pgregress.psql.variables import Variables


class Pipeline(Struct):
    queued: int = 0  # The server may still hold back the results of this many commands.
    available: int = 0  # A sync or a flush request has released this many results.
    syncs: int = 0
    wanted: int = 0  # The current command is to read this many results and syncs.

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
    """A Send says what the next round trip sends. Its value is the command that asks for that."""

    QUERY = "g"
    BIND = "bind"
    BIND_NAMED = "bind_named"
    PARSE = "parse"
    CLOSE = "close_prepared"
    START_PIPELINE = "startpipeline"
    SYNC = "syncpipeline"
    END_PIPELINE = "endpipeline"
    FLUSH = "flush"
    FLUSH_REQUEST = "flushrequest"
    GET_RESULTS = "getresults"


class Request(Struct, frozen=True):
    send: Send = Send.QUERY
    statement: bytes = b""  # This is the name of a prepared statement.
    parameters: Sequence[bytes] = ()
    result_count: int = 0  # \getresults reads this many. 0 means all.

    describe: bool = False  # \gdesc sets it.
    prefix: bytes | None = None  # \gset sets it.
    execute: bool = False  # \gexec sets it.
    crosstab: Sequence[bytes] | None = None
    target: bytes | None = None  # \g FILE sets it.
    settings: PrintSettings | None = None  # \g (OPTIONS) sets them.
    watching: bool = False

    # \copy sets these. The source's argument says whether the COPY is binary.
    copy_source: Callable[[bool], Iterator[bytes]] | None = None
    copy_is_inline: bool = False
    copy_sink: Sink | None = None

    @property
    def prints_rows(self) -> bool:
        return self.prefix is None and not self.execute and self.crosstab is None


PLAIN = Request()
