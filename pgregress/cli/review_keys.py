"""This module is the interactive review: it says what each key does."""

from collections.abc import Mapping
from functools import lru_cache

from pgregress.cli import screen
from pgregress.model.review import Decision, Item, Review
from pgregress.render.console import review_screen as view
from pgregress.render.console.review_screen import Key
from pgregress.render.style import paint, plural
from pgregress.review.navigation import Grouping, Navigator

_GROUPINGS = {
    "w": Grouping.CHANGE,
    "f": Grouping.FILE,
    "v": Grouping.VERDICT,
    "c": Grouping.CAUSE,
    "A": Grouping.RUN,
}
_MOVES = {"left": -1, "h": -1, "right": 1, "l": 1}
_LINES = {"up": -1, "k": -1, "down": 1, "j": 1}
_PAGES = {"page up": -1, "b": -1, "page down": 1, " ": 1}


def ask(review: Review, reason: str) -> Mapping[Item, Decision]:
    """Return the user's decisions. `reason` is first offered as that of a `known` entry."""
    with screen.whole_screen():
        return _Dialogue(review, reason).run()


class _Dialogue:
    def __init__(self, review: Review, reason: str) -> None:
        self._review = review
        self._walk = Navigator([item for item in review.items if not item.obstacle])
        self._keys = screen.keys()
        self._item_body = lru_cache(maxsize=1)(view.item_body)
        self._reason = reason
        self._message = ""
        self._helping = False
        self._other_layout = False
        self._top = 0
        self._page = 1

    def run(self) -> Mapping[Item, Decision]:
        while True:
            key = self._next_key(self._offered_keys())
            self._message = ""
            if key in _LINES or key in _PAGES:
                self._top += _LINES.get(key) or _PAGES[key] * self._page
            elif self._helping or key == "?":
                self._helping, self._top = not self._helping, 0
            elif key == "q" or (key == "enter" and not self._walk.current):
                return self._walk.decisions
            else:
                self._act(key)

    def _act(self, key: str) -> None:
        walk, item = self._walk, self._walk.current
        if key in _MOVES:
            walk.move(_MOVES[key])
        elif key == "u":
            count = walk.undo()
            self._message = f"took back {count:,}" if count else "nothing to undo"
        elif key == "d":
            self._other_layout = not self._other_layout
        elif item and (key == "a" or key in _GROUPINGS):
            self._accept(walk.group(_GROUPINGS[key]) if key in _GROUPINGS else [item])
        elif item and key in ("r", "s"):
            walk.decide([item], Decision(accept=False) if key == "r" else None)
        else:
            self._message = "? lists the keys"
        if walk.current is not item:
            self._top = 0

    def _accept(self, items: list[Item]) -> None:
        if self._review.as_known and not self._read_reason():
            return
        self._walk.decide(items, Decision(True, self._reason))
        if len(items) > 1:
            self._message = f"accepted {plural(len(items), 'difference')}; u takes that back"

    def _read_reason(self) -> bool:
        text = self._reason
        keys = [("enter", "list it as known"), ("ctrl-u", "clear"), ("escape", "cancel")]
        while True:
            key = self._next_key([[("Reason:", f"{text}█")], keys])
            if key == "escape":
                return False
            if key == "enter" and text.strip():
                self._reason = text.strip()
                return True
            if key in ("backspace", "\x15"):
                text = text[:-1] if key == "backspace" else ""
            elif len(key) == 1 and key.isprintable():
                text += key

    def _offered_keys(self) -> list[list[Key]]:
        item = self._walk.current
        if self._helping:
            return [[("any key", "back")], []]
        if not item:
            return [[("enter", "write and quit"), ("u", "undo"), ("←", "look again")], []]
        counts = {key: len(self._walk.group(each)) for key, each in _GROUPINGS.items()}
        single = [("a", "accept"), ("r", "reject"), ("s", "skip"), ("u", "undo")]
        return [
            [*single, ("q", "write and quit"), ("?", "help")],
            [(key, f"{_GROUPINGS[key]} ({n:,})") for key, n in counts.items() if n > 1],
        ]

    def _next_key(self, offered: list[list[Key]]) -> str:
        key = screen.RESIZED
        while key == screen.RESIZED:
            self._draw(offered)
            key = next(self._keys)
        return key

    def _draw(self, offered: list[list[Key]]) -> None:
        walk, (columns, rows) = self._walk, screen.size()
        state = view.ReviewState(self._review, walk.items, walk.position, walk.decisions)
        width = view.body_width(columns)
        if self._helping:
            body = view.help_body(width)
        elif walk.current:
            body = self._item_body(walk.current, width, self._other_layout)
        else:
            body = view.closing_body(state, width)
        foot = view.key_rows(offered, columns)
        self._page = view.body_height(rows, foot)
        self._top = max(min(self._top, len(body) - self._page), 0)
        message = paint(self._message, "bold")
        screen.draw(view.screen(state, body, self._top, message, foot, (columns, rows)))
