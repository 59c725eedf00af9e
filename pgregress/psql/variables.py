"""This module holds psql's variables, and parses the special ones that steer the client."""

import math
import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from pgregress.psql.errors import CommandError
from pgregress.psql.formats.values import (
    parse_integer,
    read_integer,
    require_boolean,
    require_choice,
)
from pgregress.psql.versions import Version, has
from pgregress.script.source import VARIABLE_NAME

_is_name = re.compile(VARIABLE_NAME).fullmatch
_LONGEST_WATCH_INTERVAL = 1_000_000


def parse_seconds(text: bytes) -> float | None:
    try:
        return None if b"_" in text or text[-1:].isspace() else float(text)
    except ValueError:
        return None


def _interval(name: bytes, value: bytes) -> float:
    seconds = parse_seconds(value)
    invalid = b'invalid value "%b" for variable "%b"' % (value, name)
    if not value:
        raise CommandError(b'invalid input syntax for variable "%b"' % name)
    if seconds is None:
        raise CommandError(invalid)
    if math.isinf(seconds):
        raise CommandError(b'value "%b" is out of range for variable "%b"' % (value, name))
    if seconds < 0:
        raise CommandError(invalid + b": must be greater than 0.00")
    if seconds > _LONGEST_WATCH_INTERVAL:
        raise CommandError(invalid + b": must be less than %d.00" % _LONGEST_WATCH_INTERVAL)
    return seconds


class _Special(NamedTuple):
    unset: bytes | None  # \unset leaves this value. If it is "off", an empty value means "on".
    parse: Callable[[bytes, bytes], object]
    initial: bytes | None = None


_SWITCH = _Special(b"off", require_boolean)
_TEXT = _Special(None, lambda name, value: value)
_SPECIALS = {
    b"AUTOCOMMIT": _SWITCH._replace(initial=b"on"),
    b"COMP_KEYWORD_CASE": _Special(
        b"preserve-upper", partial(require_choice, "lower, upper, preserve-lower, preserve-upper")
    ),
    b"ECHO": _Special(b"none", partial(require_choice, "none, errors, queries, all"), b"all"),
    b"ECHO_HIDDEN": _Special(b"off", partial(require_choice, "on, off, noexec")),
    b"FETCH_COUNT": _Special(b"0", parse_integer),
    b"HIDE_TABLEAM": _SWITCH,
    b"HIDE_TOAST_COMPRESSION": _SWITCH,
    b"HISTCONTROL": _Special(
        b"none", partial(require_choice, "none, ignorespace, ignoredups, ignoreboth")
    ),
    b"HISTFILE": _TEXT,
    b"HISTSIZE": _Special(b"500", parse_integer),
    b"IGNOREEOF": _Special(b"0", parse_integer),
    b"ON_ERROR_ROLLBACK": _Special(b"off", partial(require_choice, "on, off, interactive")),
    b"ON_ERROR_STOP": _SWITCH,
    b"PROMPT1": _TEXT._replace(initial=b"%/%R%x%# "),
    b"PROMPT2": _TEXT._replace(initial=b"%/%R%x%# "),
    b"PROMPT3": _TEXT._replace(initial=b">> "),
    b"QUIET": _SWITCH._replace(initial=b"on"),
    b"SHOW_ALL_RESULTS": _SWITCH._replace(initial=b"on"),
    b"SHOW_CONTEXT": _Special(b"errors", partial(require_choice, "never, errors, always")),
    b"SINGLELINE": _SWITCH,
    b"SINGLESTEP": _SWITCH,
    b"VERBOSITY": _Special(
        b"default", partial(require_choice, "default, verbose, terse, sqlstate")
    ),
    b"WATCH_INTERVAL": _Special(b"2", _interval),
}


class Variables:
    """Every variable has its text in `values`. A special one is also parsed into an attribute."""

    autocommit: bool
    echo: str
    echo_hidden: str
    fetch_count: int
    hide_tableam: bool
    hide_toast_compression: bool
    on_error_rollback: str
    on_error_stop: bool
    quiet: bool
    show_all_results: bool
    show_context: str
    singleline: bool
    singlestep: bool
    verbosity: str
    watch_interval: float = 2

    def __init__(self, version: Version) -> None:
        self._version = version
        self.values = {
            b"LAST_ERROR_MESSAGE": b"",
            b"LAST_ERROR_SQLSTATE": b"00000",
            b"VERSION": b"PostgreSQL %d.%d" % version,
            b"VERSION_NAME": b"%d.%d" % version,
            b"VERSION_NUM": b"%d%04d" % version,
        }
        for name, special in _SPECIALS.items():
            if self.is_special(name):
                self._set_special(name, special.initial)

    def is_special(self, name: bytes) -> bool:
        return name in _SPECIALS and has(self._version, name.decode())

    def set(self, name: bytes, value: bytes | None) -> None:
        """Set a variable, or unset it if `value` is None."""
        if self.is_special(name):
            self._set_special(name, value)
        elif value is None:
            self.values.pop(name, None)
        elif _is_name(name):
            self.values[name] = value
        else:
            raise CommandError(b'invalid variable name: "%b"' % name)

    def _set_special(self, name: bytes, value: bytes | None) -> None:
        special = _SPECIALS[name]
        if value is None:
            value = special.unset
        elif not value and special.unset == b"off":
            value = b"on"
        elif name == b"IGNOREEOF" and read_integer(value) is None:
            value = b"10"
        if value is None:
            self.values.pop(name, None)
        else:
            setattr(self, name.decode().lower(), special.parse(name, value))
            self.values[name] = value

    def note_success(self, row_count: bytes) -> None:
        values = self.values
        values[b"ERROR"] = b"false"
        values[b"SQLSTATE"] = b"00000"
        values[b"ROW_COUNT"] = row_count

    def note_failure(self, sqlstate: bytes | None, message: bytes | None) -> None:
        values = self.values
        values[b"ERROR"] = b"true"
        values[b"SQLSTATE"] = values[b"LAST_ERROR_SQLSTATE"] = sqlstate or b""
        values[b"ROW_COUNT"] = b"0"
        values[b"LAST_ERROR_MESSAGE"] = message or b""

    def note_shell_exit(self, status: int) -> None:
        if has(self._version, "SHELL_ERROR"):
            self.values[b"SHELL_ERROR"] = b"true" if status else b"false"
            self.values[b"SHELL_EXIT_CODE"] = b"%d" % (status if status >= 0 else 128 - status)
