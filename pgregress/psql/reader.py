"""This module is the main loop: it echoes each line, and runs what the line completes."""

import re
from codecs import BOM_UTF8
from collections.abc import Callable
from typing import TypeVarTuple

from pgregress.model.text import shown
from pgregress.model.transcript import Fault
from pgregress.psql.branches import Branches
from pgregress.psql.console import Console, Input
from pgregress.psql.errors import (
    Abandoned,
    CommandError,
    OutputFull,
    RunawayInclude,
    overflow,
)
from pgregress.psql.query import run_query
from pgregress.psql.session import Session
from pgregress.script import source
from pgregress.script.arguments import Arguments
from pgregress.script.lexer import CONDITIONALS, SENDING_COMMANDS, Lexer, Stop
from pgregress.wire.errors import ConnectionLost, Flooded, QueryError

INCLUDE_DEPTH = 100
_FLOOD = 1 << 20  # A statement that times out after printing this many bytes has its output cut.
_KEPT_OF_FLOOD = 1 << 16
_SEMICOLON, _END_OF_LINE = Stop.SEMICOLON, Stop.END_OF_LINE

Ts = TypeVarTuple("Ts")


class Reader:
    """A Reader runs one file. Each included file has its own query buffer and \\if blocks."""

    def __init__(
        self,
        session: Session,
        file: Input,
        run_command: Callable[["Reader", Arguments], None],
        depth: int = 0,
    ) -> None:
        self._dispatch = run_command
        self.session = session
        self.file = file
        self.depth = depth
        self.lexer = Lexer(Expansion(session))
        self.lexer.vertical_tab_is_space = session.behaviour.vertical_tab_is_space
        self.branches = Branches(self.lexer)
        self.previous_query = b""
        self.quitting = False
        self._query_line = 0  # The buffered statement began on this line.

    def run(self) -> bool:
        """Run the file, and return False if an error stopped it."""
        session, file, lexer = self.session, self.file, self.lexer
        lines, text, variables = file.lines, session.console.text, session.variables
        recorder = session.recorder
        if lines and not file.position and session.settings.encoding == "UTF8":
            lines[0] = lines[0].removeprefix(BOM_UTF8)
        while file.position < len(lines):
            line = lines[file.position]
            file.position += 1
            if line or lexer.in_quote:
                if 0 in line:
                    line = file.rejoined(line)
                if variables.echo == "all":
                    text += line
                    text += b"\n"
                if not self._run_line(line):
                    return False
            if self.quitting or file.position == len(lines):
                break
            if not self.depth:
                recorder.end_line(file.position, len(text))
        return self._finish()

    def _run_line(self, line: bytes) -> bool:
        session, lexer = self.session, self.lexer
        stop_on_error = session.variables.on_error_stop
        lexer.standard_strings = session.standard_strings
        lexer.encoding = session.settings.encoding
        lexer.feed(line)
        number = self.file.position
        while not self.quitting:
            if not lexer.query:
                self._query_line = number
            stop = lexer.scan()
            if stop is _END_OF_LINE:
                return self._end_single_line() or not stop_on_error
            if stop is not _SEMICOLON:
                succeeded = self._run_command(number)
            elif self.branches.active:
                succeeded = self._send(lexer.take_query(), number)
            else:
                continue
            if not succeeded and stop_on_error:
                return False
        return True

    def _end_single_line(self) -> bool:
        if not (self.session.variables.singleline and self.lexer.query and self.branches.active):
            return True
        if self.lexer.in_quote or self.lexer.parentheses:
            return True
        return self._send(self.lexer.take_query(), self.file.position)

    def _finish(self) -> bool:
        session, succeeded = self.session, True
        if self.lexer.query and self.branches.active:
            succeeded = self._send(self.lexer.take_query(), self.file.position)
        if self.branches.open_blocks and not self.quitting:
            session.console.error(b"reached EOF without finding closing \\endif(s)")
            succeeded = False
        return succeeded or not session.variables.on_error_stop

    def begin_buffered_query(self, line: int) -> None:
        """Tell the recorder that `line` is about to run the query buffer."""
        if not self.depth:
            self.session.recorder.begin(self._query_line, line)

    def _send(self, sql: bytes, line: int) -> bool:
        self.begin_buffered_query(line)
        self.previous_query = sql
        return self.attempt(run_query, self.session, sql)

    def _run_command(self, line: int) -> bool:
        lexer = self.lexer
        arguments = Arguments(lexer)
        if not self.depth and (self.branches.active or arguments.name in CONDITIONALS):
            self.session.recorder.begin(line, line)
        if not self.attempt(self._dispatch, self, arguments):
            lexer.drop_line()
            return False
        name = arguments.name
        if name not in SENDING_COMMANDS or name == "watch" or not self.branches.active:
            return True
        sql = lexer.take_query() or self.previous_query
        lexer.reset()
        return self._send(sql, line)

    def include(self, file: Input) -> bool:
        console = self.session.console
        if self.depth >= INCLUDE_DEPTH:
            raise RunawayInclude(shown(file.name or b""))
        console.input = file
        try:
            return Reader(self.session, file, self._dispatch, self.depth + 1).run()
        finally:
            console.input = self.file

    def attempt(self, action: Callable[[*Ts], bool | None], *arguments: *Ts) -> bool:
        """Run a statement or command, and return whether it worked. Handle what ends it early."""
        session, text = self.session, self.session.console.text
        length = len(text)
        try:
            return action(*arguments) is not False
        except CommandError as error:
            if error.message:
                session.console.error(error.message)
        except QueryError as error:
            session.report(error)
        except Abandoned as error:
            session.recorder.fault(error.fault, error.detail)
            self.lexer.drop_line()
            self._replace_stuck_connection()
            return error.fault is Fault.UNSUPPORTED
        except (OutputFull, Flooded):
            session.recorder.fault(Fault.TIMEOUT, overflow(session.options.output_limit))
            _cut_flood(session.console, length)
            self._replace_stuck_connection()
        except ConnectionLost as error:
            session.survive(error)
        except RunawayInclude as error:
            if self.depth:
                raise
            detail = f"\\i {error} is over {INCLUDE_DEPTH} files deep: does it include itself?"
            session.recorder.fault(Fault.UNSUPPORTED, detail)
        finally:
            step = session.recorder.step
            if len(text) - length > _FLOOD and step and step.fault is Fault.TIMEOUT:
                _cut_flood(session.console, length)
        return False

    def _replace_stuck_connection(self) -> None:
        """Reconnect if a statement that was given up has left the connection busy or closed."""
        session = self.session
        connection = session.connection
        if not connection.alive or (connection.busy and not connection.pg.pipeline_status):
            connection.abandon()
            if not session.reconnect():
                session.survive(ConnectionLost(b""))


