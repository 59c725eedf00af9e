"""This module changes and reports print settings, for \\pset and its shortcuts such as \\x."""

from collections.abc import Sequence

from pgregress.psql.errors import CommandError
from pgregress.psql.formats.settings import ZERO_BYTE, PrintSettings
from pgregress.psql.formats.values import (
    leading_integer,
    parse_integer,
    require_boolean,
    require_choice,
)

_ALIASES = {"C": "title", "T": "tableattr", "t": "tuples_only"}
_ALIASES |= {"x": "expanded", "vertical": "expanded"}
_SHORTCUTS = {"C": b"title", "f": b"fieldsep", "t": b"tuples_only", "T": b"tableattr"}
_SHORTCUTS |= {"x": b"expanded"}

_FORMATS = ("aligned", "asciidoc", "csv", "html", "latex", "troff-ms", "unaligned", "wrapped")
_LONGTABLE = "latex-longtable"  # not in _FORMATS, so that `lat` still means `latex`
_LINE_STYLES = ("ascii", "old-ascii", "unicode")
_SWITCHES = {
    "footer": b"Default footer",
    "numericlocale": b"Locale-adjusted numeric output",
    "tuples_only": b"Tuples only",
}
_THIRD_STATES = {"expanded": "auto", "pager": "always"}
_STATE_MESSAGES = {
    ("expanded", "on"): b"Expanded display is on.",
    ("expanded", "off"): b"Expanded display is off.",
    ("expanded", "auto"): b"Expanded display is used automatically.",
    ("pager", "on"): b"Pager is used for long output.",
    ("pager", "off"): b"Pager usage is off.",
    ("pager", "always"): b"Pager is always used.",
}
_PLAIN_MESSAGES = {
    "border": b"Border style is %b.",
    "csv_fieldsep": b'Field separator for CSV is "%b".',
    "format": b"Output format is %b.",
    "linestyle": b"Line style is %b.",
    "null": b'Null display is "%b".',
} | {
    f"unicode_{line}_linestyle": b'Unicode %b line style is "%%b".' % line.encode()
    for line in ("border", "column", "header")
}
_ZERO_OPTIONS = {"fieldsep_zero": "fieldsep", "recordsep_zero": "recordsep"}
_OTHERS = ("columns", "pager_min_lines", "tableattr", "title", *_ZERO_OPTIONS.values())


def change(settings: PrintSettings, name: bytes, value: bytes | None) -> bytes:
    """Run `\\pset name value`, and return the message that psql prints unless QUIET is on."""
    option = name.decode("latin-1")
    option = _ALIASES.get(option, option)
    if option not in _options(settings):
        raise CommandError(b"\\pset: unknown option: " + name)
    if option in _ZERO_OPTIONS:
        option = _ZERO_OPTIONS[option]
        setattr(settings, option, ZERO_BYTE)
    elif value is None:
        setattr(settings, option, _without_value(option, getattr(settings, option)))
    else:
        setattr(settings, option, _parse(settings, option, name, value))
        if option in _SWITCHES:
            return b""
        if option.startswith("unicode_"):
            settings.redraw_unicode_lines()
    return _message(option, getattr(settings, option)) + b"\n"


def shortcut(settings: PrintSettings, command: str, value: bytes | None) -> bytes:
    """Run \\a, \\C, \\f, \\H, \\html, \\t, \\T or \\x, and return psql's message."""
    if command == "a":
        toggled = b"unaligned" if settings.format == "aligned" else b"aligned"
    elif command in ("H", "html"):
        toggled = b"aligned" if settings.format == "html" else b"html"
    else:
        return change(settings, _SHORTCUTS[command], value)
    return change(settings, b"format", toggled)


def listing(settings: PrintSettings) -> bytes:
    """Return what \\pset prints when it has no arguments."""
    return b"".join(
        b"%-24b %b\n" % (option.encode(), _listed(settings, option))
        for option in sorted(_options(settings))
    )


def _options(settings: PrintSettings) -> list[str]:
    options = [*_SWITCHES, *_THIRD_STATES, *_PLAIN_MESSAGES, *_ZERO_OPTIONS, *_OTHERS]
    return [*options, "xheader_width"] if settings.behaviour.has_xheader_width else options


def _without_value(option: str, current: object) -> object:
    if option in _SWITCHES:
        return not current
    if option == "expanded":
        return "on" if current == "off" else "off"
    if option == "pager":
        return "off" if current == "on" else "on"
    return None if option in ("tableattr", "title") else current


