"""These commands run \\lo_import, \\lo_export and \\lo_unlink through the server's functions."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from pgregress.psql.errors import CommandError, odd_answer, reason, required
from pgregress.psql.formats.values import leading_integer
from pgregress.psql.reader import Reader
from pgregress.psql.session import Session
from pgregress.script.arguments import Arguments

_BLOCK = 1 << 20


def load(reader: Reader, arguments: Arguments) -> None:
    session = reader.session
    name, comment = required(arguments, arguments.pattern()), arguments.pattern()
    with _transaction(session, arguments), _file(session, name, "rb") as file:
        oid = _value(session, b"pg_catalog.lo_creat(-1)")
        while block := file.read(_BLOCK):
            offset, data = file.tell() - len(block), block.hex().encode()
            put = b"pg_catalog.lo_put(%b, %d, pg_catalog.decode($1, 'hex'))" % (oid, offset)
            _value(session, put, data)
        if comment is not None:
            quoted = session.connection.quoted(comment)
            session.query(b"COMMENT ON LARGE OBJECT %b IS %b" % (oid, quoted))
    session.print_status(b"lo_import " + oid)
    session.variables.values[b"LASTOID"] = oid


def save(reader: Reader, arguments: Arguments) -> None:
    session = reader.session
    oid, name = _oid(arguments.pattern() or b""), required(arguments, arguments.pattern())
    with _transaction(session, arguments):
        reading = 0x40000
        descriptor = _value(session, b"pg_catalog.lo_open(%d, %d)" % (oid, reading))
        read = b"pg_catalog.encode(pg_catalog.loread(%b, %d), 'hex')" % (descriptor, _BLOCK)
        with _file(session, name, "wb") as file:
            while block := _value(session, read):
                try:
                    file.write(bytes.fromhex(block.decode()))
                except ValueError:
                    raise odd_answer(arguments) from None
        _value(session, b"pg_catalog.lo_close(%b)" % descriptor)
    session.print_status(b"lo_export")


def unlink(reader: Reader, arguments: Arguments) -> None:
    session = reader.session
    oid = _oid(required(arguments, arguments.pattern()))
    arguments.pattern()
    with _transaction(session, arguments):
        _value(session, b"pg_catalog.lo_unlink(%d)" % oid)
    session.print_status(b"lo_unlink %d" % oid)


def _oid(text: bytes) -> int:
    return leading_integer(text) % 2**32


def _value(session: Session, expression: bytes, *parameters: bytes) -> bytes:
    rows = session.query(b"SELECT " + expression, *parameters).rows
    return b"".join(cell or b"" for row in rows for cell in row)


@contextmanager
def _file(session: Session, name: bytes, mode: str) -> Iterator[IO[bytes]]:
    try:
        with session.system.open(name, mode) as file:
            yield file
    except OSError as error:
        verb = b"read from" if mode == "rb" and isinstance(error, IsADirectoryError) else b"open"
        session.console.log(b'could not %b file "%b": %b' % (verb, name, reason(error)))
        raise CommandError from None


@contextmanager
def _transaction(session: Session, arguments: Arguments) -> Iterator[None]:
    if session.connection.in_failed_transaction:
        raise CommandError(b"\\%b: current transaction is aborted" % arguments.typed_name)
    own = session.connection.idle
    if own:
        session.query(b"BEGIN")
    own = own and session.variables.autocommit
    try:
        yield
    except CommandError:
        if own:
            session.query(b"ROLLBACK")
        raise
    if own:
        session.query(b"COMMIT")