def _cut_flood(console: Console, start: int) -> None:
    """Keep only the start of a runaway statement's output, to leave room for later statements."""
    text = console.text
    sample = min(_KEPT_OF_FLOOD, (len(text) - start) // 8)
    console.truncate(max(start, text.rfind(b"\n", start, start + sample) + 1))
    text += b"pgregress: the rest of this output was cut\n"


_SAFE_IN_SHELL = re.compile(rb"[\w./:-]+")


class Expansion(source.Expander):
    """An Expansion gives the lexer a session's variables, and runs its backticks."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def expand(self, name: bytes, form: int) -> bytes | None:
        value = self._session.variables.values.get(name)
        if form == source.EXISTS:
            return b"FALSE" if value is None else b"TRUE"
        if value is None or form == source.PLAIN:
            return value
        try:
            return self._session.connection.quoted(value, identifier=form == source.IDENTIFIER)
        except QueryError as error:
            self._session.console.log(error.text)
            return None

    def expand_for_shell(self, name: bytes) -> bytes | None:
        value = self._session.variables.values.get(name)
        if value is None or _SAFE_IN_SHELL.fullmatch(value):
            return value
        if b"\n" in value or b"\r" in value:
            message = b'shell command argument contains a newline or carriage return: "%b"'
            self._session.console.error(message % value)
            return None
        return b"'%b'" % value.replace(b"'", b"'\"'\"'")

    def run_backticks(self, command: bytes) -> bytes:
        return self._session.system.run(command, capture=True)[1].removesuffix(b"\n")

    def recursion_skipped(self, name: bytes) -> None:
        self._session.console.warning(b'skipping recursive expansion of variable "%b"' % name)

    def quote_unterminated(self) -> None:
        self._session.console.error(b"unterminated quoted string")
