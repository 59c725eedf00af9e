"""Scripts and outputs are bytes from end to end. This module turns them into text for reports."""

import hashlib


def shown(data: bytes) -> str:
    """Return `data` as valid Unicode. Renderers must still escape it for their medium."""
    return data.decode("utf-8", "backslashreplace")


def digest(data: bytes) -> str:
    """Return the fingerprint that locks and reports keep. It detects edits, and is no signature."""
    return hashlib.sha256(data).hexdigest()[:16]
