"""This module turns one query's results into tables, tags, messages and variables."""

import re
from collections.abc import Sequence

from psycopg.pq import ExecStatus

from pgregress.model.transcript import PrintedResult, Row
from pgregress.psql.console import Sink
from pgregress.psql.errors import CommandError, WriteError
from pgregress.psql.formats import render
from pgregress.psql.formats.crosstab import pivot
from pgregress.psql.formats.table import NUMERIC_TYPES, WHOLE, Chunk, Table
from pgregress.psql.request import Request
from pgregress.psql.session import Session
from pgregress.wire.errors import QueryError
from pgregress.wire.result import Result, in_hex

_COMMAND, _ROWS = ExecStatus.COMMAND_OK.value, ExecStatus.TUPLES_OK.value
_SAVEPOINT_TAGS = frozenset({b"COMMIT", b"SAVEPOINT", b"RELEASE", b"ROLLBACK"})
_RETURNING_TAGS = (b"INSERT", b"UPDATE", b"DELETE", b"MERGE")
_COUNTED_TAG = re.compile(rb"(?:SELECT|INSERT \d+|UPDATE|DELETE|MERGE|FETCH|MOVE|COPY) (\d+)")


def table_of(result: Result) -> Table:
    rows = result.rows
    if result.binary:  # psql ends every value at its first zero byte.
        rows = [tuple(cell and cell.partition(b"\0")[0] for cell in row) for row in rows]
    return Table(result.names, rows, [oid in NUMERIC_TYPES for oid in result.types])


