"""A mask names output that varies from run to run. This module has the masks and their presets."""

import re
from collections.abc import Collection, Sequence
from enum import StrEnum

from msgspec import Struct

from pgregress.model.errors import BadValue

MASKED = "<masked>"  # This stands for a value of a masked column.
_MOST_DIGITS = 17


class MaskKind(StrEnum):
    MATCH = "match"
    PRESET = "preset"
    COLUMN = "column"
    DROP = "drop"
    FLOAT_DIGITS = "float-digits"  # Of several, the last one counts.
    NULL = "null"  # A run adds this: a text that psql printed for NULL, which `column` leaves.


class Mask(Struct, frozen=True):
    pattern: str  # A regular expression, or the name, number or text that the kind takes.
    replacement: str = ""  # It is taken literally.
    kind: MaskKind = MaskKind.MATCH


def _after(labels: str, pattern: str, replacement: str) -> Mask:
    """Return a mask for what follows any of these labels of EXPLAIN, as text, JSON, YAML or XML."""
    texts = [
        each
        for label in labels.split(", ")
        for each in (f"{label}: ", f'{label}": ', f"{label.replace(' ', '-')}>")
    ]
    return Mask(f"(?=\\d)(?:{'|'.join(f'(?<={each})' for each in texts)}){pattern}", replacement)


_DAY, _MONTH = r"(?:0[1-9]|[12]\d|3[01])", r"(?:0[1-9]|1[0-2])"
_NO_NUMBER_BEFORE = r"(?<!\d)(?<!\d[-./:])"
_ISO_DATE = rf"\d{{4}}-{_MONTH}-{_DAY}"
_OTHER_DATE = rf"(?:{_MONTH}[-/]{_DAY}|{_DAY}[-/.]{_MONTH})[-/.]\d{{4}}"
_CLOCK = r"(?:[01]\d|2[0-4]):[0-5]\d:[0-5]\d(?:\.\d+)?(?!\d)"
_OFFSET = r"[-+](?:0\d|1[0-5])(?::?[0-5]\d){0,2}(?!\d)"
# The abbreviations are listed, so that a word such as PAID after a timestamp is not hidden.
_ZONE = (
    rf"(?: (?:{_OFFSET}|(?:UTC|GMT|(?:A[CEKW]?|NZ|[CEHIMNP])[DS]T|[CEMW]ES?T|[CEW]AT|[BJKS]ST"
    r"|ChST|HKT|MSK|PKT|SAST|WIB|WITA?)\b))?"
)
_MONTH_NAME = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_TIMESTAMP = (
    rf"{_NO_NUMBER_BEFORE}(?:{_ISO_DATE}[ T]{_CLOCK}(?:Z\b|{_OFFSET})?"
    rf"|{_OTHER_DATE} {_CLOCK}{_ZONE})"
    rf"|\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun) (?:{_MONTH_NAME} {_DAY}|{_DAY} {_MONTH_NAME})"
    rf" {_CLOCK} \d{{4}}\b{_ZONE}"
)
_UUID = r"(?i)(?<![0-9a-f])[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}(?![0-9a-f])"
_DECIMAL = r"\d+\.\d+"
_TIMING = (
    Mask(rf"(?<=actual time=){_DECIMAL}\.\.{_DECIMAL}|(?<=: time=){_DECIMAL}(?= calls=)", "<ms>"),
    _after("Planning Time, Execution Time, Startup Time, Total Time", _DECIMAL, "<ms>"),
)
_COST = (
    Mask(rf"\(cost={_DECIMAL}\.\.{_DECIMAL} rows=\d+ width=\d+\)", "(<cost>)"),
    _after("Startup Cost, Total Cost, Plan Rows, Plan Width", r"\d+(?:\.\d+)?", "<cost>"),
)
_PLAN_DETAILS = (
    r"^ *(?:Buffers: (?:shared|local|temp) |I/O Timings: |Planning:$|Index Searches: \d+$"
    r"|Storage: (?:Memory|Disk)  Maximum Storage: )"
)
# Presets apply in this order, so that a timestamp is not taken for a date and a time.
PRESETS: dict[str, tuple[Mask, ...]] = {
    "uuid": (Mask(_UUID, "<uuid>"),),
    "timestamp": (Mask(_TIMESTAMP, "<timestamp>"),),
    "date": (Mask(rf"{_NO_NUMBER_BEFORE}(?:{_ISO_DATE}|{_OTHER_DATE})(?![-./]?\d)", "<date>"),),
    "time": (Mask(rf"{_NO_NUMBER_BEFORE}{_CLOCK}(?:{_OFFSET})?(?!:\d)", "<time>"),),
    "timing": _TIMING,
    "cost": _COST,
    "explain": (
        *_TIMING,
        *_COST,
        _after("Memory, Memory Usage, Disk, Disk Usage", r"\d+kB", "<kB>"),
        Mask(r"(?<=\d)\.00(?= loops=\d+\))"),  # PostgreSQL 18 counts rows with two decimals.
        Mask(_PLAN_DETAILS, kind=MaskKind.DROP),
    ),
}


def checked_pattern(text: str) -> str:
    """Return `text`, or raise ValueError if it is not a regular expression."""
    try:
        # Output is matched as bytes, where some of the escapes that text allows are errors.
        re.compile(text), re.compile(text.encode())
    except (re.error, OverflowError, RecursionError) as error:
        fix = "put a backslash before a character that is meant literally"
        raise BadValue(f'"{text}" is not a regular expression: {error}', fix) from None
    return text


def parse_preset(text: str) -> Mask:
    if text.lower() not in PRESETS:
        fix = f"use one of {', '.join(PRESETS)}; or write {{column: NAME}}, say"
        raise BadValue(f'"{text}" is not the name of a mask', fix)
    return Mask(text.lower(), kind=MaskKind.PRESET)


def parse_mask(text: str) -> Mask:
    """Return the mask for a value of --mask: a preset, column=NAME, drop=REGEX or match=REGEX."""
    key, _, value = text.partition("=")
    if key == MaskKind.COLUMN and value:
        return Mask(value, kind=MaskKind.COLUMN)
    if key in (MaskKind.DROP, MaskKind.MATCH) and value:
        return Mask(checked_pattern(value), MASKED, MaskKind(key))
    if text.lower() not in PRESETS:
        forms = f"column=NAME, drop=REGEX, match=REGEX, or one of {', '.join(PRESETS)}"
        raise ValueError(f'"{text}" is not a mask; write {forms}')
    return parse_preset(text)


def parse_digits(text: str) -> int:
    if not (re.fullmatch("[0-9]{1,2}", text) and int(text) <= _MOST_DIGITS):
        raise ValueError(f'"{text}" is not a number of digits from 1 to {_MOST_DIGITS}, or 0')
    return int(text)


def with_digits(masks: tuple[Mask, ...], float_digits: int | None) -> tuple[Mask, ...]:
    rounding = Mask(str(float_digits), kind=MaskKind.FLOAT_DIGITS)
    return masks if float_digits is None else (*masks, rounding)


def with_nulls(masks: Sequence[Mask], null_texts: Collection[bytes] | None) -> Sequence[Mask]:
    """Return the masks for output that has these texts for NULL.

    If the texts are not known, no column is masked, as a NULL might be hidden.
    """
    others = [mask for mask in masks if mask.kind is not MaskKind.COLUMN]
    if null_texts is None or len(others) == len(masks):
        return others
    texts = (text.decode("utf-8", "surrogateescape") for text in sorted(null_texts))
    return [*masks, *(Mask(text, kind=MaskKind.NULL) for text in texts)]
