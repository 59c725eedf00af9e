"""These commands decide which lines run."""

import os

from pgregress.model.text import digest, shown
from pgregress.model.transcript import Fault
from pgregress.psql.console import Input
from pgregress.psql.errors import Abandoned, CommandError, file_error, reason, required
from pgregress.psql.formats.values import require_boolean
from pgregress.psql.reader import Reader
from pgregress.psql.session import Session
from pgregress.script.arguments import Arguments
from pgregress.script.line_endings import wide_encoding


def conditional(reader: Reader, arguments: Arguments) -> None:
    def holds() -> bool:
        try:
            return require_boolean(b"\\%b expression" % arguments.typed_name, b" ".join(arguments))
        except CommandError as error:
            reader.session.console.error(error.message)
            return False

    reader.branches.follow(arguments.typed_name, holds)


def include(reader: Reader, arguments: Arguments) -> None:
    session = reader.session
    name = required(arguments, arguments.pattern())
    if name == b"-":
        file = Input(session.stdin.take_rest(), b"<stdin>")
    else:
        name = session.system.expand_home(name)
        if arguments.name in ("ir", "include_relative"):
            own = os.path.dirname(reader.file.name) if reader.file.name else None
            name = os.path.join(
                os.fsencode(session.options.script_folder or "") if own is None else own, name
            )
        file = _read_script(session, os.path.normpath(name) if name else name)
    if not reader.include(file):
        raise CommandError


def _read_script(session: Session, name: bytes) -> Input:
    try:
        with session.system.open(name, "rb") as file:
            script = file.read()
    except IsADirectoryError as error:
        message = b"psql:%b: error: could not read from input file: %b\n"
        session.console.write(message % (name, reason(error)))
        raise CommandError from None
    except OSError as error:
        raise file_error(name, error) from None
    if (encoding := wide_encoding(script)) and not session.options.takes_any_bytes:
        raise Abandoned(Fault.UNSUPPORTED, f"{shown(name)} is saved as {encoding}, not UTF-8")
    if (path := session.system.path(name)) not in session.system.footprint.written:
        session.system.footprint.includes.setdefault(path, digest(script))
    return Input(script, name)


def quit_file(reader: Reader, arguments: Arguments) -> None:
    reader.quitting = True


def restrict(reader: Reader, arguments: Arguments) -> None:
    reader.session.restrict_key = required(arguments, arguments.pattern() or None)


def unrestrict(reader: Reader, arguments: Arguments) -> None:
    session = reader.session
    if session.behaviour.unrestrict_key_is_literal:
        key = arguments.whole_line().rstrip(b"; \t\r\f\v")
    else:
        key = arguments.pattern() or b""
    required(arguments, key or None)
    if session.restrict_key is None:
        raise CommandError(b"\\unrestrict: not currently in restricted mode")
    if key != session.restrict_key:
        raise CommandError(b"\\unrestrict: wrong key")
    session.restrict_key = None
