"""This module reads from one error what the engine says it lacks."""

import re
from typing import NamedTuple

from pgregress.model.report import Difference
from pgregress.script.references import is_catalog

_NOUNS = (
    "function|procedure|aggregate|type|domain|relation|table|view|index|sequence|column|field"
    "|schema|extension|language|role|user|cursor|statement|collation"
)
_NAME = r"""(?P<name>"[^"\n]+"|[^\s("]+(?:\ with(?:out)?\ time\ zone|\ varying|\ precision)?)"""
_ABSENT = r"does(?: not|n't) exist|(?:was )?not found"
_MISSING = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"\b(?P<noun>{_NOUNS}) (?:with name )?{_NAME}(?:\(.*\))? (?:of \w+ \S+ )?(?:{_ABSENT})",
        rf"\b(?:unknown|invalid|unsupported) (?:data |sql )?(?P<noun>function|type):? {_NAME}",
        rf"\b(?:unknown|no such|no(?= \w+ named)) (?P<noun>{_NOUNS})(?::| named)? {_NAME}",
        rf"\bno (?P<noun>function) matches the given name and argument types '{_NAME}",
        rf"\bunrecognized configuration (?P<noun>parameter) {_NAME}",
        r"\b(?P<noun>operator) does not exist: (?P<name>.+)",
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
_PLACE = re.compile(r"(?i)\bline:? (\d{1,6}),? col(?:umn)?:? (\d{1,6})")
_PARTICULARS = re.compile(r'"[^"]*"|\'[^\']*\'|\b\d+\b')
_SEVERITY = re.compile(
    r"^(?:psql:.*?:\d+: |(?:step|setup|teardown)\b.*?: )?(?:ERROR|FATAL):\s+", re.MULTILINE
)
_NEXT_FIELD = re.compile(r"\n(?:LINE \d+|[A-Z]{4,}):")
_LACKING_STATES = ("0A000", "42601", "42883")
# These classes blame the data, the session, a privilege, a resource or a name that is taken.
_OTHER_STATES = re.compile(r"2[1358B]|40|5[3578]|42501|42P0[467]|427(?:01|10|23)").match
says_lacking = re.compile(
    r"(?i)\bun(?:supported|implemented|recogni[sz]ed|known)|\bsyntax error|\bparser? ?error"
    r"|(?:\bnot|n't|\bonly)\b.{0,80}\b(?:support|implement)"
).search
_BUILT_IN_NOUNS = ("function", "procedure", "aggregate", "type", "operator", "parameter")
# An engine that lacks one of these looks for an ordinary column or table of that name.
_KEYWORD = re.compile(
    r"default|only|(?:current|session|system)_(?:user|role|schema|catalog)"
).fullmatch
_SYSTEM_COLUMNS = ("ctid", "tableoid", "cmin", "cmax", "xmin", "xmax")
says_absent = re.compile(rf"{_ABSENT}|no such|unknown|no \w+ named", re.IGNORECASE).search


class Missing(NamedTuple):
    noun: str
    name: str  # It is in lower case, and has its schema if the error gives one.

    @property
    def bare_name(self) -> str:
        return self.name.rpartition(".")[2].removesuffix("[]").strip('"')

    @property
    def is_column(self) -> bool:
        return self.noun in ("column", "field")

    @property
    def feature(self) -> str:
        """Return its name as a part of PostgreSQL, or "" if it is a test's own object."""
        if is_catalog(self.name) or (self.is_column and self.bare_name in _SYSTEM_COLUMNS):
            return f"{self.noun} {self.bare_name}"
        if self.noun in _BUILT_IN_NOUNS:
            return f"{self.noun} {self.name}"
        return f"keyword {self.bare_name.upper()}" if _KEYWORD(self.bare_name) else ""


def error_of(difference: Difference) -> str:
    """Return the output from the error that was not expected, which need not be the first."""
    at = difference.actual.find(difference.message)
    return difference.actual[at : at + 8000] if at >= 0 else difference.message


def primary_message(output: str) -> str:
    """Return all lines of the first error's message, without its severity, excerpt or hints."""
    severity = _SEVERITY.search(output)
    return _NEXT_FIELD.split(output[severity.end() if severity else 0 :][:2000], 1)[0].strip()


def last_reason(message: str) -> str:
    """Return the end of a chain of "caused by", as runtimes print one."""
    return re.split(r"(?i)\ncaused by:?\s+", message)[-1]


def is_lacking(sqlstate: str | None, output: str) -> bool:
    """Return whether an error is about a missing feature, and not a privilege or a value, say."""
    if _OTHER_STATES(sqlstate or ""):
        return False
    message = primary_message(output)
    missing = missing_object(message)
    is_named = (missing and missing.feature) or syntax_token(output)
    return bool(is_named or sqlstate in _LACKING_STATES or says_lacking(message))


def missing_object(message: str) -> Missing | None:
    for pattern in _MISSING:
        if match := pattern.search(message, 0, 2000):
            return Missing(match["noun"].lower(), match["name"].strip("\"'`!.,;").lower())
    return None


def syntax_token(output: str) -> re.Match[str] | None:
    """Return a match whose `token` is where a syntax error says that the parser stopped."""
    return next(filter(None, (pattern.search(output) for pattern in _SYNTAX)), None)


def syntax_context(error: re.Match[str], sql: str = "") -> str:
    """Return what to add to a token that says little by itself: " after ARRAY", say."""
    output = error.string
    if language := _OF_LANGUAGE.match(output, error.end()):
        return language[0]
    before = ""
    if "[*]" in output:
        before = output.partition("[*]")[0]
    elif excerpt := _EXCERPT.search(output):
        before = excerpt[1][: len(excerpt[2])].partition(": ")[2]
    elif place := _PLACE.search(output):
        line = "".join(sql.split("\n")[int(place[1]) - 1 :][:1])
        before = line[: int(place[2]) - 1]
    word = re.search(r"\b([A-Za-z_]\w*)\s*$", before[-100:])
    return f" after {word[1].upper()}" if word else ""


def error_name(output: str) -> str:
    """Return a name for an error that depends on no other error, and so is the same in any run."""
    if error := syntax_token(output):
        token = error["token"][:40].upper()
        return f"syntax at {token}" + (syntax_context(error) if token[:1] in "'()[],.:;" else "")
    if missing := missing_object(output):
        return " ".join(missing)
    summary = (
        last_reason(primary_message(output)).partition("\n")[0].partition("; SQL statement")[0]
    )
    return _PARTICULARS.sub("…", summary[:500])[:120]
