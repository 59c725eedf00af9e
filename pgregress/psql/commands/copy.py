"""This module runs \\copy, which is a COPY whose file or program is on the client."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial

from msgspec.structs import replace

from pgregress.psql.copy_data import file_data, inline_data
from pgregress.psql.errors import CommandError, file_error
from pgregress.psql.query import run_query
from pgregress.psql.reader import Reader
from pgregress.psql.request import Request
from pgregress.psql.session import Session
from pgregress.psql.system import Pipe, check_exit
from pgregress.script.arguments import Arguments
from pgregress.script.source import masked

_DOUBLE_QUOTED = rb'"(?>[^"]|"")*+"?'
_SINGLE_QUOTED = rb"'(?>[^']|'')*+'?"
_ESCAPED = rb"""'(?>[^'\\]|''|\\.?)*+'?|"(?>[^"\\]|""|\\.?)*+"?"""
_SPACE = rb" \t\n\r"  # Form feeds and vertical tabs do not separate words here.
# Each of these matches one token in one part of the command.
_IN_NAME = rb'[.,()]|%b|[^%b.,()"]+' % (_DOUBLE_QUOTED, _SPACE)
_IN_COLUMNS = rb'[()]|%b|[^%b()"]+' % (_DOUBLE_QUOTED, _SPACE)
_IN_QUERY = rb"""[()]|[eE](?=')(?:%b)|%%b|[^%b()"']+""" % (_ESCAPED, _SPACE)
_IN_TARGET = rb";|%b|[^%b;']+" % (_SINGLE_QUOTED, _SPACE)
_STREAMS = (b"stdin", b"stdout")
_PROCESS_STREAMS = (b"pstdin", b"pstdout")


class _CopyLine:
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
    words = _CopyLine(line, session.settings.encoding)
    subject, direction = _parse_subject(words, session.standard_strings)
    if direction.lower() not in (b"from", b"to"):
        raise _parse_error(direction)
    target, program = words.next(_IN_TARGET), None
    if target.lower() == b"program":
        quoted = words.next(_IN_TARGET)
        if len(quoted) < 2 or not quoted.startswith(b"'") or not quoted.endswith(b"'"):
            raise _parse_error(quoted)
        program = _unquoted(quoted)
    if direction.lower() == b"from":
        clause, connected = b"FROM STDIN", _source(session, target, program)
    else:
        clause, connected = b"TO STDOUT", _destination(session, target, program)
    with connected as request:
        session.request = request
        succeeded = run_query(session, b"COPY %b %b %b" % (subject, clause, words.rest()))
    if not succeeded:
        raise CommandError


def _parse_subject(words: _CopyLine, standard_strings: bool) -> tuple[bytes, bytes]:
    """Return the table or query, and the word after it. Errors show psql's spacing, so copy it."""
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


@contextmanager
def _source(session: Session, target: bytes, program: bytes | None) -> Iterator[Request]:
    """Yield the next request, with its COPY data coming from the target or the program."""
    request = session.request
    if target.lower() in _STREAMS + _PROCESS_STREAMS:
        script = session.console.input if target.lower() in _STREAMS else session.stdin
        source = partial(inline_data, session, script)
        yield replace(request, copy_source=source, copy_is_inline=script is session.console.input)
    elif program is not None:
        status, data = session.system.run(program, capture=True)
        yield replace(request, copy_source=partial(file_data, session, io.BytesIO(data)))
        check_exit(program, status)
    else:
        name = _file_name(session, target)
        try:
            file = session.system.open(name, "rb")
        except IsADirectoryError:
            raise CommandError(name + b": cannot copy from/to a directory") from None
        except OSError as error:
            raise file_error(name, error) from None
        with file:
            yield replace(request, copy_source=partial(file_data, session, file))


@contextmanager
def _destination(session: Session, target: bytes, program: bytes | None) -> Iterator[Request]:
    """Yield the next request, with its COPY data going to the target or the program."""
    if target.lower() in _STREAMS + _PROCESS_STREAMS:
        stream = session.output if target.lower() in _STREAMS else session.console
        yield replace(session.request, copy_sink=stream)
    elif program is not None:
        with closing(Pipe(session.system, program)) as pipe:
            yield replace(session.request, copy_sink=pipe)
        check_exit(program, pipe.status)
    else:
        with closing(session.system.file(_file_name(session, target))) as file:
            yield replace(session.request, copy_sink=file)


def _file_name(session: Session, target: bytes) -> bytes:
    name = _unquoted(target)
    return os.path.normpath(session.system.expand_home(name)) if name else name
