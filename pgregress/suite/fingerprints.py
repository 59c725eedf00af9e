"""Finds a locked range's statements again after their file has changed.

The lock keeps a mark for each statement. It starts with a hash of the text. Where the file has
that text more than once, two more hashes tell the copies apart: which copy it is after the last
statement that has none, and which of how many it is in the file.
"""

from base64 import b64encode
from collections import Counter
from hashlib import blake2b

from pgregress.suite.sources import TestSource, Units

_WIDTH = 4


def _hash(data: bytes) -> str:
    return b64encode(blake2b(data, digest_size=3).digest()).decode()


class Fingerprints:
    def __init__(self, script: TestSource, statements: Units) -> None:
        self._texts = [
            _hash(b"\n".join(script.lines[each.line - 1 : each.end_line]))
            for each in statements.all
        ]
        self._totals = Counter(self._texts)
        self._marks: list[str] = []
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
                self._marks.append(text)
            else:
                self._by_count[text + among] = index
                self._marks.append(text + after + among)

    def fingerprints(self, indexes: range) -> str:
        return " ".join(self._marks[indexes.start : indexes.stop])

    def follow(self, fingerprints: str) -> list[int | None]:
        """Each statement's index now; None where it changed, or could be one of several."""
        marks = fingerprints.split()
        texts = [mark[:_WIDTH] for mark in marks]
        found = [self._by_count.get(mark) if len(mark) == _WIDTH else None for mark in marks]
        self._spread(texts, found)
        for keys, table in (
            ([mark[: 2 * _WIDTH] for mark in marks], self._by_landmark),
            ([mark[:_WIDTH] + mark[2 * _WIDTH :] for mark in marks], self._by_count),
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
        """Places a statement that still stands next to a placed neighbour."""
        taken = set(found)
        for step, places in ((1, range(1, len(found))), (-1, range(len(found) - 2, -1, -1))):
            for at in places:
                neighbour = found[at - step]
                if found[at] is None and neighbour is not None:
                    index = neighbour + step
                    if index not in taken and self._texts[index : index + 1] == [texts[at]]:
                        found[at] = index
                        taken.add(index)
