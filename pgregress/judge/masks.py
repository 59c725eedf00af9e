"""A mask hides output that varies from run to run, on both sides, before they are compared.

Masks apply in three steps: lines are dropped and columns blanked, then text is replaced, then
numbers are rounded. Where a step cannot read a table for certain, it leaves the table as it is.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from decimal import ROUND_HALF_UP, Context, Decimal
from itertools import filterfalse

from pgregress.judge.substitution import RECORD_RULE, Substitution, is_expanded, paragraphs
from pgregress.model.masks import MASKED, PRESETS, Mask, MaskKind
from pgregress.model.transcript import Row
from pgregress.script.output import Grid, Message, Text, parse_output, rough_width
from pgregress.script.result_table import ResultTable, row_count_line

_MASKED = MASKED.encode()
# This leaves out versions, addresses, German dates and the seconds of a time.
_FRACTION = re.compile(
    rb"(?<![\w\x80-\xff])(?<!\d[.:])(?:0|[1-9]\d*+)\.\d++(?>e[-+]\d{2,3}|)(?!\.?\d|e[-+]?\d)"
)
_EXACT_DIGITS = 14  # The errors of floating-point arithmetic lie in the digits after these.


class Masker:
    def __init__(self, masks: Sequence[Mask], for_reading: bool = False) -> None:
        """`for_reading` keeps the zeros of a short number such as 1.50, for storing or display."""
        masks = [*masks, *_of_presets(_texts(masks, MaskKind.PRESET))]
        self._drops = list(map(re.compile, _texts(masks, MaskKind.DROP)))
        names = (re.escape(name).replace(r"\*", ".*") for name in _texts(masks, MaskKind.COLUMN))
        self._columns = list(map(re.compile, names))
        texts = (text.encode("utf-8", "surrogateescape") for text in _texts(masks, MaskKind.NULL))
        self._nulls = {b"", *(text.strip(b" ") for text in texts)}
        patterns = [mask for mask in masks if mask.kind is MaskKind.MATCH]
        self._steps = [Substitution(patterns, [_MASKED] if self._columns else [])]
        digits = int(["0", *_texts(masks, MaskKind.FLOAT_DIGITS)][-1])
        self._steps += [_Rounding(digits, for_reading)] if digits else []
        self._is_empty = not (patterns or self._columns or self._drops or digits)

    def __bool__(self) -> bool:
        return not self._is_empty

    def apply(self, output: bytes, without_padding: bool = False) -> bytes:
        """Mask a statement's output. Doing so twice changes nothing more, so it can be stored.

        `without_padding` gives the form in which pgregress 0.1 stored masked tables of psql's other
        aligned formats: each run of spaces or dashes is one.
        """
        if self._columns or self._drops:
            output = _edited(output, self._select_values, self._select_lines)
        for step in self._steps:
            output = step.apply(output, without_padding and step is self._steps[0])
        # A line may match `drop` only once it is masked, which is how it would be stored.
        return _edited(output, self._select_values, self._select_lines) if self._drops else output

    def replace(self, data: bytes) -> bytes:
        """Mask one value or one line. `column` and `drop` have no effect on it."""
        for step in self._steps:
            data = step.replace(data)
        return data

    def rows(self, names: Sequence[bytes], rows: Sequence[Row]) -> list[Row]:
        """Mask a result whose values are known, with None for NULL."""
        hidden = list(map(self._is_masked_column, names)) or [False] * len(rows[0] if rows else ())
        return [
            tuple(
                value if value is None else _MASKED if is_hidden else self.replace(value)
                for value, is_hidden in zip(row, hidden, strict=True)
            )
            for row in self._kept(rows)
        ]

    def _is_masked_column(self, name: bytes) -> bool:
        return any(each.fullmatch(name.decode("utf-8", "replace")) for each in self._columns)

    def _is_dropped(self, line: bytes) -> bool:
        """Return whether `drop` matches. An empty match names nothing, so it does not count."""
        text = line.decode("utf-8", "surrogateescape")
        return any(match[0] for each in self._drops for match in each.finditer(text))

    def _kept(self, rows: Sequence[Row]) -> Iterator[Row]:
        """Yield the rows less the dropped lines. A row goes with the last line of any value."""
        for row in rows:
            values = [(value or b"").split(b"\n") if self._drops else [b""] for value in row]
            kept = [[line for line in lines if not self._is_dropped(line)] for lines in values]
            joined = b" " + b" | ".join(b"\n".join(lines) for lines in values)
            if kept != values and all(kept):
                yield [old and b"\n".join(new) for old, new in zip(row, kept, strict=True)]
            elif kept == values and (b"\n" in joined or not self._is_dropped(joined)):
                yield row

    def _select_values(self, table: ResultTable) -> None:
        table.rows = [[value or b"" for value in row] for row in self._kept(table.rows)]
        for index, column in enumerate(table.columns):
            if self._is_masked_column(column.name):
                column.is_numeric, column.spare = False, 0
                for row in table.rows:
                    value = row[index].strip(b" ")
                    row[index] = value if value in self._nulls else _MASKED

    def _select_lines(self, part: Message | Text) -> list[bytes]:
        """Drop lines of text, and mask the columns of `\\x`. An error is never dropped whole."""
        is_error = isinstance(part, Message) and part.is_error
        lines = part.lines[:1] if is_error else []
        for paragraph in paragraphs(part.lines[len(lines) :]):
            fields = self._select_fields(paragraph) if is_expanded(paragraph) else paragraph
            # A value can read like a row count. It is one only at the end of a header and its rows.
            if len(paragraph) > 1 and paragraph[-1] == row_count_line(len(paragraph) - 2):
                rows = list(filterfalse(self._is_dropped, paragraph[1:-1]))
                lines += [paragraph[0], *rows, row_count_line(len(rows))]
            else:
                lines += filterfalse(self._is_dropped, fields)
        return lines

    def _select_fields(self, lines: list[bytes]) -> Iterator[bytes]:
        is_hidden = in_records = False
        for line in lines:
            name, bar, value = line.partition(b"|")
            in_records |= bool(RECORD_RULE.match(line))
            if name.strip() or not bar:
                is_hidden = in_records and bool(bar) and self._is_masked_column(name.rstrip(b" "))
                is_shown = not is_hidden or value.strip(b" ") in self._nulls
                yield line if is_shown else name + b"| " + _MASKED
            elif not is_hidden:  # The line goes on with the value above it.
                yield line


class _Rounding(Substitution):
    """This rounds numbers. A table comes out as psql would print the rounded numbers."""

    def __init__(self, digits: int, keeps_zeros: bool) -> None:
        super().__init__(())
        self._digits, self._keeps_zeros = digits, keeps_zeros

    def apply(self, output: bytes, without_padding: bool = False) -> bytes:
        if not self.concerns(output):
            return output
        return _edited(output, self._round_values, self.of_text)

    def replace(self, data: bytes) -> bytes:
        return _FRACTION.sub(self._rounded, data)

    def concerns(self, data: bytes) -> bool:
        return self.replace(data) != data if self._keeps_zeros else bool(_FRACTION.search(data))

    def _round_values(self, table: ResultTable) -> None:
        table.rows = [list(map(self.replace, row)) for row in table.rows]

    def _rounded(self, match: re.Match[bytes]) -> bytes:
        number = exact = Decimal(match[0].decode())
        # Without the first rounding, 0.125 and 0.12499999999999999 would part at two digits.
        for digits in (max(self._digits, _EXACT_DIGITS), self._digits):
            number = Context(digits, ROUND_HALF_UP).normalize(number)
        if self._keeps_zeros and number == exact:
            return match[0]
        if b"e" in match[0] and not -4 <= number.adjusted() < 15:  # This is how a float8 prints.
            mantissa, _, exponent = f"{number:e}".partition("e")
            return f"{mantissa}e{int(exponent):+03}".encode()
        return f"{number:f}".encode()


def _texts(masks: Sequence[Mask], kind: MaskKind) -> list[str]:
    return [mask.pattern for mask in masks if mask.kind is kind]


def _of_presets(names: list[str]) -> Iterator[Mask]:
    return (mask for name, masks in PRESETS.items() if name in names for mask in masks)


def _edited(
    output: bytes,
    edit_table: Callable[[ResultTable], None],
    edit_text: Callable[[Message | Text], list[bytes]],
) -> bytes:
    """Return the output with each part edited. A title stays centred over its table."""
    lines: list[bytes] = []
    after_text = False
    for part in parse_output(output):
        if not isinstance(part, Grid):
            lines += (edited := edit_text(part))
        elif (table := ResultTable.of(part)).lines() == part.lines:
            edit_table(table)
            edited = table.lines()
            if after_text and lines[-1] == _centred(lines[-1], part.rule):
                lines[-1] = _centred(lines[-1], edited[1])
            lines += edited
        else:
            lines += part.lines
        after_text = isinstance(part, Text) and bool(edited and edited[-1])
    return b"\n".join(lines) + (b"\n" if lines and output.endswith(b"\n") else b"")


def _centred(title: bytes, rule: bytes) -> bytes:
    title = title.lstrip(b" ")
    return b" " * ((len(rule) - rough_width(title)) // 2) + title
