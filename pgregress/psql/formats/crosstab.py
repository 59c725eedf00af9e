"""This module pivots a query's result as \\crosstabview does."""

from collections.abc import Sequence

from pgregress.psql.errors import CommandError
from pgregress.psql.formats.settings import PrintSettings
from pgregress.psql.formats.table import Table
from pgregress.psql.formats.values import leading_integer
from pgregress.script.arguments import unquoted_identifier

MAX_COLUMNS = 1600

Value = bytes | None


def pivot(table: Table, arguments: Sequence[bytes], settings: PrintSettings) -> Table:
    """Return the pivoted table. The command's `arguments`, at most four, still have quotes."""
    vertical, horizontal, data, sort = _roles(table.headers, arguments)
    columns = _column_order(table, horizontal, sort)
    grid: dict[Value, dict[Value, Value]] = {}
    for row in table.rows:
        cells = grid.setdefault(row[vertical], {})
        if row[horizontal] in cells:
            null = b"(null)" if settings.null is None else settings.null
            place = tuple(null if key is None else key for key in (row[vertical], row[horizontal]))
            raise _error(
                b'query result contains multiple data values for row "%b", column "%b"' % place
            )
        cells[row[horizontal]] = row[data]
    names = [settings.null or b"" if name is None else name for name in columns]
    return Table(
        headers=[table.headers[vertical], *names],
        rows=[[key, *(cells.get(name, b"") for name in columns)] for key, cells in grid.items()],
        numeric=[table.numeric[vertical], *[table.numeric[data]] * len(columns)],
        localised=False,
    )


def _roles(
    headers: Sequence[bytes], arguments: Sequence[bytes]
) -> tuple[int, int, int, int | None]:
    """Return the column indexes of the vertical header, horizontal header, data and sort key."""
    if len(headers) < 3:
        raise _error(b"query must return at least three columns")
    given = (_column(headers, argument) for argument in arguments)
    vertical, horizontal = next(given, 0), next(given, 1)
    if vertical == horizontal:
        raise _error(b"vertical and horizontal headers must be different columns")
    if len(arguments) < 3 and len(headers) > 3:
        raise _error(b"data column must be specified when query returns more than three columns")
    data = next(given, min({0, 1, 2} - {vertical, horizontal}))
    return vertical, horizontal, data, next(given, None)


def _column(headers: Sequence[bytes], argument: bytes) -> int:
    if argument.isdigit():
        number = leading_integer(argument)
        if not 1 <= number <= len(headers):
            raise _error(b"column number %d is out of range 1..%d" % (number, len(headers)))
        return number - 1
    name = unquoted_identifier(argument, fold=True)
    if name not in headers:
        raise _error(b'column name not found: "%b"' % name)
    if headers.count(name) > 1:
        raise _error(b'ambiguous column name: "%b"' % name)
    return headers.index(name)


def _column_order(table: Table, horizontal: int, sort: int | None) -> list[Value]:
    """Return the horizontal headers, sorted by the first sort key of each, then by appearance."""
    keys: dict[Value, Value] = {}
    for row in table.rows:
        keys.setdefault(row[horizontal], None if sort is None else row[sort])
    if len(keys) > MAX_COLUMNS:
        raise _error(b"maximum number of columns (%d) exceeded" % MAX_COLUMNS)
    return sorted(keys, key=lambda name: _rank(keys[name]))


def _rank(key: Value) -> int:
    return leading_integer(key) if key and key.removeprefix(b"-").isdigit() else 0


def _error(message: bytes) -> CommandError:
    return CommandError(b"\\crosstabview: " + message)