def _parse(settings: PrintSettings, option: str, name: bytes, value: bytes) -> object:
    """Return the option's new value. Errors show `name`, which is the option as it was typed."""
    if option in _SWITCHES:
        return require_boolean(name, value)
    if option in _THIRD_STATES:
        return require_choice(f"on, off, {_THIRD_STATES[option]}", name, value)
    if option.startswith("unicode_"):
        what = f"Unicode {option.split('_')[1]} line styles"
        return _choice(value, ("single", "double"), what)
    match option:
        case "border":
            return leading_integer(value) % 0x10000
        case "columns":
            return leading_integer(value)
        case "csv_fieldsep":
            return _csv_separator(value)
        case "format":
            return _format(value)
        case "linestyle":
            return _choice(value, _LINE_STYLES, "line styles")
        case "pager_min_lines" if settings.behaviour.checks_pager_min_lines:
            return parse_integer(name, value)
        case "pager_min_lines":
            return leading_integer(value)
        case "xheader_width":
            return _header_width(value)
    return value


def _abbreviated(value: bytes, choices: Sequence[str]) -> list[str]:
    return [choice for choice in choices if choice.encode().startswith(value.lower())]


def _choice(value: bytes, choices: Sequence[str], what: str) -> str:
    if matches := _abbreviated(value, choices):
        return matches[0]
    raise CommandError(f"\\pset: allowed {what} are {', '.join(choices)}".encode())


def _format(value: bytes) -> str:
    if len(matches := _abbreviated(value, _FORMATS)) > 1:
        message = b'\\pset: ambiguous abbreviation "%b" matches both "%b" and "%b"'
        raise CommandError(message % (value, matches[0].encode(), matches[1].encode()))
    return _choice(value, sorted([*_FORMATS, _LONGTABLE]), "formats")


def _csv_separator(value: bytes) -> bytes:
    if len(value) != 1:
        raise CommandError(b"\\pset: csv_fieldsep must be a single one-byte character")
    if value in b'"\n\r':
        raise CommandError(
            b"\\pset: csv_fieldsep cannot be a double quote, a newline, or a carriage return"
        )
    return value


def _header_width(value: bytes) -> str | int:
    if value.lower() in (b"full", b"column", b"page"):
        return value.lower().decode()
    if width := leading_integer(value):
        return width
    raise CommandError(
        b'\\pset: allowed xheader_width values are "full" (default), "column", "page", '
        b"or a number specifying the exact width"
    )


def _message(option: str, value: str | bytes | int | None) -> bytes:
    text = _text(value)
    if option in _SWITCHES:
        return b"%b is %b." % (_SWITCHES[option], text)
    if option in _THIRD_STATES:
        return _STATE_MESSAGES[option, str(value)]
    match option, value:
        case "columns", _:
            return b"Target width is %b." % (text if value else b"unset")
        case "fieldsep" | "recordsep", _:
            shown = b"zero byte" if value == ZERO_BYTE else b'"%b"' % text
            if option == "fieldsep":
                return b"Field separator is %b." % shown
            return b"Record separator is %b." % (b"<newline>" if value == b"\n" else shown)
        case "pager_min_lines", _:
            unit = b"line" if value == 1 else b"lines"
            return b"Pager won't be used for less than %b %b." % (text, unit)
        case "tableattr", None:
            return b"Table attributes unset."
        case "tableattr", _:
            return b'Table attributes are "%b".' % text
        case "title", _:
            return b"Title is unset." if value is None else b'Title is "%b".' % text
        case "xheader_width", _:
            shown = text if isinstance(value, int) else b'"%b"' % text
            return b"Expanded header width is %b." % shown
    return _PLAIN_MESSAGES[option] % text


def _listed(settings: PrintSettings, option: str) -> bytes:
    if option in _ZERO_OPTIONS:
        return _text(getattr(settings, _ZERO_OPTIONS[option]) == ZERO_BYTE)
    if option == "pager":
        return _text(("off", "on", "always").index(settings.pager))
    value = getattr(settings, option)
    if isinstance(value, bytes) or option == "null":
        return b"'%b'" % _text(value).strip(ZERO_BYTE).replace(b"\n", rb"\n").replace(b"'", rb"\'")
    return _text(value)


def _text(value: str | bytes | int | None) -> bytes:
    if isinstance(value, bool):
        return b"on" if value else b"off"
    if value is None or isinstance(value, bytes):
        return value or b""
    return str(value).encode()
