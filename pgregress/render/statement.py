"""This module draws one statement for a terminal: its SQL, and how its output differs."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby, zip_longest

from pgregress.model.report import Difference, Edit, FileReport, Printed
from pgregress.model.verdicts import Verdict
from pgregress.render import words
from pgregress.render.escape import one_line
from pgregress.render.hunks import diff_rows
from pgregress.render.marks import Marked, Row, RowKind, without_middle
from pgregress.render.style import cells, clip, fold, pad, paint, plural, rule
from pgregress.render.table_diff import change_in_words
from pgregress.script.tokens import TokenType, tokens

_TOKEN_KINDS = {TokenType.STRING: "string", TokenType.NUMBER: "number"}
_SQL_STYLES = {
    "": "",
    "keyword": "bold blue",
    "type": "cyan",
    "string": "yellow",
    "number": "magenta",
    "comment": "dim",
}
_EDITS = {
    Edit.ADDED: "the expected file does not have this statement yet",
    Edit.REMOVED: "the expected file has a statement here that the SQL no longer has",
    Edit.EDITED: "the SQL was edited after the expected file was written",
}
_GUTTER = 7
_BETWEEN = " │ + "  # This stands between expected and actual.
_LONGEST_PIECE = 400  # Under a limit, each piece of a line is cut to this length.


def statement_view(
    file: FileReport,
    difference: Difference,
    width: int,
    beside: bool = False,
    limit: int | None = None,
    slices: Sequence[str] = (),
    highlight: bool = True,
) -> str:
    """Return one difference under a rule that names it."""
    title = rule(statement_title(file, difference, slices), width)
    body = statement_body(difference, width, beside, limit, highlight)
    return f"{title}\n{body}" if body else title


def statement_title(file: FileReport, difference: Difference, slices: Sequence[str]) -> str:
    """Return a difference's place and verdict, and the slices that it fails."""
    parts = [
        paint(words.place(file, difference), "bold cyan"),
        paint(one_line(difference.case), "bold"),
        paint(difference.verdict, f"bold {words.verdict_style(difference.verdict)}"),
        paint(f"slice {words.some(slices)}" if slices else "", "bold"),
        paint(words.EXCUSES[difference.excuse] if difference.excuse else "", "dim"),
        paint(f"SQLSTATE {difference.sqlstate}" if difference.sqlstate else "", "dim"),
    ]
    return "  ".join(filter(None, parts))


def statement_body(
    difference: Difference,
    width: int,
    beside: bool = False,
    limit: int | None = None,
    highlight: bool = True,
) -> str:
    """Return a difference's SQL, diff and remarks.

    `beside` asks for two columns, and `limit` bounds the lines of the diff and of the SQL.
    """
    span = difference.sql_line or difference.line, difference.end_line
    parts = [numbered_sql(difference.sql, span, limit, highlight)]
    beside &= bool(difference.expected or not difference.case)  # A failed case has only one side.
    said = textwrap.wrap(change_in_words(difference), width - _GUTTER, break_on_hyphens=False)
    parts += (_margin("" if at else "=") + paint(line, "bold") for at, line in enumerate(said))
    if difference.verdict is not Verdict.NOT_RUN or difference.edit:
        room = (width - _GUTTER - len(_BETWEEN)) // 2 if beside else width - _GUTTER
        parts.append(_diff(diff_rows(difference, room), width, beside, limit))
    parts += (_margin("=") + paint(note, "dim") for note in remarks(difference))
    return "\n".join(filter(None, parts))


def matching_view(
    file: FileReport, span: tuple[int, int], sql: str, output: str, width: int
) -> str:
    """Return a statement that has no difference, with its output."""
    place = f"{file.name}:{span[0]}"
    state, style = ("match", "bold green") if file.was_judged else (file.status, "bold yellow")
    title = rule(f"{paint(place, 'bold cyan')}  {paint(state, style)}", width)
    return "\n".join([title, *printed_lines(Printed(*span, sql, output))])


def printed_lines(
    printed: Printed, limit: int | None = None, highlight: bool = True
) -> Iterator[str]:
    """Yield a statement that has nothing to be compared with: its SQL, and then its output."""
    if printed.sql:
        yield numbered_sql(printed.sql, (printed.line, printed.end_line), limit, highlight)
    lines = printed.output.rstrip("\n").split("\n") if printed.output.strip() else []
    for line in lines[:limit]:
        is_error = bool(printed.error) and line.startswith(printed.error)
        text = paint(clip(line, _LONGEST_PIECE) if limit else line, "bold red" if is_error else "")
        yield _margin("!" if is_error else "", "bold red") + text
    yield from _more(len(lines) - len(lines[:limit]), "of output")


