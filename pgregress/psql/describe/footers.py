"""The two shapes that a list takes under a table. An empty list leaves no trace."""

from collections.abc import Sequence


def headed(heading: bytes, items: Sequence[bytes], indent: bytes = b"    ") -> list[bytes]:
    """The heading, and the items below it."""
    return [heading, *(indent + item for item in items)] if items else []


def hanging(label: bytes, items: Sequence[bytes]) -> list[bytes]:
    """The first item beside the label and the others under it, with commas between."""
    return [
        (b" " * len(label) if index else label) + item + (b"," if index < len(items) - 1 else b"")
        for index, item in enumerate(items)
    ]
