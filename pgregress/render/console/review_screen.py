"""The full screen of an interactive review, as lines that fit the terminal."""

import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from pgregress.model.report import Difference, Edit, FileReport
from pgregress.model.review import Decision, Item, Review
from pgregress.model.text import shown
from pgregress.model.transcript import Printout
from pgregress.render import words
from pgregress.render.console.cells import changed_cells
from pgregress.render.console.review import kind_style, new_errors
from pgregress.render.escape import one_line
from pgregress.render.statement import numbered_sql, statement_view
from pgregress.render.style import cells, clip, pad, paint, plural, table

WIDE = 150  # columns, from which there is room for a list of the items

_LIST_WIDTH = 42
_LEAST_FOR_TWO = 100  # columns of the pane
_MARGINS = 12  # around two columns of diff
_HIGHLIGHTED = 500  # statements of a new test; highlighting is slow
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


def item_body(item: Item, width: int, other_layout: bool) -> list[str]:
    notes = [
        paint(f"{' ' if at else '!'} {line}", "bold yellow")
        for note in filter(None, [item.caution, *new_errors(item)])
        for at, line in enumerate(textwrap.wrap(note, width - 2))
    ]
    if difference := item.difference:
        notes += changed_cells(difference)
        lines = _difference(item.file, difference, width, other_layout)
    else:
        lines = list(_whole_output(item.printouts))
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
    """Each group starts a row, unless the screen is wide."""
    rows = []
    for group in [[key for each in groups for key in each]] if columns >= WIDE else groups:
        rows.append("")
        for key, text in group:
            hint = f" {paint(key, 'bold cyan')} {paint(text)} "
            if rows[-1] and cells(rows[-1] + hint) > columns + 1:
                rows.append("")
            rows[-1] += hint
    return [part for row in rows for part in _folded(row.rstrip(), columns)]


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


def _difference(file: FileReport, difference: Difference, width: int, other: bool) -> list[str]:
    """Side by side where both sides fit, unless the `other` layout is asked for."""
    sides = [text.split("\n") for text in (difference.expected, difference.actual) if text]
    needed = sum(max(map(len, lines)) for lines in sides) + _MARGINS
    fits = len(sides) == 2 and not difference.edit and width >= max(needed, _LEAST_FOR_TWO)
    if difference.edit is Edit.REMOVED:  # its SQL is on no line, and the diff shows it
        difference = replace(difference, sql="")
    view = statement_view(file, difference, width, beside=fits != other)
    return view.split("\n")[1:]  # the screen has a title of its own


def _whole_output(printouts: Sequence[Printout]) -> Iterator[str]:
    for count, each in enumerate(printouts):
        span = each.line, each.end_line
        yield from numbered_sql(shown(each.sql), span, highlight=count < _HIGHLIGHTED).split("\n")
        for line in shown(each.output).removesuffix("\n").split("\n") if each.output else ():
            yield paint(f"     + {line}", "green")


def _heading(standing: Standing, columns: int) -> str:
    review, total = standing.review, len(standing.items)
    counter = f" {min(standing.position + 1, total):,}/{total:,} "
    endpoint = review.report.endpoint
    version = endpoint.server_version.partition(" ")[0]
    origin = f"run {review.folder.name}, version {version}, {endpoint.description}"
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
