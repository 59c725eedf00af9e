"""A review in progress: the item in view, the decisions so far, and how to take them back."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from enum import Enum, auto

from pgregress.model.review import Decision, Item


class Grouping(Enum):
    """What the items that one key takes have in common."""

    FILE = auto()
    VERDICT = auto()
    CAUSE = auto()
    RUN = auto()


class Navigator:
    """`position` is past the last item once all have been seen."""

    def __init__(self, items: Sequence[Item]) -> None:
        self.items = items
        self.position = 0
        self.decisions: dict[Item, Decision] = {}
        self._undo: list[tuple[int, dict[Item, Decision | None]]] = []
        groups = {item.place: item.difference.group for item in items if item.difference}
        self._keys = {item: _keys(item, groups) for item in items}
        self._families: dict[tuple[Grouping, Hashable], list[int]] = defaultdict(list)
        for position, item in enumerate(items):
            for kin, key in self._keys[item].items():
                self._families[kin, key].append(position)

    @property
    def current(self) -> Item | None:
        return self.items[self.position] if self.position < len(self.items) else None

    def kin(self, kin: Grouping) -> list[Item]:
        """The current item and the undecided ones like it.

        Those that call for caution come along only with one that does too, and only as its like.
        """
        current = self.items[self.position]
        alike = kin in (Grouping.VERDICT, Grouping.CAUSE)
        daring = alike and bool(current.difference and (current.caution or current.errors))
        family = self._families[kin, self._keys[current][kin]]
        others = (self.items[at] for at in family if alike or at > self.position)
        return [current] + [
            item
            for item in others
            if item is not current and item not in self.decisions and (daring or not item.caution)
        ]

    def decide(self, items: Iterable[Item], decision: Decision | None) -> None:
        """None leaves them pending. Moves on to the next item that is undecided."""
        before = {item: self.decisions.pop(item, None) for item in items}
        self._undo.append((self.position, before))
        if decision:
            self.decisions |= dict.fromkeys(before, decision)
        self.position += 1
        while self.current in self.decisions:
            self.position += 1

    def undo(self) -> int:
        """Takes back the last key's work. Returns how many items that concerned."""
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
    """Root errors that lack the same thing are one cause, and their followers go with them."""
    cause = item.difference and item.difference.cause
    root = f"{cause.file}:{cause.line}" if cause else item.place
    return {
        Grouping.FILE: item.file.name,
        Grouping.VERDICT: item.kind,
        Grouping.CAUSE: groups.get(root) or root,
        Grouping.RUN: None,
    }
