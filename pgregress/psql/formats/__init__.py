"""Print a table as psql prints it to a file. Pure functions on bytes."""

from importlib import import_module

from pgregress.psql.formats import aligned
from pgregress.psql.formats.settings import PrintSettings
from pgregress.psql.formats.sheet import Sheet
from pgregress.psql.table import WHOLE, Chunk, Table

# Each format's module, loaded on use, and its functions for a grid and for expanded records.
_PRINTERS = {
    "unaligned": ("delimited", "unaligned_grid", "unaligned_records"),
    "csv": ("delimited", "csv_grid", "csv_records"),
    "html": ("html", "grid", "records"),
    "asciidoc": ("asciidoc", "grid", "records"),
    "latex": ("latex", "grid", "records"),
    "latex-longtable": ("latex", "longtable", "records"),
    "troff-ms": ("troff", "grid", "records"),
}


def render(table: Table, settings: PrintSettings, chunk: Chunk = WHOLE) -> bytes:
    sheet = Sheet(table, settings, chunk)
    if settings.format in ("aligned", "wrapped"):
        return aligned.render(sheet, settings)
    module, grid, records = _PRINTERS[settings.format]
    name = records if settings.expanded == "on" else grid
    return b"".join(getattr(import_module(f"{__name__}.{module}"), name)(sheet, settings))
