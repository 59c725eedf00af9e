"""Commands for variables, the environment and the shell."""

import os

from pgregress.psql.errors import CommandError, reason, required, unsupported
from pgregress.psql.reader import Reader
from pgregress.script.arguments import Arguments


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
