"""This module writes data as the YAML that a person would write."""

import re
import textwrap
from typing import Any

import yaml

WIDTH = 100

_PLAIN = re.compile(r"[\w./(](?:[\w./()+*=;'<>@~$^\\-]|:(?=\S)|,| (?=\S))*")
# Other YAML readers would take these for numbers, booleans or null.
_NOT_TEXT = re.compile(r"[0-9]*\.[0-9]+|0[0-9]+|[0-9:]*:[0-9]+|yes|no|on|off|null", re.IGNORECASE)


class BlockMapping(dict[str, Any]):
    """A BlockMapping is written with one key on each line, however short it is."""


def inline(value: Any, in_brackets: bool = False) -> str:
    if isinstance(value, dict):
        pairs = (f"{inline(key, True)}: {inline(each, True)}" for key, each in value.items())
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list):
        return f"[{', '.join(inline(each, True) for each in value)}]"
    ambiguous = _NOT_TEXT.fullmatch(value) or (in_brackets and re.search("[,:]", value))
    if _PLAIN.fullmatch(value) and not ambiguous and not value.endswith(":"):
        return str(value)
    return yaml.safe_dump(value, default_style='"', allow_unicode=True, width=1 << 30).rstrip()


def fits_one_line(value: Any, column: int) -> bool:
    if isinstance(value, str):
        return True
    children = value.values() if isinstance(value, dict) else value
    nested = any(isinstance(each, dict) or not fits_one_line(each, 0) for each in children)
    short = column + len(inline(value)) <= WIDTH
    return not value or (short and not nested and not isinstance(value, BlockMapping))


def scalar(text: str, column: int, indent: int) -> str:
    """Return `text` to start at `column`, folded onto lines that start at `indent` if long."""
    written = inline(text)
    if written != text or column + len(text) <= WIDTH:
        return written
    lines = textwrap.wrap(
        text,
        WIDTH,
        initial_indent=" " * min(column, WIDTH // 2),
        subsequent_indent=" " * indent,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return "\n".join(lines).lstrip()


def block(value: dict[str, Any] | list[Any], indent: int = 0) -> str:
    """Return the value in block style. Each line has a newline before it, and none after."""
    start = "\n" + " " * indent
    if isinstance(value, list):
        return "".join(f"{start}- {inline(each)}" for each in value)
    text = ""
    for key, each in value.items():
        head = f"{start}{inline(key, True)}:"
        if isinstance(each, str):
            text += f"{head} {scalar(each, len(head), indent + 2)}"
        elif fits_one_line(each, len(head)):
            text += f"{head} {inline(each)}"
        else:
            text += head + block(each, indent + 2)
    return text
