"""This module keeps the state of an interactive review: its position, decisions and undo list."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from enum import StrEnum

from pgregress.judge.table_changes import change_signature
from pgregress.model.review import Decision, Item


class Grouping(StrEnum):
    """A Grouping says what the items that one key accepts together have in common."""

    CHANGE = "same change"
    FILE = "rest of file"
    VERDICT = "same verdict"
    CAUSE = "same cause"
    RUN = "the rest"


class Navigator:
    """A Navigator steps through items. Once all have been seen, `position` is past the last."""

    def __init__(self, items: Sequence[Item]) -> None:
        self.items = items
        self.position = 0
        self.decisions: dict[Item, Decision] = {}
        self._undo: list[tuple[int, dict[Item, Decision | None]]] = []
        groups = {item.place: item.difference.group for item in items if item.difference}
        self._keys = {item: _keys(item, groups) for item in items}
        self._members: dict[tuple[Grouping, Hashable], list[int]] = defaultdict(list)
        for position, item in enumerate(items):
            for grouping, key in self._keys[item].items():
                self._members[grouping, key].append(position)

    @property
    def current(self) -> Item | None:
        return self.items[self.position] if self.position < len(self.items) else None

    def group(self, grouping: Grouping) -> list[Item]:
        """Return the current item and the undecided items that are in one group with it.

        Items with a caution, such as statements that now fail, are left out. They are included only
        when grouping by likeness, and the current item has a caution or new errors too.
        """
        current = self.items[self.position]
        alike = grouping not in (Grouping.FILE, Grouping.RUN)
        takes_risky = alike and bool(current.difference and (current.caution or current.errors))
        members = self._members[grouping, self._keys[current][grouping]]
        others = (self.items[at] for at in members if alike or at > self.position)
        return [current] + [
            item
            for item in others
            if item is not current
            and item not in self.decisions
            and (takes_risky or not item.caution)
        ]

    def decide(self, items: Iterable[Item], decision: Decision | None) -> None:
        """Record the decision, or none to leave them pending, and go to the next undecided item."""
        before = {item: self.decisions.pop(item, None) for item in items}
        self._undo.append((self.position, before))
        if decision:
            self.decisions |= dict.fromkeys(before, decision)
        self.position += 1
        while self.current in self.decisions:
            self.position += 1

    def undo(self) -> int:
        """Take back the last decision, and return how many items it was about."""
        if not self._undo:
            return 0
        self.position, before = self._undo.pop()
        for item, decision in before.items():
            self.decisions.pop(item, None)
            if decision:
                self.decisions[item] = decision
        return len(before)

    def move(self, step: int) -> None:
        self.position = min(max(self.position + step, 0), len(self.items))


def _keys(item: Item, groups: dict[str, str]) -> dict[Grouping, Hashable]:
    """Return the item's key in each grouping.

    Errors that lack the same feature count as one cause, as do the differences that follow from
    them.
    """
    cause = item.difference and item.difference.cause
    root = f"{cause.file}:{cause.line}" if cause else item.place
    return {
        Grouping.CHANGE: change_signature(item.difference) if item.difference else item.place,
        Grouping.FILE: item.file.name,
        Grouping.VERDICT: item.kind,
        Grouping.CAUSE: groups.get(root) or root,
        Grouping.RUN: None,
    }
