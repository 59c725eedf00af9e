"""Runs the describe commands in a session."""

from collections.abc import Mapping
from copy import copy

from pgregress.psql.describe.command_table import describe
from pgregress.psql.describe.context import DescribeError, UnknownCommandError
from pgregress.psql.errors import CommandError, invalid, odd_answer, unsupported
from pgregress.psql.formats import pset, render
from pgregress.psql.presenter import table_of
from pgregress.psql.reader import Reader
from pgregress.psql.session import Session
from pgregress.psql.table import Table
from pgregress.script.arguments import Arguments
from pgregress.wire.errors import QueryError


def run(reader: Reader, arguments: Arguments) -> None:
    try:
        describe(_Host(reader.session), arguments.name, arguments)
    except UnknownCommandError:
        raise invalid(arguments.name) from None
    except DescribeError as error:
        raise CommandError(error.message) from None
    except (LookupError, TypeError, ValueError) as error:
        # Young engines answer catalog queries that they do not understand with canned rows.
        raise odd_answer(arguments) from error


class _Host:
    def __init__(self, session: Session) -> None:
        self._session = session
        self.behaviour = session.behaviour
        self.server_version = session.connection.pg.server_version
        self.database = session.connection.pg.db
        self.client_encoding = session.settings.encoding

    def is_on(self, variable: str) -> bool:
        return bool(getattr(self._session.variables, variable.lower()))

    def query(self, sql: bytes, brief: bool = False) -> Table:
        session = self._session
        if session.variables.echo_hidden != "off":
            raise unsupported("ECHO_HIDDEN, as its catalog queries are not psql's")
        try:
            return table_of(session.try_query(sql))
        except QueryError as error:
            if not (brief and error.result):
                session.report(error)
                session.last_error = error.result or session.last_error
                raise DescribeError from None
            session.recorder.error(error.result.sqlstate, error.text)
            raise DescribeError(b"ERROR:  %b" % (error.result.message or b"")) from None

    def print_table(self, table: Table, settings: Mapping[str, str]) -> None:
        own = copy(self._session.settings)
        for name, value in settings.items():
            pset.change(own, name.encode(), value.encode())
        self.write(render(table, own))

    def write(self, text: bytes) -> None:
        self._session.output.write(text)

    def error(self, message: bytes) -> None:
        self._session.console.error(message)
