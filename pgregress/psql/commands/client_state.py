"""These commands print text, run the shell, or change variables, options and the environment."""

import os

from pgregress.psql.errors import CommandError, reason, required, unsupported
from pgregress.psql.formats import pset
from pgregress.psql.formats.values import require_boolean
from pgregress.psql.reader import Reader
from pgregress.script.arguments import Arguments


def echo(reader: Reader, arguments: Arguments) -> None:
    session = reader.session
    sink = session.output if arguments.name == "qecho" else session.console
    space, end = b"", b"\n"
    # Each word is written at once, because reading the next one may print an error.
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
    session, value = reader.session, arguments.next()
    try:
        wanted = not session.timing if value is None else require_boolean(b"\\timing", value)
        session.timing = wanted
    except CommandError as error:
        session.console.error(error.message)  # psql prints it before the unchanged state.
        raise CommandError from None
    finally:
        session.say(b"Timing is %b.\n" % (b"on" if session.timing else b"off"))


def set_variable(reader: Reader, arguments: Arguments) -> None:
    session = reader.session
    name = arguments.next()
    if name is None:
        listing = sorted(session.variables.values.items())
        session.console.write(b"".join(b"%b = '%b'\n" % item for item in listing))
    else:
        session.set_variable(name, b"".join(arguments))


def unset_variable(reader: Reader, arguments: Arguments) -> None:
    reader.session.set_variable(required(arguments, arguments.next()), None)


def getenv(reader: Reader, arguments: Arguments) -> None:
    name, source = arguments.next(), arguments.next()
    value = reader.session.system.getenv(os.fsdecode(required(arguments, source)))
    if value is not None:
        reader.session.set_variable(name or b"", os.fsencode(value))


def setenv(reader: Reader, arguments: Arguments) -> None:
    name, value = os.fsdecode(required(arguments, arguments.next())), arguments.next()
    env = reader.session.system.env
    if "=" in name:
        raise CommandError(b'\\setenv: environment variable name must not contain "="')
    if value is None:
        env.pop(name, None)
    elif name:
        env[name] = os.fsdecode(value)


def change_directory(reader: Reader, arguments: Arguments) -> None:
    system = reader.session.system
    name = arguments.pattern()
    if name is None:
        name = system.expand_home(b"~")
    folder = system.path(name)
    try:
        os.stat(os.path.join(folder, os.curdir) if name else "")
    except OSError as error:
        message = b'\\cd: could not change directory to "%b": %b' % (name, reason(error))
        raise CommandError(message) from None
    system.cwd = folder.resolve()


def shell(reader: Reader, arguments: Arguments) -> None:
    command = arguments.whole_line()
    if not command:
        raise unsupported("\\! with no command, which starts an interactive shell")
    reader.session.system.run(command)
