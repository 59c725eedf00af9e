"""This module draws the full screen of an interactive review, as lines that fit the terminal."""

import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from pgregress.model.report import Difference, Edit
from pgregress.model.review import Decision, Item, Review
from pgregress.model.text import shown
from pgregress.model.transcript import Printout
from pgregress.render import words
from pgregress.render.console.review import kind_style, new_errors
from pgregress.render.escape import one_line
from pgregress.render.statement import numbered_sql, statement_body
from pgregress.render.style import cells, clip, fold, pad, paint, plural, table

_WIDE = 150  # From this many columns on, there is room for a list of the items.
_LIST_WIDTH = 42
_LEAST_FOR_TWO = 100  # A narrower pane never shows a diff side by side.
_MARGINS = 12  # A side-by-side diff needs this many columns besides its text.
_HIGHLIGHTED = 500  # Highlighting is slow, so only this many statements of a new test get it.
_HELP = (
    ("a", "accept: the expected file will take this output"),
    ("r", "reject: not offered again for this run, unless its line is named"),
    ("s", "skip: it stays pending"),
    ("f", "accept it and the rest of its file"),
    ("w", "accept all that changed in the very same way"),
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

Key = tuple[str, str]  # These are the key, and what it does.


class ReviewState(Struct, frozen=True):
    """A ReviewState is how far a review has come. At its end, `position` is past the last item."""

    review: Review
    items: Sequence[Item]
    position: int
    decisions: Mapping[Item, Decision]


def body_width(columns: int) -> int:
    return columns - _LIST_WIDTH - len(" │ ") if columns >= _WIDE else columns


def item_body(item: Item, width: int, other_layout: bool) -> list[str]:
    notes = [
        paint(f"{' ' if at else '!'} {line}", "bold yellow")
        for note in filter(None, [item.caution, *new_errors(item)])
        for at, line in enumerate(textwrap.wrap(note, width - 2))
    ]
    if difference := item.difference:
        lines = _difference(difference, width, other_layout)
    else:
        lines = list(_whole_output(item.printouts))
    return _folded([*notes, "", *lines] if notes else lines, width)


def help_body(width: int) -> list[str]:
    keys = table([(paint(key, "bold"), text) for key, text in _HELP]).split("\n")
    note = "  f and A stop at a statement that now fails. w, v and c skip it, unless one is shown."
    return _folded([*keys, "", note], width)


def closing_body(state: ReviewState, width: int) -> list[str]:
    decided = (each for each in state.items if each in state.decisions)
    counts = Counter(words.nearby(e.destination) for e in decided if state.decisions[e].accept)
    rows = [(paint(path), f"{count:,} accepted") for path, count in counts.items()]
    text = f"  To be written:\n{table(rows, indent='    ')}" if rows else "  Nothing to write."
    return _folded(text.split("\n"), width)


def key_rows(groups: Sequence[Sequence[Key]], columns: int) -> list[str]:
    """Return the rows that list the keys. Each group starts a row, unless the screen is wide."""
    rows = []
    for group in [[key for each in groups for key in each]] if columns >= _WIDE else groups:
        rows.append("")
        for key, text in group:
            hint = f" {paint(key, 'bold cyan')} {paint(text)} "
            if rows[-1] and cells(rows[-1] + hint) > columns + 1:
                rows.append("")
            rows[-1] += hint
    return _folded([row.rstrip() for row in rows], columns)


def body_height(rows: int, foot: Sequence[str]) -> int:
    return max(rows - len(foot) - 5, 1)


def screen(
    state: ReviewState,
    body: Sequence[str],
    top: int,
    message: str,
    foot: Sequence[str],
    size: tuple[int, int],
) -> list[str]:
    """Return every line of the screen. `top` is the first line of `body` that is in view."""
    columns, rows = size
    width, height = body_width(columns), body_height(rows, foot)
    shown = [*body[top : top + height], *[""] * height][:height]
    pane = [_title(state, width), "", *shown]
    if columns >= _WIDE:
        entries = _list(state, len(pane))
        pane = [f"{a}{paint(' │ ', 'dim')}{b}" for a, b in zip(entries, pane, strict=True)]
    scrolled = f"lines {top + 1:,}-{min(top + height, len(body)):,} of {len(body):,}: space, b"
    lines = [
        _heading(state, columns),
        _bar("", _tally(state), columns),
        *pane,
        _bar(message, paint(scrolled, "yellow") if len(body) > height else "", columns),
        *foot,
    ]
    return [next(fold(line, columns)) for line in lines[:rows]]


def _difference(difference: Difference, width: int, other: bool) -> list[str]:
    """Return the diff side by side if that fits, else in one column. `other` swaps the choice."""
    sides = [text.split("\n") for text in (difference.expected, difference.actual) if text]
    needed = sum(max(map(len, lines)) for lines in sides) + _MARGINS
    fits = len(sides) == 2 and not difference.edit and width >= max(needed, _LEAST_FOR_TWO)
    if difference.edit is Edit.REMOVED:  # Its SQL has no line in the file, and the diff shows it.
        difference = replace(difference, sql="")
    body = statement_body(difference, width, beside=fits != other)
    return body.split("\n") if body else []


def _whole_output(printouts: Sequence[Printout]) -> Iterator[str]:
    for count, each in enumerate(printouts):
        span = each.line, each.end_line
        yield from numbered_sql(shown(each.sql), span, highlight=count < _HIGHLIGHTED).split("\n")
        for line in shown(each.output).removesuffix("\n").split("\n") if each.output else ():
            yield paint(f"     + {line}", "green")


def _heading(state: ReviewState, columns: int) -> str:
    review, total = state.review, len(state.items)
    counter = f" {min(state.position + 1, total):,}/{total:,} "
    endpoint = review.report.endpoint
    version = endpoint.server_version.partition(" ")[0]
    origin = f"run {review.folder.name}, version {version}, {endpoint.description}"
    origin = clip(one_line(origin), columns - len(counter) - 1)
    return f"{paint(counter, 'bold reverse')} {paint(origin, 'dim')}"


def _tally(state: ReviewState) -> str:
    accepted = sum(each.accept for each in state.decisions.values())
    counts = (
        (accepted, "accepted", "green"),
        (len(state.decisions) - accepted, "rejected", "red"),
        (len(state.items) - len(state.decisions), "pending", ""),
    )
    return ", ".join(paint(f"{count:,} {word}", style) for count, word, style in counts if count)


def _bar(left: str, right: str, columns: int) -> str:
    left, right = (f" {text} " if text else "" for text in (left, right))
    edge, fill = paint("──", "dim"), paint("─" * (columns - cells(left + right) - 4), "dim")
    return f"{edge}{left}{fill}{right}{edge}"


def _title(state: ReviewState, width: int) -> str:
    if state.position == len(state.items):
        return paint(f" End of the review: {plural(len(state.items), 'difference')}", "bold")
    item = state.items[state.position]
    parts = [paint(item.place, "bold cyan"), paint(item.kind, f"bold {kind_style(item)}")]
    if decision := state.decisions.get(item):
        parts.append(_mark(decision, "accepted" if decision.accept else "rejected"))
    left = " " + "  ".join(parts)
    where = ("as known in " if state.review.as_known else "") + words.nearby(item.destination)
    where = clip(f"→ {one_line(where)}", max(width - cells(left) - 3, 3))
    return left + pad(paint(where, "dim"), width - cells(left) - 1, right=True)


def _mark(decision: Decision | None, text: str = "") -> str:
    if decision is None:
        return " "
    return paint(text or "✗✓"[decision.accept], "bold green" if decision.accept else "bold red")


def _list(state: ReviewState, height: int) -> list[str]:
    """Return the rows that list the items around the current one."""
    first = max(min(state.position - height // 2, len(state.items) - height), 0)
    rows = []
    for at, item in enumerate(state.items[first : first + height], first):
        room = _LIST_WIDTH - len(item.kind) - 5
        place = pad(clip(one_line(item.place), room), room)
        pointer, style = (">", "bold cyan") if at == state.position else (" ", "")
        mark, kind = _mark(state.decisions.get(item)), paint(item.kind, kind_style(item))
        rows.append(f"{pointer}{mark} {paint(place, style)}  {kind}")
    return rows + [" " * _LIST_WIDTH] * (height - len(rows))


def _folded(lines: Sequence[str], width: int) -> list[str]:
    """Return the lines folded to `width`. Nothing is cut, as that may be what differs."""
    return [row for line in lines for row in fold(line, width, paint("     ↪ ", "dim"))]
