"""Rules for the source that no linter holds."""

import re
from pathlib import Path

import pgregress

# An escape, a character class, or either end of a group.
REGEX_PART = re.compile(r"\\.|\[(?:\\.|[^\]\\])*\]|\((?:\?>)?|\)(?:[*+?]\+)?")


def repeats_a_plain_group_possessively(line):
    openers = []
    for part in REGEX_PART.findall(line):
        if part.startswith("("):
            openers.append(part)
        elif part.startswith(")"):
            opener = openers.pop() if openers else ""
            if part != ")" and opener != "(?>":
                return True
    return False


def test_a_group_that_repeats_possessively_is_atomic():
    """Before 3.11.5, `(?:X)*+` keeps what a failed round of X had read. `(?>X)*+` does not."""
    assert repeats_a_plain_group_possessively("(?:[)]|(?>a))*+")
    faulty = [
        f"{path}:{number}"
        for path in Path(pgregress.__file__).parent.rglob("*.py")
        for number, line in enumerate(path.read_text().split("\n"), 1)
        if repeats_a_plain_group_possessively(line)
    ]
    assert faulty == []
