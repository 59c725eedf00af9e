"""What a session's variables and backticks stand for, as the lexer asks."""

import re

from pgregress.psql.session import Session
from pgregress.script import source
from pgregress.wire.errors import QueryError

_SAFE_IN_SHELL = re.compile(rb"[\w./:-]+")


class Expansion(source.Expander):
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
        return self._session.system.capture(command)[1].removesuffix(b"\n")

    def recursion_skipped(self, name: bytes) -> None:
        self._session.console.warning(b'skipping recursive expansion of variable "%b"' % name)

    def quote_unterminated(self) -> None:
        self._session.console.error(b"unterminated quoted string")
