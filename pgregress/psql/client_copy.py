"""This module sends COPY's data from the client, for a server that lacks the file or COPY."""

import os
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO

from msgspec import Struct
from msgspec.structs import replace

from pgregress.psql.copy_data import file_data
from pgregress.psql.exchange import Exchange
from pgregress.psql.presenter import Presenter
from pgregress.psql.session import Session
from pgregress.script.tokens import Token, TokenType, leading_words, statements, unescaped
from pgregress.wire.errors import QueryError

_ROWS_PER_INSERT = 500
_CHARACTERS = (b"delimiter", b"quote", b"escape")
_LACKS_COPY = re.compile(rb"syntax error|parser error|not (?:supported|implemented)", re.IGNORECASE)
_ANOTHER_COPY = re.compile(rb"(?i)\bfrom\s+std(?:in|out)\b").search


class _CopyOptions(Struct):
    """These are the options of COPY that INSERT statements can imitate."""

    csv: bool = False
    header: bool = False
    delimiter: bytes | None = None
    null: bytes | None = None
    quote: bytes = b'"'
    escape: bytes | None = None


def copy_from_client(presenter: Presenter, sql: bytes) -> bool:
    """Run `sql` and return True if it is one COPY whose data is to go in another way."""
    session = presenter.session
    if leading_words(sql, 1) != [b"copy"]:
        return False
    words, *others = statements(sql)
    at = next((n for n, token in enumerate(words) if token.word == b"from" and not token.depth), 0)
    if others or not 0 < at < len(words) - 1:
        return False
    options, target = _copy_options(words[at + 2 :]), sql[words[0].end : words[at].start].strip()
    options = None if words[1].word == b"binary" else options
    if (
        words[at + 1].word in (b"stdin", b"stdout")
        and options
        and session.options.client_copy_inserts
    ):
        if (data := _data_for_stdin(presenter)) is not None:
            _insert(presenter, target, _rows(data, options))
        return data is not None
    if not (path := _local_path(session, words[at + 1])):
        return False
    with session.system.open(bytes(path), "rb") as file:
        if not (options and session.options.client_copy_inserts):
            printed = len(session.console.text)
            started = _copy_from_stdin(presenter, sql, words[at + 1], file)
            if started or not options or not _forget_refusal(presenter, printed):
                return True
        _insert(presenter, target, _rows(file.read(), options))
    return True


def _data_for_stdin(presenter: Presenter) -> bytes | None:
    """Read the data. Return None if the script has none, as the COPY is meant to be refused."""
    request, script = presenter.request, presenter.session.console.input
    if request.copy_source and not request.copy_is_inline:
        return b"".join(request.copy_source(False))
    for line in islice(script.lines, script.position, None):
        if line.rstrip(b"\r") == b"\\.":
            return script.take_copy_data()[0]
        if _ANOTHER_COPY(line):
            break
    return None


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
        if word in _CHARACTERS and len(value := next(rest, token).string or b"") == 1:
            setattr(options, word.decode(), value)
        elif word == b"null" and (null := next(rest, token).string) is not None:
            options.null = null
        elif word == b"csv":
            options.csv = True
        elif word == b"header" or (previous == b"header" and word in (b"false", b"off", b"0")):
            options.header = word == b"header"
        elif word not in (b"with", b"format", b"text", b"freeze", b"true", b"on", b"1"):
            return None
        previous = word
    is_refused = not options.csv and (options.escape or options.quote != b'"')
    return None if is_refused else options


def _rows(data: bytes, options: _CopyOptions) -> Iterator[list[bytes | None]]:
    delimiter = re.escape(options.delimiter or (b"," if options.csv else b"\t"))
    null = options.null if options.null is not None else b"" if options.csv else b"\\N"
    quote, escape = re.escape(options.quote), re.escape(options.escape or options.quote)
    escaped = rb"%b[%b%b]" % (escape, quote, escape)
    quoted = rb"%b(?>%b|[^%b])*+%b" % (quote, escaped, quote, quote)

    def unquoted(field: bytes) -> bytes:
        return re.sub(
            quoted, lambda text: re.sub(escaped, lambda pair: pair[0][1:], text[0][1:-1]), field
        )

    part, value = rb"\\.|[^\\%b\r\n]" % delimiter, unescaped
    if options.csv:
        part, value = rb"%b|[^%b%b\r\n]" % (quoted, quote, delimiter), unquoted
    field = re.compile(rb"((?>%b)*+)(?P<end>%b|\r\n?|\n|.|\Z)" % (part, delimiter), re.DOTALL)
    row: list[bytes | None] = []
    skip = options.header
    for match in field.finditer(data):
        if not row and (not match[0] or (match[1] == b"\\." and not options.csv)):
            return
        row.append(None if match[1] == null else value(match[1]))
        if match["end"] in (b"", b"\n", b"\r", b"\r\n"):
            if not skip:
                yield row
            row, skip = [], False


def _insert(presenter: Presenter, target: bytes, rows: Iterator[list[bytes | None]]) -> None:
    session, count = presenter.session, 0
    try:
        while batch := list(islice(rows, _ROWS_PER_INSERT)):
            values = b",\n".join(b"(%b)" % b", ".join(map(_constant, row)) for row in batch)
            session.try_query(b"INSERT INTO %b VALUES\n%b" % (target, values))
            count += len(batch)
        if not count:  # COPY would still have needed the table.
            session.try_query(b"SELECT 1 FROM %b WHERE false" % target.partition(b"(")[0])
    except QueryError as error:
        presenter.show_refusal(error)
    else:
        session.print_status(b"COPY %d" % count)
        session.variables.note_success(b"%d" % count)


def _constant(value: bytes | None) -> bytes:
    """Return the value as a standard string, which is the one kind that every engine reads."""
    return b"NULL" if value is None else b"'%b'" % value.replace(b"'", b"''")
