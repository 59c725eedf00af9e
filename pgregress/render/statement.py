"""One statement for a terminal: its SQL, and how its output differs."""

from collections.abc import Iterator, Sequence
from itertools import groupby, zip_longest

from pgregress.model.report import Difference, Edit, Excuse, FileReport
from pgregress.model.verdicts import Verdict
from pgregress.render import words
from pgregress.render.escape import escape_controls, one_line
from pgregress.render.hunks import Kind, Marked, Row, diff_rows
from pgregress.render.style import cells, clip, pad, paint, plural, rule

_SQL_STYLES = {
    "": "",
    "keyword": "bold blue",
    "type": "cyan",
    "string": "yellow",
    "number": "magenta",
    "comment": "dim",
}
_EXCUSES = {Excuse.TOLERATED: "tolerated", Excuse.KNOWN: "known", Excuse.SKIP: "skipped"}
_EDITS = {
    Edit.ADDED: "the expected file does not have this statement yet",
    Edit.REMOVED: "the expected file has a statement here that the SQL no longer has",
    Edit.EDITED: "the SQL was edited after the expected file was written",
}
_GUTTER = 7
_LONGEST_PIECE = 400  # of a line, where the output is bounded


def statement_view(
    file: FileReport,
    difference: Difference,
    width: int,
    *,
    beside: bool = False,
    limit: int | None = None,
    slices: Sequence[str] = (),
    highlight: bool = True,
) -> str:
    """Return one difference under a rule that names it."""
    title = rule(statement_title(file, difference, slices), width)
    body = statement_body(difference, width, beside=beside, limit=limit, highlight=highlight)
    return f"{title}\n{body}" if body else title


def statement_title(file: FileReport, difference: Difference, slices: Sequence[str]) -> str:
    """Return a difference's place and verdict, and the slices that it fails."""
    parts = [
        paint(words.place(file, difference), "bold cyan"),
        paint(difference.verdict, f"bold {words.verdict_style(difference.verdict)}"),
        paint(f"slice {words.some(slices)}" if slices else "", "bold"),
        paint(_EXCUSES[difference.excuse] if difference.excuse else "", "dim"),
        paint(f"SQLSTATE {difference.sqlstate}" if difference.sqlstate else "", "dim"),
    ]
    return "  ".join(filter(None, parts))


def statement_body(
    difference: Difference,
    width: int,
    *,
    beside: bool = False,
    limit: int | None = None,
    highlight: bool = True,
) -> str:
    """Return a difference's SQL, diff and remarks.

    `beside` asks for two columns, and `limit` bounds the lines of the diff and of the SQL.
    """
    parts = [numbered_sql(difference.sql, (difference.line, difference.end_line), limit, highlight)]
    if difference.verdict is not Verdict.NOT_RUN or difference.edit:
        parts.append(_diff(diff_rows(difference), width, beside, limit))
    parts += (_margin("=") + paint(note, "dim") for note in remarks(difference))
    return "\n".join(filter(None, parts))


def matching_view(
    file: FileReport, span: tuple[int, int], sql: str, output: str, width: int
) -> str:
    """A statement that has no difference to show."""
    place = f"{file.name}:{span[0]}"
    state, style = ("match", "bold green") if file.was_judged else (file.status, "bold yellow")
    title = rule(f"{paint(place, 'bold cyan')}  {paint(state, style)}", width)
    shown = output.rstrip("\n").split("\n") if output.strip() else []
    return "\n".join([title, numbered_sql(sql, span), *(_margin() + paint(each) for each in shown)])


