"""The full screen of an interactive review, as lines that fit the terminal."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from pgregress.model.review import Decision, Item, Review
from pgregress.render import words
from pgregress.render.escape import one_line
from pgregress.render.review import kind_style, new_errors
from pgregress.render.statement import statement_view
from pgregress.render.style import cells, clip, pad, paint, plural, table

WIDE = 150  # columns, from which there is room for the list and for two columns of diff

_LIST_WIDTH = 42
_STYLE = re.compile(r"(\x1b\[[0-9;]*m)")
_RESET = "\x1b[0m"
_HELP = (
    ("a", "accept: the expected file will take this output"),
    ("r", "reject: not offered again for this run, unless its line is named"),
    ("s", "skip: it stays pending"),
    ("f", "accept it and the rest of its file"),
    ("v", "accept all with the same verdict"),
    ("c", "accept all with the same cause"),
    ("A", "accept it and all that follow"),
    ("u", "undo, as far back as you like"),
    ("left right", "look at the previous or the next one (also h, l)"),
    ("up down", "scroll by a line (also k, j); by a page with space and b"),
    ("d", "side by side, or one column"),
    ("q", "write what is decided, and quit"),
    ("Ctrl-C", "quit, and write nothing"),
)

Key = tuple[str, str]  # and what it does


@dataclass(frozen=True, slots=True)
class Standing:
    """Where a review stands. `position` is past the last item at its end."""

    review: Review
    items: Sequence[Item]
    position: int
    decisions: Mapping[Item, Decision]


def body_width(columns: int) -> int:
    return columns - _LIST_WIDTH - len(" │ ") if columns >= WIDE else columns


def item_body(item: Item, width: int, beside: bool) -> list[str]:
    notes = [paint(f"! {note}", "bold yellow") for note in _warnings(item)]
    if difference := item.difference:
        two_sides = bool(difference.expected and difference.actual)
        view = statement_view(item.file, difference, width, beside=beside and two_sides)
        lines = view.split("\n")[1:]  # the screen has a title of its own
    else:
        output = item.output.removesuffix("\n").split("\n")
        lines = [paint(f"     + {line}", "green") for line in output]
    return [row for line in [*notes, *[""] * bool(notes), *lines] for row in _folded(line, width)]


def help_body(width: int) -> list[str]:
    keys = table([(paint(key, "bold"), text) for key, text in _HELP]).split("\n")
    note = "  f and A stop at statements that now fail; v and c take those from one of them."
    return [row for line in [*keys, "", note] for row in _folded(line, width)]


def closing_body(standing: Standing, width: int) -> list[str]:
    counts: dict[str, int] = {}
    for item in standing.items:
        if (decision := standing.decisions.get(item)) and decision.accept:
            path = words.nearby(item.destination)
            counts[path] = counts.get(path, 0) + 1
    rows = [(paint(path), f"{count:,} accepted") for path, count in counts.items()]
    text = f"  To be written:\n{table(rows, indent='    ')}" if rows else "  Nothing to write."
    return [row for line in text.split("\n") for row in _folded(line, width)]


def key_rows(groups: Sequence[Sequence[Key]], columns: int) -> list[str]:
    """A row for each group, or all on one where they fit."""
    rows = [
        "  ".join(f"{paint(key, 'bold cyan')} {paint(text)}" for key, text in g) for g in groups
    ]
    joined = paint("  │  ", "dim").join(filter(None, rows))
    rows = [joined] if columns >= WIDE else rows
    return [part for row in rows for part in _folded(f" {row}", columns)]


def body_height(rows: int, foot: Sequence[str]) -> int:
    return max(rows - len(foot) - 5, 1)


def screen(
    standing: Standing,
    body: Sequence[str],
    top: int,
    message: str,
    foot: Sequence[str],
    size: tuple[int, int],
) -> list[str]:
    """`top` is the first line of `body` in view."""
    columns, rows = size
    width, height = body_width(columns), body_height(rows, foot)
    shown = [*body[top : top + height], *[""] * height][:height]
    pane = [_title(standing, width), "", *shown]
    if columns >= WIDE:
        entries = _list(standing, len(pane))
        pane = [f"{a}{paint(' │ ', 'dim')}{b}" for a, b in zip(entries, pane, strict=True)]
    scrolled = f"lines {top + 1:,}-{min(top + height, len(body)):,} of {len(body):,}: space, b"
    lines = [
        _heading(standing, columns),
        _bar("", _tally(standing), columns),
        *pane,
        _bar(message, paint(scrolled, "yellow") if len(body) > height else "", columns),
        *foot,
    ]
    return [next(_folded(line, columns)) for line in lines[:rows]]


def _warnings(item: Item) -> Iterator[str]:
    if item.caution and not (item.difference and item.difference.cause):
        yield item.caution
    yield from new_errors(item)


def _heading(standing: Standing, columns: int) -> str:
    review, total = standing.review, len(standing.items)
    counter = f" {min(standing.position + 1, total):,}/{total:,} "
    origin = f"run {review.folder.name} on {words.origin(review.report)['endpoint']}"
    origin = clip(one_line(origin), columns - len(counter) - 1)
    return f"{paint(counter, 'bold reverse')} {paint(origin, 'dim')}"


def _tally(standing: Standing) -> str:
    accepted = sum(each.accept for each in standing.decisions.values())
    counts = (
        (accepted, "accepted", "green"),
        (len(standing.decisions) - accepted, "rejected", "red"),
        (len(standing.items) - len(standing.decisions), "pending", ""),
    )
    return ", ".join(paint(f"{count:,} {word}", style) for count, word, style in counts if count)


def _bar(left: str, right: str, columns: int) -> str:
    left, right = (f" {text} " if text else "" for text in (left, right))
    edge, fill = paint("──", "dim"), paint("─" * (columns - cells(left + right) - 4), "dim")
    return f"{edge}{left}{fill}{right}{edge}"


def _title(standing: Standing, width: int) -> str:
    if standing.position == len(standing.items):
        return paint(f" End of the review: {plural(len(standing.items), 'difference')}", "bold")
    item = standing.items[standing.position]
    parts = [paint(item.place, "bold cyan"), paint(item.kind, f"bold {kind_style(item)}")]
    if decision := standing.decisions.get(item):
        parts.append(_mark(decision, "accepted" if decision.accept else "rejected"))
    left = " " + "  ".join(parts)
    where = ("as known in " if standing.review.as_known else "") + words.nearby(item.destination)
    where = clip(f"→ {one_line(where)}", max(width - cells(left) - 3, 3))
    return left + pad(paint(where, "dim"), width - cells(left) - 1, right=True)


def _mark(decision: Decision | None, text: str = "") -> str:
    if decision is None:
        return " "
    return paint(text or "✗✓"[decision.accept], "bold green" if decision.accept else "bold red")


def _list(standing: Standing, height: int) -> list[str]:
    """The items around the current one."""
    first = max(min(standing.position - height // 2, len(standing.items) - height), 0)
    rows = []
    for at, item in enumerate(standing.items[first : first + height], first):
        room = _LIST_WIDTH - len(item.kind) - 5
        place = pad(clip(one_line(item.place), room), room)
        here = at == standing.position
        rows.append(
            f"{'>' if here else ' '}{_mark(standing.decisions.get(item))} "
            f"{paint(place, 'bold cyan' * here)}  {paint(item.kind, kind_style(item))}"
        )
    return rows + [" " * _LIST_WIDTH] * (height - len(rows))


def _folded(line: str, width: int) -> Iterator[str]:
    """A painted line in rows of `width` columns. Nothing is cut: it may be what differs."""
    line = line.replace("\t", "    ")
    if cells(line) <= width:
        yield line
        return
    row: list[str] = []
    used, style = 0, ""
    for index, piece in enumerate(_STYLE.split(line)):
        if index % 2:
            style = "" if piece == _RESET else piece
            row.append(piece)
            continue
        for character in piece:
            size = 1 if character.isascii() else cells(character)
            if used + size > width:
                yield "".join(row) + _RESET
                row, used = [paint("     ↪ ", "dim"), style], 7
            row.append(character)
            used += size
    yield "".join(row)
