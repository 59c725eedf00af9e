"""This module sends a data file from the client when a COPY names one that the server lacks."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO

from pgregress.psql.copy_data import file_data
from pgregress.psql.exchange import Exchange
from pgregress.psql.presenter import Presenter
from pgregress.psql.session import Session
from pgregress.script.tokens import Token, TokenType, leading_words, statements, unescaped
from pgregress.wire.errors import QueryError

_ROWS_PER_INSERT = 500
_LACKS_COPY = re.compile(rb"syntax error|parser error|not (?:supported|implemented)", re.IGNORECASE)
# These match one piece of a field. `%b` stands for the delimiter.
_CSV_PART, _TEXT_PART = rb'"[^"]*+"|[^"%b\r\n]', rb"\\.|[^\\%b\r\n]"


@dataclass(slots=True)
class _CopyOptions:
    """These are the options of COPY that INSERT statements can imitate."""

    csv: bool = False
    header: bool = False
    delimiter: bytes | None = None
    null: bytes | None = None


def copy_from_client(presenter: Presenter, sql: bytes) -> bool:
    """Run `sql` and return True if it is one COPY FROM a file under `client_copy_dir`."""
    session = presenter.session
    if leading_words(sql, 1) != [b"copy"]:
        return False
    words, *others = statements(sql)
    at = next((n for n, token in enumerate(words) if token.word == b"from" and not token.depth), 0)
    if others or not 0 < at < len(words) - 1 or not (path := _local_path(session, words[at + 1])):
        return False
    options = _copy_options(words[at + 2 :])
    with session.system.open(bytes(path), "rb") as file:
        if not (options and session.options.client_copy_inserts):
            printed = len(session.console.text)
            started = _copy_from_stdin(presenter, sql, words[at + 1], file)
            if started or not options or not _forget_refusal(presenter, printed):
                return True
        _insert(presenter, sql[words[0].end : words[at].start].strip(), _rows(file, options))
    return True


def _copy_from_stdin(presenter: Presenter, sql: bytes, name: Token, file: IO[bytes]) -> bool:
    """Run the COPY with STDIN for the file's name. Return whether the server asked for the data."""
    source = partial(file_data, presenter.session, file)
    presenter.request = replace(presenter.request, copy_source=source)
    stdin = b"STDIN".ljust(len(name.text))  # The padding keeps an error's caret in its place.
    exchange = Exchange(presenter, sql[: name.start] + stdin + sql[name.end :])
    exchange.run()
    return exchange.copies_in > 0


def _local_path(session: Session, name: Token) -> Path | None:
    folder, text = session.options.client_copy_dir, name.string
    if folder is None or text is None:
        return None
    path = Path(os.path.normpath(os.fsdecode(text)))
    inside = path.is_relative_to(os.path.abspath(folder))
    return path if inside and os.path.isfile(path) and os.access(path, os.R_OK) else None


def _forget_refusal(presenter: Presenter, printed: int) -> bool:
    """If the error just printed says that COPY FROM STDIN is lacking, erase it and return True."""
    session = presenter.session
    if not _LACKS_COPY.search(session.console.text, printed):
        return False
    session.console.truncate(printed)
    if step := session.recorder.step:
        step.sqlstate, step.error = None, b""
    presenter.succeeded = True
    return True


def _copy_options(tokens: list[Token]) -> _CopyOptions | None:
    """Parse either of COPY's two syntaxes. Return None if INSERTs cannot imitate an option."""
    options = _CopyOptions()
    rest = (t for t in tokens if t.kind is not TokenType.PUNCTUATION and t.word != b"as")
    previous = b""
    for token in rest:
        word = token.word or (token.string or token.text).lower()
        if word == b"delimiter" and len(value := next(rest, token).string or b"") == 1:
            options.delimiter = value
        elif word == b"null" and (null := next(rest, token).string) is not None:
            options.null = null
        elif word == b"csv":
            options.csv = True
        elif word == b"header" or (previous == b"header" and word in (b"false", b"off", b"0")):
            options.header = word == b"header"
        elif word not in (b"with", b"format", b"text", b"freeze", b"true", b"on", b"1"):
            return None
        previous = word
    return options


def _rows(file: IO[bytes], options: _CopyOptions) -> Iterator[list[bytes | None]]:
    delimiter = re.escape(options.delimiter or (b"," if options.csv else b"\t"))
    null = options.null if options.null is not None else b"" if options.csv else b"\\N"
    part, value = (_CSV_PART, _unquoted) if options.csv else (_TEXT_PART, unescaped)
    field = re.compile(rb"((?>%b)*+)(%b|\r\n?|\n|.|\Z)" % (part % delimiter, delimiter), re.DOTALL)
    row: list[bytes | None] = []
    skip = options.header
    for match in field.finditer(file.read()):
        if not row and (not match[0] or (match[1] == b"\\." and not options.csv)):
            return
        row.append(None if match[1] == null else value(match[1]))
        if match[2] in (b"", b"\n", b"\r", b"\r\n"):
            if not skip:
                yield row
            row, skip = [], False


def _unquoted(field: bytes) -> bytes:
    return re.sub(rb'"((?>[^"]|"")*+)"', lambda match: match[1].replace(b'""', b'"'), field)


def _insert(presenter: Presenter, target: bytes, rows: Iterator[list[bytes | None]]) -> None:
    session, count = presenter.session, 0
    try:
        while batch := list(islice(rows, _ROWS_PER_INSERT)):
            values = b",\n".join(b"(%b)" % b", ".join(map(_constant, row)) for row in batch)
            session.try_query(b"INSERT INTO %b VALUES\n%b" % (target, values))
            count += len(batch)
    except QueryError as error:
        presenter.show_refusal(error)
    else:
        session.print_status(b"COPY %d" % count)
        session.variables.note_success(b"%d" % count)


def _constant(value: bytes | None) -> bytes:
    """Return the value as a standard string, which is the one kind that every engine reads."""
    return b"NULL" if value is None else b"'%b'" % value.replace(b"'", b"''")