def numbered_sql(
    sql: str, span: tuple[int, int], limit: int | None = None, highlight: bool = True
) -> str:
    lines = sql.rstrip("\n").split("\n") if sql else []
    shown = lines
    if limit:
        shown = [clip(line, _LONGEST_PIECE) for line in lines[: limit // 2]]
    text = "\n".join(shown)
    painted = (highlighted_sql(text) if highlight else paint(text)).split("\n") if shown else []
    # psql echoes no blank line, so past the first the numbers are known only if there was none.
    numbers = range(span[0], span[1] + 1 if span[1] - span[0] + 1 == len(lines) else span[0] + 1)
    numbered = [
        paint(f"{numbers[at] if at < len(numbers) else '':>4} │ ", "dim") + line
        for at, line in enumerate(painted)
    ]
    return "\n".join(numbered + _more(len(lines) - len(shown), "of SQL"))


def highlighted_sql(sql: str) -> str:
    """Each line is painted by itself, so the result can be split at line ends."""
    from pgregress.render.highlight import sql_tokens

    return "".join(
        "\n".join(paint(part, _SQL_STYLES[kind]) for part in text.split("\n"))
        for kind, text in sql_tokens(sql)
    )


def remarks(difference: Difference) -> Iterator[str]:
    """What the diff does not say by itself."""
    if difference.edit:
        yield _EDITS[difference.edit]
    elif difference.message and difference.message not in difference.actual:
        yield one_line(difference.message)
    elif difference.verdict in (Verdict.NOT_RUN, Verdict.ORDER, Verdict.WHITESPACE):
        yield words.MEANINGS[difference.verdict]
    if difference.statements > 1 and difference.group and not difference.actual_span[1]:
        yield f"{difference.statements:,} generated statements failed like this"
    elif difference.statements > 1:
        span = f"lines {difference.line}-{difference.end_line}"
        yield f"this covers {difference.statements:,} statements, {span}"
    if difference.also:
        yield f"also: {', '.join(difference.also)}"
    if difference.cause:
        yield words.follows(difference.cause)


def _margin(sign: str = "", style: str = "dim") -> str:
    return " " * (_GUTTER - 2) + (paint(sign, style) or " ") + " "


def _more(count: int, what: str) -> list[str]:
    return [_margin() + paint(f"... {plural(count, 'more line')} {what}", "dim")] if count else []


def _diff(rows: list[Row], width: int, beside: bool, limit: int | None) -> str:
    shown = [_shortened(row) for row in rows[:limit]] if limit else rows
    lines = _two_columns(shown, width) if beside and shown else _unified(shown)
    return "\n".join([*lines, *_more(len(rows) - len(shown), "of diff")])


def _shortened(row: Row) -> Row:
    def short(piece: str) -> str:
        half = _LONGEST_PIECE // 2
        return piece if len(piece) <= _LONGEST_PIECE else f"{piece[:half]} ... {piece[-half:]}"

    return Row(row.kind, tuple(map(short, row.expected)), tuple(map(short, row.actual)))


def _unified(rows: list[Row]) -> Iterator[str]:
    for kind, run in groupby(rows, key=lambda row: row.kind):
        block = list(run)
        if kind is Kind.GAP:
            yield _margin() + paint("...", "dim")
        elif kind is Kind.CHANGED:
            yield from (_signed("-", row.expected, "red") for row in block if row.expected)
            yield from (_signed("+", row.actual, "green") for row in block if row.actual)
        else:
            yield from (_signed("~" * (kind is Kind.PADDED), row.actual, "") for row in block)


def _signed(sign: str, line: Marked, colour: str) -> str:
    return _margin(sign, colour) + _painted(line, colour)


def _painted(line: Marked, colour: str) -> str:
    styles = (colour, f"reverse {colour}")
    return "".join(paint(piece, styles[index % 2]) for index, piece in enumerate(line))


def _two_columns(rows: list[Row], width: int) -> Iterator[str]:
    needs = [
        max(len("expected"), *(cells(_flat("".join(line))) for line in side))
        for side in ([row.expected for row in rows], [row.actual for row in rows])
    ]
    room = width - _GUTTER - len(" │ + ")
    left_width = min(needs[0], max(room // 2, room - needs[1]))
    bar = paint(" │ ", "dim")

    heading = pad(paint("expected", "dim"), left_width)
    yield f"{_margin()}{heading}{bar}  {paint('actual', 'dim')}"
    for row in rows:
        changed = row.kind is Kind.CHANGED
        sides = (("...",), ("...",)) if row.kind is Kind.GAP else (row.expected, row.actual)
        lefts = [_painted(part, "red" * changed) for part in _wrapped(sides[0], left_width)]
        rights = [_painted(p, "green" * changed) for p in _wrapped(sides[1], room - left_width)]
        minus, plus = "-" * (changed and bool(lefts)), "+" * (changed and bool(rights))
        for left, right in zip_longest(lefts, rights, fillvalue=""):
            sign = paint(plus, "green") or " "
            yield f"{_margin(minus, 'red')}{pad(left, left_width)}{bar}{sign} {right}".rstrip()
            minus = plus = ""


def _flat(text: str) -> str:
    """A tab would break the columns. One that matters has been escaped already."""
    return escape_controls(text).replace("\t", "    ")


def _wrapped(line: Marked, width: int) -> list[Marked]:
    """Breaks a line at `width` columns, keeping its marks."""
    line = tuple(map(_flat, line))
    if cells("".join(line)) <= width:
        return [line] if line else []
    parts, used = [[""]], 0
    for index, piece in enumerate(line):
        for character in piece:
            size = 1 if character.isascii() else cells(character)
            if used + size > width:
                parts.append([""])
                used = 0
            if len(parts[-1]) % 2 == index % 2:
                parts[-1].append("")
            parts[-1][-1] += character
            used += size
    return [tuple(part) for part in parts]
