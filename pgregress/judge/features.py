"""This module reads from an error which feature the engine lacks."""

import re

from pgregress.model.report import Difference
from pgregress.model.verdicts import Verdict

_KINDS = r"function|procedure|aggregate|type|relation|table|view|column|schema|extension|language"
_NAME = r'(?P<name>"[^"\n]+"|[^\s("]+)'
_MISSING = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"\b(?P<kind>{_KINDS}) (?:with name )?{_NAME}(?:\(.*\))? (?:does not exist|not found)",
        rf"\b(?:unknown|invalid|unsupported|no such) (?:data )?(?P<kind>function|type):? {_NAME}",
        rf"\bno (?P<kind>function) matches the given name and argument types '{_NAME}",
        rf"\bunrecognized configuration (?P<kind>parameter) {_NAME}",
        r"\b(?P<kind>operator) does not exist: (?P<name>.+)",
    )
]
_SYNTAX = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r'syntax error at or near "(?P<token>[^\n]*?)"',
        r'at or near "(?P<token>[^\n]*?)": syntax error',
        r"(?s)syntax error in SQL statement .*?\[\*\](?P<token>\w+|[-+*/<>=~!@#%^&|?]+|.)",
        r"Expected:? [^\n]*, found:? (?P<token>\S+)",
    )
]
_OF_LANGUAGE = re.compile(r" of \w+ input")
_EXCERPT = re.compile(r"^(LINE \d+: .*)\n( *)\^", re.MULTILINE)
_PARTICULARS = re.compile(r'"[^"]*"|\'[^\']*\'|\b\d+\b')
_SEVERITY = re.compile(r"^(?:psql:.*?:\d+: )?(?:ERROR|FATAL):\s+")


def missing_name(message: str) -> str | None:
    """Return the unqualified name of the object that an error says is not there."""
    found = _missing(message)
    return found[1].rpartition(".")[2].removesuffix("[]") if found else None


def is_syntax_error(difference: Difference) -> bool:
    return difference.sqlstate == "42601" or "syntax error" in difference.message.lower()


def feature_group(difference: Difference) -> str:
    """Return what an error has in common with others, or nothing if only its wording differs."""
    if difference.verdict is Verdict.UNEXPECTED_ERROR:
        return _named(difference.actual) or _blanked(difference.message)
    # It had to fail, but it may have failed for want of a feature before it got that far.
    expected = difference.expected.partition("\n")[0]
    wanted = missing_name(expected)
    if "syntax error" in expected or (wanted and wanted == missing_name(difference.message)):
        return ""
    return _named(difference.actual)


def _named(output: str) -> str:
    for pattern in _SYNTAX:
        if match := pattern.search(output):
            token = match["token"][:40].upper()
            return f"syntax at {token}{'' if _is_telling(token) else _context(output, match.end())}"
    found = _missing(output)
    return " ".join(found) if found else ""


def _is_telling(token: str) -> bool:
    return token[:1] not in "'()[],.:;"


def _context(output: str, message_end: int) -> str:
    """Return the word before a bracket or a comma, which says little by itself."""
    if language := _OF_LANGUAGE.match(output, message_end):
        return language[0]
    excerpt = _EXCERPT.search(output)
    before = excerpt[1][: len(excerpt[2])].partition(": ")[2] if excerpt else ""
    before = output.partition("[*]")[0] if "[*]" in output else before
    word = re.search(r"\b([A-Za-z_]\w*)\s*$", before[-100:])
    return f" after {word[1].upper()}" if word else ""


def _missing(text: str) -> tuple[str, str] | None:
    for pattern in _MISSING:
        if match := pattern.search(text, 0, 2000):
            return match["kind"].lower(), match["name"].strip("\"'!.").lower()
    return None


def _blanked(message: str) -> str:
    summary = _SEVERITY.sub("", message).partition("; SQL statement")[0]
    return _PARTICULARS.sub("…", summary)[:120]
