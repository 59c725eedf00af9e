"""This module removes the BOM and the CRLF line ends that an editor or git gave a file.

A lone CR is data, and so is a CRLF that psql is known to have echoed.
"""

from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE, BOM_UTF32_BE, BOM_UTF32_LE
from collections.abc import Sequence

from pgregress.model.errors import harness_error
from pgregress.model.lines import LineSet


def wide_encoding(raw: bytes) -> str | None:
    """Return "UTF-16" or "UTF-32" if a file begins as text in that encoding does."""
    if raw[:4] in (BOM_UTF32_LE, BOM_UTF32_BE):
        return "UTF-32"
    has_zeros = len(raw) >= 4 and (raw[0] == raw[2] == 0 or raw[1] == raw[3] == 0)
    return "UTF-16" if raw[:2] in (BOM_UTF16_LE, BOM_UTF16_BE) or has_zeros else None


def refuse_wide_encoding(raw: bytes, file: object) -> None:
    if encoding := wide_encoding(raw):
        raise harness_error(f"the file is saved as {encoding}", "save it as UTF-8", file)


def clean_expected(raw: bytes) -> bytes:
    text = raw.removeprefix(BOM_UTF8)
    return text.replace(b"\r\n", b"\n") if _all_crlf(text) else text


def clean_sql(raw: bytes, expected: Sequence[bytes]) -> bytes:
    """Return the script without a BOM or added CRs. `expected` has its cleaned expected files."""
    sql = raw.removeprefix(BOM_UTF8)
    if b"\r\n" not in sql:
        return sql
    if expected:
        # psql echoes the CRs that it is given, so an expected file shows whether it had them.
        are_data = not _cr_lines(sql).isdisjoint(_cr_lines(b"\n".join(expected)))
    else:
        are_data = not _all_crlf(sql)
    return sql if are_data else sql.replace(b"\r\n", b"\n")


def saved_like(text: bytes, raw: bytes) -> bytes:
    """Return `text` with the BOM and line ends of `raw`. This undoes `clean_expected`."""
    if _all_crlf(raw):
        text = text.replace(b"\n", b"\r\n")
    return BOM_UTF8 + text if raw.startswith(BOM_UTF8) else text


def blank_lines(sql: bytes, drop: LineSet) -> bytes:
    """Empty these lines, so that psql skips them and the others keep their numbers."""
    if not drop:
        return sql
    lines = sql.split(b"\n")
    for first, last in drop.ranges:
        lines[first - 1 : last] = [b""] * len(lines[first - 1 : last])
    return b"\n".join(lines)


def _cr_lines(text: bytes) -> set[bytes]:
    return {line for line in text.split(b"\n") if line.endswith(b"\r") and line != b"\r"}


def _all_crlf(text: bytes) -> bool:
    return b"\r" in text and text.count(b"\r\n") == text.count(b"\n") > 0
