"""This module finds the function for a backslash command, and runs it."""

import re
from collections.abc import Callable

from pgregress.psql.commands import (
    buffer,
    connect,
    copy,
    environment,
    flow,
    large_objects,
    printing,
    send,
)
from pgregress.psql.errors import CommandError, invalid, unsupported
from pgregress.psql.reader import Reader
from pgregress.script.arguments import Arguments
from pgregress.script.lexer import CONDITIONALS, INTERACTIVE

Handler = Callable[[Reader, Arguments], None]


def _interactive(reader: Reader, arguments: Arguments) -> None:
    raise unsupported(f"\\{arguments.name}, which is interactive or prints psql's help")


def _describe(reader: Reader, arguments: Arguments) -> None:
    # The describe commands take long to import, and most scripts use none.
    from pgregress.psql.describe.command_table import describe

    describe(reader.session, arguments)


_HANDLERS: dict[str, Handler] = {
    " ".join(INTERACTIVE): _interactive,
    "p print": buffer.show,
    "r reset": buffer.reset,
    "w write": buffer.write,
    "watch": buffer.watch,
    "c connect": connect.connect,
    "conninfo": connect.conninfo,
    "encoding": connect.encoding,
    "errverbose": connect.errverbose,
    "copy": copy.copy,
    "if elif": flow.condition,
    "else": flow.otherwise,
    "endif": flow.endif,
    "i include ir include_relative": flow.include,
    "q quit": flow.quit_file,
    "restrict": flow.restrict,
    "unrestrict": flow.unrestrict,
    "echo qecho warn": printing.echo,
    "o out": printing.redirect,
    "pset": printing.print_setting,
    "a C f H html t T x": printing.print_shortcut,
    "timing": printing.timing,
    "g gx": send.go,
    "gdesc": send.describe,
    "gexec": send.execute,
    "gset": send.store,
    "crosstabview": send.crosstab,
    "bind bind_named": send.bind,
    "parse close_prepared": send.prepare,
    "sendpipeline": send.send_piped,
    "getresults": send.get_results,
    "startpipeline syncpipeline endpipeline flush flushrequest": send.steer_pipeline,
    "set": environment.set_variable,
    "unset": environment.unset_variable,
    "getenv": environment.getenv,
    "setenv": environment.setenv,
    "cd": environment.change_directory,
    "!": environment.shell,
    "lo_import": large_objects.load,
    "lo_export": large_objects.save,
    "lo_unlink": large_objects.unlink,
}
COMMANDS = {name: handler for names, handler in _HANDLERS.items() for name in names.split()}
_DESCRIBE = re.compile(r"d.*|lo_.*|l(?:ist)?(?:\+?x?|x\+)|z(?:S?x?|xS)|s[fv]\+?", re.DOTALL)


def run_command(reader: Reader, arguments: Arguments) -> None:
    session = reader.session
    if arguments.name.lower() == "copy":
        arguments.name = "copy"
    name = arguments.name
    if session.restrict_key is not None and name != "unrestrict":
        raise CommandError(b"backslash commands are restricted; only \\unrestrict is allowed")
    command = COMMANDS.get(name) or (_describe if _DESCRIBE.fullmatch(name) else None)
    if command is None or not session.has(name):
        raise invalid(name)
    if reader.branches.active or name in CONDITIONALS:
        command(reader, arguments)
    else:
        arguments.skip()
    for unread in arguments.unread():
        if reader.branches.active:
            message = b'\\%b: extra argument "%b" ignored' % (arguments.typed_name, unread)
            session.console.warning(message)
    arguments.finish()
