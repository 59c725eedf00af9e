"""Scripts and outputs are bytes from end to end; these are the only ways out of that."""

import hashlib


def shown(data: bytes) -> str:
    """`data` as valid Unicode for a report. Renderers still have to escape it for their medium."""
    return data.decode("utf-8", "backslashreplace")


def digest(data: bytes) -> str:
    """The fingerprint that locks and reports keep. It detects edits; it is no signature."""
    return hashlib.sha256(data).hexdigest()[:16]