class Presenter:
    # Each statement makes a Presenter, so defaults are class attributes, which cost nothing.
    succeeded = True
    moved_savepoints = False  # If so, ON_ERROR_ROLLBACK must not release its savepoint.
    rolled_back = False
    as_hex = False  # The results are binary at our own wish, and every byte is to be printed.
    generated: Sequence[bytes] = ()  # \gexec is to run these statements.
    row_count: int | None = None  # \watch checks this count of the last result set.
    _rows_printed = 0  # This counts the rows in the chunks so far.
    _last_tag = b""
    _target: Sink | None = None

    def __init__(self, session: Session, request: Request) -> None:
        self.session = session
        self.request = request

    def show(self, result: Result, last: bool) -> None:
        tag = result.tag
        visible = last or self.session.variables.show_all_results
        if result.status == _ROWS:
            result.rows = in_hex(result.rows) if self.as_hex else result.rows
            try:
                self._use_rows(result, last, visible)
            except CommandError as error:
                self._complain(error.message)
            if self.generated:
                self._last_tag = tag
                return
            if visible and tag.startswith(_RETURNING_TAGS):
                self._print_tag(tag)
        elif result.status == _COMMAND:
            if self.session.options.keeps_values and (step := self.session.recorder.step):
                step.tags += (tag,)
            if visible:
                self._print_tag(tag)
            if tag in _SAVEPOINT_TAGS:
                self.moved_savepoints = True
                self.rolled_back |= tag == b"ROLLBACK"
        if last and not self.request.watching:
            self._last_tag = tag
            self.conclude()

    def finish_generated(self) -> None:
        """Do the last steps of `show`, which wait until \\gexec's statements have run."""
        if self._last_tag.startswith(_RETURNING_TAGS):
            self._print_tag(self._last_tag)
        self.conclude()

    def show_chunk(self, result: Result, last: bool) -> None:
        """Print one chunk of a result that FETCH_COUNT has split."""
        before = self._rows_printed
        result.rows = in_hex(result.rows) if self.as_hex else result.rows
        self._rows_printed += len(result.rows)
        self._last_tag = result.tag or self._last_tag
        to_stdout = self.request.target is None and self.session.output is self.session.console
        self._print(table_of(result), Chunk(not before, last, before, to_stdout))
        if not before:
            self._chunked_rows: list[Row] = []
        self._chunked_rows += result.rows
        if last:
            self._record(result, self._last_tag, self._chunked_rows)
            if self._last_tag.startswith(_RETURNING_TAGS):
                self._print_tag(self._last_tag)
            self.session.variables.note_success(b"%d" % self._rows_printed)
            self._rows_printed, self._last_tag = 0, b""

    def show_failure(self, result: Result) -> None:
        if result.status == ExecStatus.PIPELINE_ABORTED:
            self.succeeded = False
            self.session.console.log(b"Pipeline aborted, command did not run")
        else:
            self.print_error(result)
            self.session.last_error = result
        self._rows_printed = 0
        if not self.request.watching:
            self.session.variables.note_failure(result.sqlstate, result.message)

    def show_refusal(self, error: QueryError) -> None:
        """Print the error of a query that the client sent in place of the script's statement."""
        if error.result:
            self.show_failure(error.result)
        else:
            self.succeeded = False
            self.session.report(error)
            self.session.variables.note_failure(None, None)

    def print_error(self, result: Result) -> None:
        self.succeeded = False
        if text := result.error:
            self.session.console.log(text)
            self.session.recorder.error(result.sqlstate, text)

    def conclude(self) -> None:
        """Set ERROR, SQLSTATE and ROW_COUNT from the last result."""
        if self.succeeded:
            counted = _COUNTED_TAG.fullmatch(self._last_tag)
            self.session.variables.note_success(counted[1] if counted else b"0")
        elif self.session.behaviour.notes_late_failures:
            self.session.variables.note_failure(None, None)

    def sink(self) -> Sink | None:
        """Return where rows go, or None if that is a file that cannot be written."""
        if self.request.target is None:
            return self.session.output
        if self._target is None:
            try:
                self._target = self.session.system.sink(self.request.target)
            except CommandError as error:
                self._complain(error.message)
        return self._target

    def close(self) -> None:
        if self._target:
            self._target.close()

    def _use_rows(self, result: Result, last: bool, visible: bool) -> None:
        request = self.request
        self.row_count = len(result.rows)
        if request.prints_rows or not last:
            if visible:
                self._print(table_of(result))
                self._record(result, result.tag, result.rows)
        elif request.prefix is not None:
            self._store(request.prefix, table_of(result))
        elif request.crosstab is not None:
            self._print(pivot(table_of(result), request.crosstab, self.session.settings))
            self._record(result, result.tag, result.rows)
        else:
            self.generated = [cell for row in result.rows for cell in row if cell is not None]

    def _store(self, prefix: bytes, table: Table) -> None:
        if len(table.rows) != 1:
            count = b"more than one row" if table.rows else b"no rows"
            raise CommandError(count + b" returned for \\gset")
        variables = self.session.variables
        for column, value in zip(table.headers, table.rows[0], strict=True):
            if variables.is_special(name := prefix + column):
                message = b'attempt to \\gset into specially treated variable "%b" ignored'
                self.session.console.warning(message % name)
            else:
                variables.set(name, value)

    def _print(self, table: Table, chunk: Chunk = WHOLE) -> None:
        if sink := self.sink():
            settings = self.request.settings or self.session.settings
            if settings.null:
                self.session.recorder.null_texts.add(settings.null)
            try:
                sink.write(render(table, settings, chunk))
            except WriteError as error:
                self._complain(error.message)

    def _record(self, result: Result, tag: bytes, rows: Sequence[Row]) -> None:
        session, settings = self.session, self.request.settings or self.session.settings
        step = session.recorder.step
        if step and self.request.target is None and session.output is session.console:
            bare = settings.format != "aligned" or not settings.border
            printed = PrintedResult(tag, len(rows), bare)
            if session.options.keeps_values:
                printed = printed._replace(names=result.names, values=rows, types=result.columns)
            step.results += (printed,)

    def _print_tag(self, tag: bytes) -> None:
        self.session.print_status(tag)
        self.session.variables.values[b"LASTOID"] = b"0"

    def _complain(self, message: bytes) -> None:
        self.session.console.error(message)
        self.succeeded = False
