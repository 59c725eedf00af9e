"""\\copy: a COPY whose file is on the client."""

import io
import os
import re
from dataclasses import dataclass, replace
from functools import partial
from typing import IO

from pgregress.psql.copy_data import file_data, inline_data
from pgregress.psql.errors import CommandError, file_error
from pgregress.psql.query import run_query
from pgregress.psql.reader import Reader
from pgregress.psql.session import Session
from pgregress.psql.system import Pipe, describe_exit
from pgregress.script.arguments import Arguments
from pgregress.script.source import masked

_DOUBLE_QUOTED = rb'"(?>[^"]|"")*+"?'
_SINGLE_QUOTED = rb"'(?>[^']|'')*+'?"
_ESCAPED = rb"""'(?>[^'\\]|''|\\.?)*+'?|"(?>[^"\\]|""|\\.?)*+"?"""
_SPACE = rb" \t\n\r"  # not a form feed or a vertical tab
# What one token is depends on where it stands.
_IN_NAME = rb'[.,()]|%b|[^%b.,()"]+' % (_DOUBLE_QUOTED, _SPACE)
_IN_COLUMNS = rb'[()]|%b|[^%b()"]+' % (_DOUBLE_QUOTED, _SPACE)
_IN_QUERY = rb"""[()]|[eE](?=')(?:%b)|%%b|[^%b()"']+""" % (_ESCAPED, _SPACE)
_IN_TARGET = rb";|%b|[^%b;']+" % (_SINGLE_QUOTED, _SPACE)
_STREAMS = (b"stdin", b"stdout")
_PROCESS_STREAMS = (b"pstdin", b"pstdout")


@dataclass(slots=True)
class _Copy:
    sql: bytes
    incoming: bool
    stream: bytes = b""  # stdin, pstdout..., in lower case
    file: bytes = b""
    program: bytes | None = None


class _Words:
    def __init__(self, line: bytes, encoding: str) -> None:
        self._line = line
        self._masked = masked(line, encoding)
        self._position = 0

    def next(self, pattern: bytes) -> bytes:
        spaced = rb"[%b]*+(%b)[%b]?" % (_SPACE, pattern, _SPACE)
        match = re.compile(spaced, re.DOTALL).match(self._masked, self._position)
        if not match:
            raise CommandError(b"\\copy: parse error at end of line")
        self._position = match.end()
        return self._line[match.start(1) : match.end(1)]

    def rest(self) -> bytes:
        return self._line[self._position :]


def copy(reader: Reader, arguments: Arguments) -> None:
    session = reader.session
    line = arguments.whole_line()
    if not line:
        raise CommandError(b"\\copy: arguments required")
    parsed = _parse(_Words(line, session.settings.encoding), session.standard_strings)
    if not (_copy_in if parsed.incoming else _copy_out)(session, parsed):
        raise CommandError


def _parse(words: _Words, standard_strings: bool) -> _Copy:
    subject, direction = _parse_subject(words, standard_strings)
    if direction.lower() not in (b"from", b"to"):
        raise _parse_error(direction)
    incoming = direction.lower() == b"from"
    parsed = _Copy(
        b"COPY %b %b " % (subject, b"FROM STDIN" if incoming else b"TO STDOUT"), incoming
    )
    target = words.next(_IN_TARGET)
    if target.lower() == b"program":
        command = words.next(_IN_TARGET)
        if len(command) < 2 or not command.startswith(b"'") or not command.endswith(b"'"):
            raise _parse_error(command)
        parsed.program = _unquoted(command)
    elif target.lower() in _STREAMS + _PROCESS_STREAMS:
        parsed.stream = target.lower()
    else:
        parsed.file = _unquoted(target)
    parsed.sql += words.rest()
    return parsed


def _parse_subject(words: _Words, standard_strings: bool) -> tuple[bytes, bytes]:
    """The table or query, respaced as psql does it (errors show that), and the word after it."""
    parts = [b""]
    word = words.next(_IN_NAME)
    if word.lower() == b"binary":
        parts[0], word = word, words.next(_IN_NAME)
    parts.append(word)
    quoted = _DOUBLE_QUOTED + b"|" + _SINGLE_QUOTED if standard_strings else _ESCAPED
    depth = int(word == b"(")
    while depth:
        parts.append(words.next(_IN_QUERY % quoted))
        depth += (parts[-1] == b"(") - (parts[-1] == b")")
    word = words.next(_IN_NAME)
    if word == b".":
        parts[-1] += word + words.next(_IN_NAME)
        word = words.next(_IN_NAME)
    if word == b"(":
        parts.append(word)
        while parts[-1] != b")":
            parts.append(words.next(_IN_COLUMNS))
        word = words.next(_IN_NAME)
    return b" ".join(parts), word


def _parse_error(word: bytes) -> CommandError:
    return CommandError(b'\\copy: parse error at "%b"' % word)


def _unquoted(word: bytes) -> bytes:
    return re.sub(rb"''|'\Z", lambda quotes: quotes[0][1:], word.removeprefix(b"'"))


def _copy_in(session: Session, parsed: _Copy) -> bool:
    if parsed.stream:
        script = session.console.input if parsed.stream in _STREAMS else session.stdin
        source = partial(inline_data, session, script)
        inline = script is session.console.input
        session.request = replace(session.request, copy_source=source, copy_is_inline=inline)
        return run_query(session, parsed.sql)
    status = 0
    if parsed.program is None:
        file = _open(session, parsed.file)
    else:
        status, data = session.system.capture(parsed.program)
        file = io.BytesIO(data)
    with file:
        session.request = replace(session.request, copy_source=partial(file_data, session, file))
        succeeded = run_query(session, parsed.sql)
    _check_program(parsed, status)
    return succeeded


def _open(session: Session, name: bytes) -> IO[bytes]:
    name = _canonical(session, name)
    try:
        return session.system.open(name, "rb")
    except IsADirectoryError:
        raise CommandError(name + b": cannot copy from/to a directory") from None
    except OSError as error:
        raise file_error(name, error) from None


def _canonical(session: Session, name: bytes) -> bytes:
    return os.path.normpath(session.system.expand_home(name)) if name else name


def _copy_out(session: Session, parsed: _Copy) -> bool:
    if parsed.stream:
        stream = session.output if parsed.stream in _STREAMS else session.console
        session.request = replace(session.request, copy_sink=stream)
        return run_query(session, parsed.sql)
    if parsed.program is None:
        sink = session.system.file(_canonical(session, parsed.file))
    else:
        sink = session.system.pipe(parsed.program)
    session.request = replace(session.request, copy_sink=sink)
    try:
        succeeded = run_query(session, parsed.sql)
    finally:
        sink.close()
    _check_program(parsed, sink.status if isinstance(sink, Pipe) else 0)
    return succeeded


def _check_program(parsed: _Copy, status: int) -> None:
    if status:
        raise CommandError(b"%b: %b" % (parsed.program or b"", describe_exit(status)))
