"""This module parses the values of \\pset options and psql variables as psql does."""

import re

from pgregress.psql.errors import CommandError

_BOOLEANS = {b"1": True, b"on": True, b"0": False, b"of": False, b"off": False} | {
    word[:length]: state
    for word, state in ((b"true", True), (b"yes", True), (b"false", False), (b"no", False))
    for length in range(1, len(word) + 1)
}


def parse_boolean(value: bytes) -> bool | None:
    return _BOOLEANS.get(value.lower())


def require_boolean(name: bytes, value: bytes) -> bool:
    state = parse_boolean(value)
    if state is None:
        raise CommandError(b'unrecognized value "%b" for "%b": Boolean expected' % (value, name))
    return state


def require_choice(choices: str, name: bytes, value: bytes) -> str:
    """Return `value` as one of `choices`, which has commas. Any Boolean spells "on" or "off"."""
    word = value.lower().decode("latin-1")
    if choices.startswith("on, off") and (state := parse_boolean(value)) is not None:
        word = "on" if state else "off"
    if word not in choices.split(", "):
        message = b'unrecognized value "%b" for "%b"\nAvailable values are: %b.'
        raise CommandError(message % (value, name, choices.encode()))
    return word


def read_integer(value: bytes) -> int | None:
    """Return a 32-bit integer in C's notation (decimal, 0 octal, 0x hexadecimal), or None."""
    match = re.fullmatch(rb"\s*[-+]?(?:(0x[\da-f]+)|(0[0-7]*)|[1-9]\d{0,9})", value, re.IGNORECASE)
    number = int(value, 16 if match[1] else 8 if match[2] else 10) if match else None
    return number if number is not None and -(2**31) <= number < 2**31 else None


def parse_integer(name: bytes, value: bytes) -> int:
    number = read_integer(value)
    if number is None:
        raise CommandError(b'invalid value "%b" for "%b": integer expected' % (value, name))
    return number


def leading_integer(value: bytes) -> int:
    """Parse as C's atoi does: text with no number is 0, and too large a number wraps round."""
    match = re.match(rb"\s*([-+]?)0*(\d{1,20})", value)
    number = max(-(2**63), min(int(match[1] + match[2]), 2**63 - 1)) if match else 0
    return (number + 2**31) % 2**32 - 2**31
