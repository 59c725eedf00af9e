"""This package lays out a table as the bytes that psql would print to a file."""

from pgregress.psql.formats import aligned, delimited, markup
from pgregress.psql.formats.settings import PrintSettings
from pgregress.psql.formats.table import WHOLE, Chunk, Sheet, Table

# Each format has one printer for the usual grid, and one for the records of expanded mode.
_PRINTERS = {
    "unaligned": (delimited.unaligned_grid, delimited.unaligned_records),
    "csv": (delimited.csv_grid, delimited.csv_records),
    "html": (markup.html_grid, markup.html_records),
    "asciidoc": (markup.asciidoc_grid, markup.asciidoc_records),
    "latex": (markup.latex_grid, markup.latex_records),
    "latex-longtable": (markup.longtable_grid, markup.latex_records),
    "troff-ms": (markup.troff_grid, markup.troff_records),
}


def render(table: Table, settings: PrintSettings, chunk: Chunk = WHOLE) -> bytes:
    sheet = Sheet(table, settings, chunk)
    if settings.format in ("aligned", "wrapped"):
        return aligned.render(sheet, settings)
    grid, records = _PRINTERS[settings.format]
    printer = records if settings.expanded == "on" else grid
    return b"".join(printer(sheet, settings))