def numbered_sql(
    sql: str, span: tuple[int, int], limit: int | None = None, highlight: bool = True
) -> str:
    lines = sql.rstrip("\n").split("\n") if sql else []
    shown = [clip(line, _LONGEST_PIECE) for line in lines[: limit // 2]] if limit else lines
    text = "\n".join(shown)
    painted = (highlighted_sql(text) if highlight else paint(text)).split("\n") if shown else []
    # psql echoes no blank lines. If the statement had any, only its first line's number is known.
    numbers = range(span[0], span[1] + 1 if span[1] - span[0] + 1 == len(lines) else span[0] + 1)
    numbered = [
        paint(f"{numbers[at] if at < len(numbers) else '':>4} │ ", "dim") + line
        for at, line in enumerate(painted)
    ]
    return "\n".join(numbered + _more(len(lines) - len(shown), "of SQL"))


def highlighted_sql(sql: str) -> str:
    """Return painted SQL. Each line is painted by itself, so it can be split at line ends."""
    return "".join(
        "\n".join(paint(part, _SQL_STYLES[kind]) for part in text.split("\n"))
        for kind, text in _sql_tokens(sql)
    )


def remarks(difference: Difference) -> Iterator[str]:
    """Yield notes on what the diff does not show."""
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
    if cause := difference.cause:
        reason = f" ({cause.reason})" if cause.reason else ""
        yield f"probably follows from {cause.file}:{cause.line}{reason}"


def _margin(sign: str = "", style: str = "dim") -> str:
    return " " * (_GUTTER - 2) + (paint(sign, style) or " ") + " "


def _more(count: int, what: str) -> list[str]:
    return [_margin() + paint(f"... {plural(count, 'more line')} {what}", "dim")] if count else []


def _diff(rows: list[Row], width: int, beside: bool, limit: int | None) -> str:
    shown = [_shortened(row) for row in rows[:limit]] if limit else rows
    lines = _two_columns(shown, width) if beside and shown else _unified(shown)
    return "\n".join([*lines, *_more(len(rows) - len(shown), "of diff")])


def _shortened(row: Row) -> Row:
    sides = (
        tuple(without_middle(piece, _LONGEST_PIECE) for piece in side)
        for side in (row.expected, row.actual)
    )
    return Row(row.kind, *sides)


def _unified(rows: list[Row]) -> Iterator[str]:
    for (kind, _), run in groupby(rows, key=lambda row: (row.kind, row.is_row_count)):
        block = list(run)
        if kind is RowKind.GAP:
            yield from (_margin() + paint(" ".join(("...", *row.expected)), "dim") for row in block)
        elif kind is RowKind.CHANGED:
            yield from (_signed("-", row.expected, "red") for row in block if row.expected)
            yield from (_signed("+", row.actual, "green") for row in block if row.actual)
        else:
            sign = "~" if kind is RowKind.PADDED else ""
            yield from (_signed(sign, row.actual, "") for row in block)


def _signed(sign: str, line: Marked, colour: str) -> str:
    return _margin(sign, colour) + _painted(line, colour)


def _painted(line: Marked, colour: str) -> str:
    styles = (colour, f"reverse {colour}")
    return "".join(paint(piece, styles[index % 2]) for index, piece in enumerate(line))


def _two_columns(rows: list[Row], width: int) -> Iterator[str]:
    pairs = [_painted_pair(row) for row in rows]
    needs = [max(len("expected"), *map(cells, side)) for side in zip(*pairs, strict=True)]
    room = width - _GUTTER - len(_BETWEEN)
    left_width = min(needs[0], max(room // 2, room - needs[1]))
    bar = paint(" │ ", "dim")
    yield f"{_margin()}{pad(paint('expected', 'dim'), left_width)}{bar}  {paint('actual', 'dim')}"
    for row, (expected, actual) in zip(rows, pairs, strict=True):
        minus = "-" if row.kind is RowKind.CHANGED and row.expected else ""
        plus = "+" if row.kind is RowKind.CHANGED and row.actual else ""
        lefts, rights = fold(expected, left_width), fold(actual, room - left_width)
        for left, right in zip_longest(lefts, rights, fillvalue=""):
            sign = paint(plus, "green") or " "
            yield f"{_margin(minus, 'red')}{pad(left, left_width)}{bar}{sign} {right}".rstrip()
            minus = plus = ""


def _painted_pair(row: Row) -> list[str]:
    if row.kind is RowKind.GAP:
        return [paint(" ".join(("...", *row.expected)), "dim"), paint("...", "dim")]
    red, green = ("red", "green") if row.kind is RowKind.CHANGED else ("", "")
    sides = _painted(row.expected, red), _painted(row.actual, green)
    # A tab would break the columns. Any tab that matters has been escaped already.
    return [side.replace("\t", "    ") for side in sides]


def _sql_tokens(sql: str) -> Iterator[tuple[str, str]]:
    """Yield pairs of a kind and a text. The texts add up to `sql`; plain text has the kind ""."""
    data, done = sql.encode(errors="surrogatepass"), 0
    for token in tokens(data):
        yield from _between_tokens(data[done : token.start])
        text, done = token.text.decode(errors="surrogatepass"), token.end
        yield _kind_of_word(text) if token.word else _TOKEN_KINDS.get(token.kind, ""), text
    yield from _between_tokens(data[done:])


def word_kinds(texts: Iterable[str]) -> dict[str, str]:
    """Return the keywords and the names of types among the words of these SQL texts."""
    found = {word for text in set(texts) for word in re.findall(r"\b[a-z_]\w*", text.lower())}
    return {word: kind for word in sorted(found) if (kind := _kind_of_word(word))}


def _between_tokens(data: bytes) -> Iterator[tuple[str, str]]:
    if data:
        yield "comment" if data.strip() else "", data.decode(errors="surrogatepass")


@lru_cache(maxsize=50_000)
def _kind_of_word(word: str) -> str:
    """Ask pygments what a word is. It is too slow to be given the whole of a run's SQL."""
    # It is also slow to import, and output with no colour does without it.
    from pygments.lexers.sql import PostgresLexer
    from pygments.token import Keyword, Name

    _, token, _ = next(PostgresLexer().get_tokens_unprocessed(word))  # type: ignore[no-untyped-call]
    return "keyword" if token in Keyword else "type" if token in Name.Builtin else ""
