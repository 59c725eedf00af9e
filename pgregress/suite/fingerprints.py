"""This module finds a locked range's statements again after their file has changed.

The lock keeps a fingerprint for each statement, which starts with a hash of its text. Where the
file has that text more than once, two more hashes tell the copies apart: which copy it is since the
last unique statement (its landmark), and which of how many it is in the whole file.
"""

from base64 import b64encode
from collections import Counter
from hashlib import blake2b

from pgregress.suite.sources import TestSource, Units

_WIDTH = 4


def _hash(data: bytes) -> str:
    return b64encode(blake2b(data, digest_size=3).digest()).decode()


class Fingerprints:
    """This holds the fingerprints of all the statements that a file has now."""

    def __init__(self, source: TestSource, statements: Units) -> None:
        self._texts = [
            _hash(b"\n".join(source.lines[each.line - 1 : each.end_line]))
            for each in statements.all
        ]
        self._totals = Counter(self._texts)
        self._prints: list[str] = []
        self._by_landmark: dict[str, int] = {}
        self._by_count: dict[str, int] = {}
        seen: Counter[str] = Counter()
        landmark = ""
        for index, text in enumerate(self._texts):
            seen.update((text, landmark + "," + text))
            after = _hash(f"{landmark} {seen[landmark + ',' + text]}".encode())
            among = _hash(f"{seen[text]} of {self._totals[text]}".encode())
            self._by_landmark[text + after] = index
            if self._totals[text] == 1:
                self._by_count[text], landmark = index, text
                self._prints.append(text)
            else:
                self._by_count[text + among] = index
                self._prints.append(text + after + among)

    def of(self, indexes: range) -> str:
        return " ".join(self._prints[indexes.start : indexes.stop])

    def find(self, locked: str) -> list[int | None]:
        """Return each locked statement's index now, or None if it changed or is ambiguous."""
        prints = locked.split()
        texts = [each[:_WIDTH] for each in prints]
        found = [self._by_count.get(each) if len(each) == _WIDTH else None for each in prints]
        self._spread(texts, found)
        for keys, table in (
            ([each[: 2 * _WIDTH] for each in prints], self._by_landmark),
            ([each[:_WIDTH] + each[2 * _WIDTH :] for each in prints], self._by_count),
        ):
            self._look_up(keys, table, found)
            self._spread(texts, found)
        return found

    def _look_up(self, keys: list[str], table: dict[str, int], found: list[int | None]) -> None:
        taken = set(found)
        for at, key in enumerate(keys):
            if found[at] is None and table.get(key) not in taken:
                found[at] = table[key]

    def _spread(self, texts: list[str], found: list[int | None]) -> None:
        """Find each statement that still stands next to one that has been found."""
        taken = set(found)
        for step, places in ((1, range(1, len(found))), (-1, range(len(found) - 2, -1, -1))):
            for at in places:
                neighbour = found[at - step]
                if found[at] is None and neighbour is not None:
                    index = neighbour + step
                    if index not in taken and self._texts[index : index + 1] == [texts[at]]:
                        found[at] = index
                        taken.add(index)
