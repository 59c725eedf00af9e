"""This module finds the function for a backslash command, and runs it."""

import re
from collections.abc import Callable

from pgregress.psql.commands import client_state, connect, copy, flow, large_objects, send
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
    "p print": send.show,
    "r reset": send.reset,
    "w write": send.write,
    "watch": send.watch,
    "c connect": connect.connect,
    "conninfo": connect.conninfo,
    "encoding": connect.encoding,
    "errverbose": connect.errverbose,
    "copy": copy.copy,
    "if elif else endif": flow.conditional,
    "i include ir include_relative": flow.include,
    "q quit": flow.quit_file,
    "restrict": flow.restrict,
    "unrestrict": flow.unrestrict,
    "echo qecho warn": client_state.echo,
    "o out": client_state.redirect,
    "pset": client_state.print_setting,
    "a C f H html t T x": client_state.print_shortcut,
    "timing": client_state.timing,
    "g gx": send.go,
    "gdesc": send.describe,
    "gexec": send.execute,
    "gset": send.store,
    "crosstabview": send.crosstab,
    "bind bind_named parse close_prepared": send.use_extended_protocol,
    "sendpipeline": send.send_piped,
    "getresults": send.get_results,
    "startpipeline syncpipeline endpipeline flush flushrequest": send.steer_pipeline,
    "set": client_state.set_variable,
    "unset": client_state.unset_variable,
    "getenv": client_state.getenv,
    "setenv": client_state.setenv,
    "cd": client_state.change_directory,
    "!": client_state.shell,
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
