"""Keeps users' and servers' text from acting on the medium that it is written into."""

import re

_TERMINAL_CONTROLS = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)


def for_terminal(text: str) -> str:
    """Spells out every control character but tab and newline."""
    return _TERMINAL_CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)
