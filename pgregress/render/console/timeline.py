"""This module draws a permutation with a column for each session, and time running down."""

from collections.abc import Iterator, Mapping

from pgregress.model.report import Difference
from pgregress.model.transcript import Timeline, Turn
from pgregress.render.style import cells, fold, pad, paint

_NARROWEST = 14
_UNLIMITED = 1 << 30
_BAR = " │ "


def with_timeline(
    view: str, difference: Difference, timelines: Mapping[int, Timeline], width: int
) -> str:
    """Return a difference's view, followed by its permutation's columns if it has any."""
    timeline = timelines.get(difference.line) if difference.statements else None
    columns = timeline_view(timeline, width, difference.step) if timeline else ""
    return f"{view}\n\n{columns}" if columns else view


def timeline_view(timeline: Timeline, width: int, differing: str = "") -> str:
    """Return the columns. An arrow marks each turn of the step called `differing`."""
    needs: dict[int, int] = {}
    for turn in timeline.turns:
        if turn.session is not None:
            least = needs.get(turn.session, cells(paint(timeline.sessions[turn.session])))
            needs[turn.session] = max(least, *map(cells, _lines(turn, _UNLIMITED)))
    widths = _shared_out(needs, width - 2 - len(_BAR) * (len(needs) - 1))

    def row(texts: Mapping[int, str], arrow: str = " ") -> str:
        padded = (pad(texts.get(session, ""), widths[session]) for session in sorted(widths))
        return f"{arrow} {paint(_BAR, 'dim').join(padded)}".rstrip()

    rule = "─┼─".join("─" * widths[session] for session in sorted(widths))
    heads = {session: paint(timeline.sessions[session], "bold") for session in widths}
    drawn = [row(heads), f"  {paint(rule, 'dim')}"]
    for turn in timeline.turns:
        if turn.session is None:
            drawn += (f"  {line}" for line in _lines(turn, width - 2))
            continue
        first, *rest = _lines(turn, widths[turn.session])
        arrow = paint(">", "bold red") if turn.step == differing else " "
        drawn += [row({turn.session: first}, arrow), *(row({turn.session: n}) for n in rest)]
    return "\n".join(drawn) if widths else ""


def _lines(turn: Turn, width: int) -> Iterator[str]:
    """Yield the step's name and SQL, broken between words, and then its output."""
    line = paint(f"{turn.step}:", "bold cyan")
    stage = [paint(f"<{turn.stage}>", "yellow")] if turn.stage else []
    for word in (*map(paint, turn.sql.split()), *stage):
        if cells(line) + 1 + cells(word) > width:
            yield from fold(line, width)
            line = word
        else:
            line += f" {word}"
    yield from fold(line, width)
    for text in turn.output.splitlines():
        yield from fold(f"  {paint(text.rstrip(), 'dim')}", width, "  ")


def _shared_out(needs: dict[int, int], room: int) -> dict[int, int]:
    """Return each column's width. What a narrow column does not need goes to the wider ones."""
    widths: dict[int, int] = {}
    for session in sorted(needs, key=needs.__getitem__):
        share = room // (len(needs) - len(widths))
        widths[session] = min(needs[session], max(share, _NARROWEST))
        room -= widths[session]
    return widths
