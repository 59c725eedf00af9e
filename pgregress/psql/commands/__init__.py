"""Backslash commands: which there are, and how one is run.

A command is a function of the reader and its arguments, which raises CommandError to fail.
"""

import re
from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING

from pgregress.psql.errors import CommandError, unsupported
from pgregress.script.arguments import Arguments
from pgregress.script.lexer import SENDING_COMMANDS

if TYPE_CHECKING:
    from pgregress.psql.reader import Reader

CONDITIONALS = frozenset({"if", "elif", "else", "endif"})
INTERACTIVE = frozenset(
    {"?", "copyright", "e", "edit", "ef", "ev", "h", "help", "password", "prompt", "s"}
)

# Each module is loaded on first use. A function serves the names that are listed before it.
_MODULES = {
    "buffer": {"p print": "show", "r reset": "reset", "w write": "write", "watch": "watch"},
    "connection": {
        "c connect": "connect",
        "conninfo": "conninfo",
        "encoding": "encoding",
        "errverbose": "errverbose",
    },
    "copy": {"copy": "copy"},
    "flow": {
        "if elif": "condition",
        "else": "otherwise",
        "endif": "endif",
        "i include ir include_relative": "include",
        "q quit": "quit_file",
        "restrict": "restrict",
        "unrestrict": "unrestrict",
    },
    "output": {
        "echo qecho warn": "echo",
        "o out": "redirect",
        "pset": "print_setting",
        "a C f H html t T x": "print_shortcut",
        "timing": "timing",
    },
    "send": {
        "g gx": "go",
        "gdesc": "describe",
        "gexec": "execute",
        "gset": "store",
        "crosstabview": "crosstab",
        "bind bind_named": "bind",
        "parse close_prepared": "prepare",
        "sendpipeline": "send_piped",
        "getresults": "get_results",
        "startpipeline syncpipeline endpipeline flush flushrequest": "steer_pipeline",
    },
    "environment": {
        "set": "set_variable",
        "unset": "unset_variable",
        "getenv": "getenv",
        "setenv": "setenv",
        "cd": "change_directory",
        "!": "shell",
    },
    "large_objects": {"lo_import": "load", "lo_export": "save", "lo_unlink": "unlink"},
}
COMMANDS = {
    name: (module, function)
    for module, functions in _MODULES.items()
    for names, function in functions.items()
    for name in names.split()
}
_DESCRIBE = re.compile(r"d.*|lo_.*|l(?:ist)?(?:\+?x?|x\+)|z(?:S?x?|xS)|s[fv]\+?", re.DOTALL)


def run(reader: "Reader", arguments: Arguments) -> None:
    session = reader.session
    if arguments.name.lower() == "copy":
        arguments.name = "copy"
    name = arguments.name
    if session.restrict_key is not None and name != "unrestrict":
        raise CommandError(b"backslash commands are restricted; only \\unrestrict is allowed")
    command = _find(name) if session.has(name) else None
    if command is None:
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


def sends(reader: "Reader", name: str) -> bool:
    """Whether the command, having succeeded, leaves the query buffer to be sent."""
    return name in SENDING_COMMANDS and name != "watch" and reader.branches.active


def _find(name: str) -> Callable[["Reader", Arguments], None] | None:
    if name in INTERACTIVE:
        return _interactive
    place = COMMANDS.get(name) or (_DESCRIBE.fullmatch(name) and ("catalog", "run"))
    return getattr(import_module(f"{__name__}.{place[0]}"), place[1]) if place else None


def _interactive(reader: "Reader", arguments: Arguments) -> None:
    raise unsupported(f"\\{arguments.name}, which is interactive or prints psql's help")


def invalid(name: str) -> CommandError:
    return CommandError(b"invalid command \\" + name.encode("latin-1"))


def odd_answer(arguments: Arguments) -> CommandError:
    return CommandError(b"\\%b: the server's answer has an unexpected form" % arguments.typed_name)


def required(arguments: Arguments, value: bytes | None) -> bytes:
    if value is None:
        raise CommandError(b"\\%b: missing required argument" % arguments.typed_name)
    return value
