"""This module keeps passwords out of what a command prints."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from html import escape
from pathlib import Path
from urllib.parse import quote, quote_plus

from pgregress.wire.dsn import SECRET_KEYWORDS

_PASSFILE_LINE = re.compile(r"(?m)^(?!#)(?:(?>\\.|[^:\\\n])*+:){4}(.+?)\r?$")
_SHORT = 8  # A password shorter than this can turn up inside other words by chance.


def password_hider(conninfo: Mapping[str, str], env: Mapping[str, str]) -> Callable[[str], str]:
    """Return a function that hides every password that a command with this environment can know."""
    # A password that is also the user's name is in every report anyway, and often in cases' names.
    passwords = set(_passwords(conninfo, env)) - {"", env["PGUSER"]}
    patterns = [
        rf"(?<!\w){re.escape(text)}(?!\w)" if len(text) < _SHORT else re.escape(text)
        for text in sorted({t for each in passwords for t in _spellings(each)}, key=len)[::-1]
    ]
    found = re.compile("|".join(patterns))
    return (lambda text: found.sub("***", text)) if patterns else str


def _passwords(conninfo: Mapping[str, str], env: Mapping[str, str]) -> Iterator[str]:
    yield from (conninfo.get(keyword, "") for keyword in SECRET_KEYWORDS)
    yield env.get("PGPASSWORD", "")
    with suppress(OSError, RuntimeError):
        file = Path(env.get("PGPASSFILE") or Path.home() / ".pgpass")
        for written in _PASSFILE_LINE.findall(
            os.fsdecode(file.read_bytes()) if file.is_file() else ""
        ):
            yield from (written, re.sub(r"\\(.)", r"\1", written))


def _spellings(password: str) -> set[str]:
    """Return the ways in which a URI, XML or a quoted string would write the password."""
    raw = os.fsencode(password)
    quoted = password.replace("\\", "\\\\")
    in_strings = quoted, quoted.replace("'", "\\'"), quoted.replace('"', '\\"')
    return {password, quote(raw), quote(raw, ""), quote_plus(raw), escape(password), *in_strings}
