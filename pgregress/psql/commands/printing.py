"""Commands that print, or that say how and where results are printed."""

from pgregress.psql.errors import CommandError
from pgregress.psql.formats import pset
from pgregress.psql.formats.values import require_boolean
from pgregress.psql.reader import Reader
from pgregress.script.arguments import Arguments


def echo(reader: Reader, arguments: Arguments) -> None:
    session = reader.session
    sink = session.output if arguments.name == "qecho" else session.console
    space, end = b"", b"\n"
    # Word by word, as reading the next may print an error.
    for argument in iter(arguments.read, None):
        if argument == (b"-n", False) and end and not space:
            end = b""
        else:
            sink.write(space + argument.text)
            space = b" "
    sink.write(end)


def redirect(reader: Reader, arguments: Arguments) -> None:
    session = reader.session
    target = arguments.file_or_pipe(semicolons=False)
    session.redirect(session.system.sink(target) if target else session.console)


def print_setting(reader: Reader, arguments: Arguments) -> None:
    session = reader.session
    name, value = arguments.next(), arguments.next()
    if name is None:
        session.console.write(pset.listing(session.settings))
    else:
        session.say(pset.change(session.settings, name, value))


def print_shortcut(reader: Reader, arguments: Arguments) -> None:
    name = arguments.name
    value = None
    if name not in ("a", "H", "html"):
        value = arguments.next() if name in ("f", "T") else arguments.pattern()
    reader.session.say(pset.shortcut(reader.session.settings, name, value))


def timing(reader: Reader, arguments: Arguments) -> None:
    session = reader.session
    value = arguments.next()
    try:
        session.timing = (
            not session.timing if value is None else require_boolean(b"\\timing", value)
        )
    except CommandError as error:
        session.console.error(error.message)
        raise CommandError from None
    finally:
        session.say(b"Timing is %b.\n" % (b"on" if session.timing else b"off"))
