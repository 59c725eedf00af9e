"""The cells that changed in a table whose rows otherwise stayed, said in words."""

from pgregress.model.report import Difference
from pgregress.model.text import shown
from pgregress.model.verdicts import Verdict
from pgregress.render.style import clip, paint, plural, table
from pgregress.script.output import Grid, parse_output

_CELLS = 4
_LONGEST = 24  # columns of a name or a value


def changed_cells(difference: Difference) -> list[str]:
    """In a wide table they are hard to find in a diff. Empty unless all rows pair up."""
    old, new = _grid(difference.expected), _grid(difference.actual)
    if difference.verdict is not Verdict.WRONG_RESULT or len(old) != len(new) or old[:1] != new[:1]:
        return []
    changes = [
        (number, name, was, now)
        for number, (ours, theirs) in enumerate(zip(old[1:], new[1:], strict=True), 1)
        for name, was, now in zip(old[0], ours, theirs, strict=True)
        if was != now
    ]
    rows = [
        (
            paint(f"row {number:,},", "dim"),
            _cell(name, "bold"),
            f"{_cell(was, 'red')} → {_cell(now, 'green')}",
        )
        for number, name, was, now in changes[:_CELLS]
    ]
    lines = table(rows, indent=" ").split("\n") if rows else []
    if rest := changes[_CELLS:]:
        lines.append(paint(f" and {plural(len(rest), 'more cell')}", "dim"))
    return lines


def _grid(output: str) -> list[list[str]]:
    """The header and rows of output that is one plain table of several columns; else nothing."""
    match parse_output(output.encode()):
        case [Grid() as grid] if len(grid.names) > 1 and grid.row_count == len(grid.body):
            rows = [grid.names, *([value[0] for value in row] for row in grid.rows())]
            return [[shown(cell).strip(" ") for cell in row] for row in rows]
    return []


def _cell(text: str, style: str) -> str:
    return paint(clip(text, _LONGEST), style) if text else paint("(empty)", "dim")
