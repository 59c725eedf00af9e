"""This module describes units that are known by a name, and not by their lines."""

import re
from collections.abc import Iterable, Iterator, Set
from fnmatch import translate
from typing import NamedTuple


class Case(NamedTuple):
    """A Case is one named unit of a test. It failed if a Difference has its name."""

    name: str  # As `case_names` gives it.
    line: int  # In the test's own file. Many cases can share one.
    skipped: bool = False  # It neither passed nor failed.


def case_names(labels: Iterable[str]) -> Iterator[str]:
    """Yield a name for each label: on one line, never empty, and unlike the names before it."""
    copies: dict[str, int] = {}
    for number, label in enumerate(labels, 1):
        name = first = " ".join(label.split()) or f"test {number}"
        while name in copies:
            copies[first] += 1
            name = f"{first} ({copies[first]})"
        copies[name] = 1
        yield name


def named_by(globs: Iterable[str], names: Set[str]) -> set[str]:
    """Return the names that fit any of the globs. Names often hold brackets, which are literal."""
    found: set[str] = set()
    for glob in globs:
        if "*" in glob or "?" in glob:
            found.update(filter(re.compile(translate(glob.replace("[", "[[]"))).match, names))
        elif glob in names:
            found.add(glob)
    return found - {""}
