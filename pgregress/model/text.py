"""Scripts and outputs are bytes from end to end. This module turns them into text for reports."""

import hashlib

# A report shows this much of any one text. The files in results/ and expected/ have all of it.
SHOWN_BYTES = 32_000


def shown(data: bytes) -> str:
    """Return `data` as valid Unicode. Renderers must still escape it for their medium."""
    return data.decode("utf-8", "backslashreplace")


def shortened(data: bytes) -> str:
    """Return `data` as a report shows it."""
    if len(data) <= SHOWN_BYTES:
        return shown(data)
    return f"{shown(data[:SHOWN_BYTES])}\n... {len(data) - SHOWN_BYTES:,} more bytes\n"


def digest(data: bytes) -> str:
    """Return the fingerprint that locks and reports keep. It detects edits, and is no signature."""
    return hashlib.sha256(data).hexdigest()[:16]
