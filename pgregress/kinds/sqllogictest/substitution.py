"""This module fills in the variables of a record, after `control substitution on`."""

import re
from collections.abc import Callable

LookUp = Callable[[str], bytes | None]

_PART = re.compile(rb"\\([\\${}:])|\$(\w+)|\$\{(\w+)([:}])|(\})")
_IN_SHELL = re.compile(rb"\$(\w+)|\$\{(\w+)\}")


def in_sql(text: bytes, look_up: LookUp) -> bytes:
    """Return the SQL with $NAME, ${NAME} and ${NAME:DEFAULT} replaced, or raise ValueError."""
    # Each default that is open has the output before it, and its variable's value.
    waiting: list[tuple[bytearray, bytes | None]] = []
    output, position = bytearray(), 0
    for part in _PART.finditer(text):
        output += text[position : part.start()]
        position, name = part.end(), (part[2] or part[3] or b"").decode()
        value = look_up(name) if name else None
        if part[4] == b":":
            waiting.append((output, value))
            output = bytearray()
        elif part[5] and waiting:
            before, value = waiting.pop()
            output = before + (output if value is None else value)
        elif name and value is None and all(each is None for _, each in waiting):
            raise ValueError(f"No such variable: ${name}")
        else:
            output += (value or b"") if name else part[1] or part[0]
    if waiting:
        raise ValueError("a ${ has no }")
    return bytes(output + text[position:])


def in_command(text: bytes, look_up: LookUp) -> bytes:
    """Return the command with the test's own variables replaced. The shell does the others."""

    def replaced(match: re.Match[bytes]) -> bytes:
        value = look_up((match[1] or match[2]).decode())
        return match[0] if value is None else value

    return _IN_SHELL.sub(replaced, text)
