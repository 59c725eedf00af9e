"""This module runs single records, each on the connection that it names."""

import os
import shlex
import shutil
import time
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace
from psycopg.pq import ExecStatus

from pgregress.host.account import server_account
from pgregress.kinds.sqllogictest import substitution
from pgregress.kinds.sqllogictest.checking import SUBSTITUTION_FAILED
from pgregress.kinds.sqllogictest.records import Action, Record
from pgregress.model.transcript import Fault, PrintedResult, Row, Step
from pgregress.psql.client import ClientOptions, Supervisor
from pgregress.psql.commands.dispatch import run_command
from pgregress.psql.console import Sink
from pgregress.psql.exchange import Exchange
from pgregress.psql.presenter import Presenter
from pgregress.psql.reader import Reader
from pgregress.psql.request import PLAIN
from pgregress.psql.session import Session
from pgregress.wire.result import Result, in_hex

_ROWS = ExecStatus.TUPLES_OK.value
_AS_TEXT = replace(PLAIN, prefix=b"")  # As for \gset, values are text whatever the protocol is.
_NOTHING = PrintedResult(b"", 0, False)


class Sessions(ExitStack):
    """Sessions holds a test's connections and variables, and closes them on exit.

    Deadlines, lost connections and clean-up are those of the built-in client.
    """

    def __init__(self, client: ClientOptions, supervisor: Supervisor) -> None:
        super().__init__()
        self._client, self._supervisor = client, supervisor
        self._readers: dict[bytes, Reader] = {}
        self._variables: dict[str, bytes] = {}
        self.latest: Session | None = None  # The one that was used last.

    @property
    def backend_pids(self) -> list[int]:
        return [pid for each in self._readers.values() for pid in each.session.backend_pids]

    def reader(self, name: bytes) -> Reader:
        """Return a connection's reader. Raise Exit if the connection cannot be opened."""
        if name not in self._readers:
            self.latest = session = Session(b"", self._client, self._supervisor)
            self.callback(_close, session)
            session.start()
            self._readers[name] = Reader(session, session.stdin, run_command)
        return self._readers[name]

    def run(self, record: Record, step: Step) -> None:
        """Run the record once, and fill in `step` with its result, error or fault."""
        if self._client.one_connection and self._readers and record.connection not in self._readers:
            step.fault, step.detail = Fault.UNSUPPORTED, "--serial allows no second connection"
            return
        reader = self.reader(record.connection)
        self.latest = session = reader.session
        session.recorder.step = step
        session.console.truncate(0)
        reader.attempt(
            self._shell if record.action is Action.SYSTEM else self._sql, session, record, step
        )
        if not (step.results or step.fault):  # The client has printed why it gave up.
            session.recorder.error(None, bytes(session.console.text))

    def _sql(self, session: Session, record: Record, step: Step) -> None:
        sql = record.sql
        if record.controls.substitutes:
            try:
                sql = substitution.in_sql(sql, self._variable_or_environment)
            except ValueError as error:
                session.recorder.error(None, SUBSTITUTION_FAILED + str(error).encode() + b"\n")
                return
        collector = _Collector(session, _AS_TEXT if record.variables else PLAIN)
        Exchange(collector, sql).run()
        result = collector.result
        step.results, step.tags = (result,), () if result.names else (result.tag,)
        if (
            record.variables
            and result.row_count == 1
            and len(result.names) == len(record.variables)
        ):
            row = (b"NULL" if cell is None else cell for cell in result.values[0])
            self._variables.update(zip(record.variables, row, strict=True))

    def _shell(self, session: Session, record: Record, step: Step) -> None:
        command = record.sql
        if record.controls.substitutes:
            command = substitution.in_command(command, self._variable)
        if bash := shutil.which("bash"):  # Files for sqllogictest-rs count on it.
            command = os.fsencode(shlex.join(["exec", bash, "-c", os.fsdecode(command)]))
        status, output = session.system.run(command, capture=True)
        if status:
            said = bytes(session.console.text) or output
            session.recorder.error(None, b"ERROR:  it exited with status %d\n%b" % (status, said))
        step.results = (_NOTHING._replace(row_count=1, values=[(output,)]),)

    def _variable(self, name: str) -> bytes | None:
        match name:
            case "__TEST_DIR__":
                return self._folder
            case "__NOW__":
                return b"%d" % time.time_ns()
            case "__DATABASE__":
                return os.fsencode(self._client.conninfo.get("dbname", ""))
        return self._variables.get(name)

    def _variable_or_environment(self, name: str) -> bytes | None:
        value, inherited = self._variable(name), self._client.env.get(name)
        return os.fsencode(inherited) if value is None and inherited is not None else value

    @cached_property
    def _folder(self) -> bytes:
        folder = self.enter_context(
            TemporaryDirectory(None, "pgregress-", ignore_cleanup_errors=True)
        )
        if self._client.is_disposable:  # A private server may have to write there.
            server_account().give(Path(folder))
        return os.fsencode(folder)


def _close(session: Session) -> None:
    if session.backend_pids:
        if session.connection.alive and session.connection.busy:
            session.connection.cancel()
        session.connection.close_and_wait()


class _Collector(Presenter):
    """A _Collector keeps a query's last rows, where a Presenter would print them."""

    result = _NOTHING

    def show(self, result: Result, last: bool) -> None:
        self.rolled_back |= result.tag == b"ROLLBACK"
        if result.status == _ROWS:
            rows = in_hex(result.rows) if self.as_hex else result.rows
            types = result.columns if self.session.options.keeps_values else ()
            self.result = PrintedResult(result.tag, len(rows), False, result.names, rows, types)
        elif not self.result.names:
            self.result = _NOTHING._replace(tag=result.tag)

    def sink(self) -> Sink:
        """Return a place for COPY TO STDOUT, whose lines become the rows of one column."""
        self._copied: list[Row] = []
        self.result = _NOTHING._replace(names=[b"copy"], values=self._copied)
        return self

    def write(self, text: bytes) -> None:
        self.session.console.write(text)  # The console holds it to the output limit.
        self._copied += ((line,) for line in text.removesuffix(b"\n").split(b"\n"))
        self.result = self.result._replace(row_count=len(self._copied))
