"""This module reads the first line of a record, and the lines that control later records."""

import re
import warnings
from difflib import get_close_matches

from pgregress.kinds.sqllogictest.records import Action, Controls, ExpectedError, Record, SortMode
from pgregress.model.text import shown

_SORT_MODES = {mode.value.encode(): mode for mode in SortMode}
_SECONDS = {
    b"ns": 1e-9,
    b"us": 1e-6,
    b"ms": 1e-3,
    b"s": 1,
    b"sec": 1,
    b"m": 60,
    b"min": 60,
    b"h": 3600,
}
_DURATION_PART = re.compile(rb"([0-9]{1,9}(?:\.[0-9]+)?)(ns|us|ms|sec|s|min|m|h)")
_SQLSTATE = re.compile(rb"\(([0-9A-Z]{5})\)")
_TYPES = re.compile(rb"[A-Z?]+|[itr]+")
_LABEL = re.compile(rb"[\w.:/-]+")
# Other runners give these words a meaning, which would be lost if they were taken for labels.
_OPTIONS = frozenset(
    {b"colnames", b"retry", b"noticetrace", b"kvtrace", b"async", b"empty", b"multiline"}
    | {b"partialsort", b"round-in-strings", b"scrub-row-counts", *_SORT_MODES}
)
_VARIABLE = re.compile(r"[A-Za-z_]\w*")


class Unreadable(Exception):
    def __init__(self, cause: str, fix: str = "") -> None:
        super().__init__(cause, fix or 'correct it, or put "skipif postgresql" on the line before')


def control(controls: Controls, words: list[bytes]) -> Controls | None:
    """Return the controls as this line leaves them, or None if it is no control line."""
    match words:
        case [b"hash-threshold", number] if _is_number(number):
            return controls._replace(hash_threshold=int(number))
        case [b"control", b"sortmode", mode] if mode in _SORT_MODES:
            return controls._replace(sort=_SORT_MODES[mode])
        case [b"control", b"resultmode", b"rowwise" | b"valuewise" as mode]:
            return controls._replace(row_to_a_line=mode == b"rowwise")
        case [b"control", b"substitution", b"on" | b"off" as state]:
            return controls._replace(substitutes=state == b"on")
    return None


def duration(text: bytes) -> float:
    """Return the seconds in a text such as 500ms or 1m30s."""
    if _DURATION_PART.sub(b"", text):
        raise Unreadable(f'"{shown(text)}" is not a duration', "write 500ms or 5s, say")
    return sum(float(number) * _SECONDS[unit] for number, unit in _DURATION_PART.findall(text))


def apply_header(record: Record) -> None:
    """Fill in what the record's first line says."""
    words = record.header.partition(b" #")[0].split()[1:]
    if len(words) >= 4 and words[-4] == b"retry" and words[-2] == b"backoff":
        if not (_is_number(words[-3]) and int(words[-3])):
            raise Unreadable(f'"{shown(words[-3])}" is not a number of attempts')
        record.attempts, record.backoff = int(words[-3]), duration(words[-1])
        del words[-4:]
    match record.action, [word.lower() for word in words]:
        case Action.STATEMENT | Action.QUERY, [b"error", *rest]:
            whole = b" ".join(words[1:] if record.attempts > 1 else record.header.split()[2:])
            is_sqlstate = len(rest) == 1 and _SQLSTATE.fullmatch(words[1])
            record.error = _expected_error(words[1] if is_sqlstate else whole if rest else b"")
        case Action.QUERY, _:
            _apply_query_words(record, words)
        case Action.STATEMENT | Action.SYSTEM, [b"ok"]:
            pass
        case Action.STATEMENT, [b"count", number] if _is_number(number):
            record.count = int(number)
        case Action.LET, [_, *_]:
            record.variables = tuple(name.strip() for name in shown(b" ".join(words)).split(","))
            if not all(map(_VARIABLE.fullmatch, record.variables)):
                raise Unreadable("these are not names of variables", "write let a, b")
        case _:
            raise Unreadable(f'"{shown(record.header[:200])}" is no record that pgregress reads')


def _apply_query_words(record: Record, words: list[bytes]) -> None:
    if words and _TYPES.fullmatch(words[0]):
        record.types = words.pop(0).upper()
    if mode := _SORT_MODES.get(words[0].lower()) if words else None:
        del words[0]
        if mode is not record.controls.sort:
            record.controls = record.controls._replace(sort=mode)
    if words and record.types and _LABEL.fullmatch(words[0]) and words[0].lower() not in _OPTIONS:
        if not mode and (near := get_close_matches(shown(words[0]), list(SortMode), 1, 0.75)):
            raise Unreadable(f'"{shown(words[0])}" is not a sort mode', f"did you mean {near[0]}?")
        record.label = words.pop(0)
    if words:
        cause = f'"{shown(words[0][:200])}" is no part of a query that pgregress reads'
        raise Unreadable(cause, "write query TYPES [SORT-MODE] [LABEL] [retry N backoff TIME]")


def _expected_error(text: bytes) -> ExpectedError:
    if sqlstate := _SQLSTATE.fullmatch(text):
        return ExpectedError(sqlstate=sqlstate[1].decode())
    try:
        # Python only warns of [[:alpha:]], which it would read otherwise than Rust does.
        with warnings.catch_warnings(action="error"):
            return ExpectedError(pattern=re.compile(shown(text)) if text else None)
    except (re.error, Warning, OverflowError, RecursionError) as error:
        cause = f"this is not a regular expression that Python reads: {error}"
        raise Unreadable(
            cause, "put a backslash before a character that is meant literally"
        ) from None


def _is_number(word: bytes) -> bool:
    return word.isdigit() and len(word) < 19
