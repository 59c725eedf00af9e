"""The ways in which a statement or command ends early."""

import os

from pgregress.model.transcript import Fault
from pgregress.script.arguments import Arguments

EXIT_BAD_CONNECTION = 2
EXIT_STOPPED_ON_ERROR = 3


class CommandError(Exception):
    """A failure that psql would have too. `message` is its wording, if not yet printed."""

    def __init__(self, message: bytes = b"") -> None:
        super().__init__(message)
        self.message = message


class WriteError(CommandError):
    def __init__(self, error: OSError) -> None:
        self.reason = reason(error)
        super().__init__(b"could not print result table: " + self.reason)


class Abandoned(Exception):
    """Something that psql would have gone on with is given up, and the script continues."""

    def __init__(self, fault: Fault, detail: str) -> None:
        super().__init__(detail)
        self.fault = fault
        self.detail = detail


class RunawayInclude(Exception):
    """Unwinds every included file, as going on in any of them would only recurse again."""


class OutputFull(Exception):
    """The output limit was passed."""


class Exit(Exception):
    """psql would exit here."""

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
