"""This module escapes users' and servers' text, so that it stays text wherever it is written."""

import re

_CONTROLS = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
# CI runners obey a line that starts with "::", and "##[" or "##vso[" anywhere in a line.
_LINE_COMMAND = re.compile(r"^([^\S\n]*)::", re.MULTILINE)
_INLINE_COMMAND = re.compile(r"(##(?:vso)?)\[")


def escape_controls(text: str) -> str:
    """Escape every control character but tab and newline, and every character that XML forbids."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def escape_ci_commands(lines: str) -> str:
    """Escape whatever a CI runner would take for a command. `lines` must be whole lines."""
    return _INLINE_COMMAND.sub(r"\1\\x5b", _LINE_COMMAND.sub(r"\1\\x3a:", lines))


def for_terminal(text: str) -> str:
    return escape_ci_commands(escape_controls(text))


def one_line(text: str) -> str:
    return " ".join(escape_controls(text).split())


def for_xml(text: str) -> str:
    """Escape text for an element's content or a double-quoted attribute."""
    text = escape_controls(text).replace("&", "&amp;")
    return text.replace("<", "&lt;").replace(">", "&gt;").replace('"', "&quot;")


def for_tap(text: str) -> str:
    """Escape a test's description, in which "#" would start a directive such as SKIP."""
    return one_line(text).replace("\\", "\\\\").replace("#", "\\#")


def for_workflow(text: str, *, is_property: bool = False) -> str:
    """Escape a message or a property's value in a GitHub Actions workflow command."""
    text = for_terminal(text).replace("%", "%25").replace("\n", "%0A")
    return text.replace(":", "%3A").replace(",", "%2C") if is_property else text


def markdown_code(text: str, *, in_table: bool = False) -> str:
    """Return a code span, in which nothing becomes markup, a link or a mention."""
    text = one_line(text)
    if in_table:
        text = text.replace("|", "\\|")
    ticks = _more_ticks_than(text)
    padding = " " if "`" in text else ""
    return f"{ticks}{padding}{text}{padding}{ticks}" if text else ""


def markdown_block(text: str, language: str = "") -> str:
    fence = _more_ticks_than(text + " ``")
    return f"{fence}{language}\n{escape_controls(text)}\n{fence}"


def _more_ticks_than(text: str) -> str:
    return "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
