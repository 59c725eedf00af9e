"""This module draws a permutation with a column for each session, and time running down."""

from collections.abc import Iterator, Mapping

from pgregress.model.report import Difference
from pgregress.model.transcript import Timeline, Turn
from pgregress.render.style import cells, fold, pad, paint

_NARROWEST = 14
_BAR = " │ "


def with_timeline(
    view: str, difference: Difference, timelines: Mapping[int, Timeline], width: int
) -> str:
    """Return a difference's view, followed by its permutation's columns if it has any."""
    timeline = timelines.get(difference.line) if difference.statements else None
    return (
        f"{view}\n\n{timeline_view(timeline, width, difference.step)}".rstrip()
        if timeline
        else view
    )


def timeline_view(timeline: Timeline, width: int, differing: str = "") -> str:
    """Return the columns. An arrow marks each turn of the step called `differing`."""
    turns = [(turn, list(_lines(turn, differing))) for turn in timeline.turns]
    needs = {turn.session: 0 for turn in timeline.turns if turn.session is not None}
    heads = {session: paint(timeline.sessions[session], "bold") for session in sorted(needs)}
    for turn, lines in turns:
        if turn.session is not None:
            needs[turn.session] = max(
                needs[turn.session], *map(cells, [heads[turn.session], *lines])
            )
    widths = _shared_out(needs, width - 2 - len(_BAR) * (len(needs) - 1))

    def rows(texts: dict[int, str], arrow: str = " ") -> str:
        padded = (pad(texts.get(session, ""), widths[session]) for session in heads)
        return f"{arrow} {paint(_BAR, 'dim').join(padded)}".rstrip()

    drawn = [rows(heads), "  " + paint("─┼─".join("─" * widths[each] for each in heads), "dim")]
    for turn, lines in turns:
        if turn.session is None:
            drawn += (f"  {line}" for line in lines)
            continue
        arrow = paint(">", "bold red") if turn.step == differing else " "
        for piece in (piece for line in lines for piece in fold(line, widths[turn.session])):
            drawn.append(rows({turn.session: piece}, arrow))
            arrow = " "
    return "\n".join(drawn) if heads else ""


def _lines(turn: Turn, differing: str) -> Iterator[str]:
    name = paint(f"{turn.step}:", "bold red" if turn.step == differing else "bold cyan")
    sql = paint(" ".join(turn.sql.split()))
    yield " ".join(filter(None, (name, sql, paint(turn.stage and f"<{turn.stage}>", "yellow"))))
    yield from (
        f"  {paint(line.expandtabs(4).rstrip(), 'dim')}" for line in turn.output.splitlines()
    )


def _shared_out(needs: dict[int, int], room: int) -> dict[int, int]:
    """Return each column's width. What a narrow column does not need goes to the wider ones."""
    widths = {}
    for left, session in zip(
        range(len(needs), 0, -1), sorted(needs, key=needs.__getitem__), strict=True
    ):
        widths[session] = min(needs[session], max(room // left, _NARROWEST))
        room -= widths[session]
    return widths
