"""This module defines the ways in which a statement or a command ends early."""

import os

from pgregress.model.transcript import Fault
from pgregress.script.arguments import Arguments

EXIT_BAD_CONNECTION = 2
EXIT_STOPPED_ON_ERROR = 3


class CommandError(Exception):
    """A CommandError is a failure that psql has too. `message` is empty if already printed."""

    def __init__(self, message: bytes = b"") -> None:
        super().__init__(message)
        self.message = message


class WriteError(CommandError):
    def __init__(self, error: OSError) -> None:
        self.reason = reason(error)
        super().__init__(b"could not print result table: " + self.reason)


class Abandoned(Exception):
    """This gives up a statement or command that psql would have finished. The script goes on."""

    def __init__(self, fault: Fault, detail: str) -> None:
        super().__init__(detail)
        self.fault = fault
        self.detail = detail


class RunawayInclude(Exception):
    """This ends every included file, because going on in any of them would only recurse again."""


class OutputFull(Exception):
    """This says that the script has printed more than the output limit."""


class Exit(Exception):
    """This ends the script where psql would exit."""

    def __init__(self, status: int) -> None:
        super().__init__(status)
        self.status = status


def unsupported(what: str) -> Abandoned:
    return Abandoned(Fault.UNSUPPORTED, f"the built-in client cannot do {what}; use --client psql")


def overdue(timeout: float) -> Abandoned:
    return Abandoned(Fault.TIMEOUT, f"cancelled after {timeout:g}s")


def overflow(limit: int) -> str:
    return f"passed the output limit of {limit:,} bytes"


def reason(error: OSError) -> bytes:
    return os.fsencode(error.strerror or str(error))


def file_error(name: bytes, error: OSError) -> CommandError:
    return CommandError(b"%b: %b" % (name, reason(error)))


def invalid(name: str) -> CommandError:
    return CommandError(b"invalid command \\" + name.encode("latin-1"))


def odd_answer(arguments: Arguments) -> CommandError:
    return CommandError(b"\\%b: the server's answer has an unexpected form" % arguments.typed_name)


def required(arguments: Arguments, value: bytes | None) -> bytes:
    if value is None:
        raise CommandError(b"\\%b: missing required argument" % arguments.typed_name)
    return value
