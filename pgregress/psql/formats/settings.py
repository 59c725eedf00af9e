"""This module defines the settings that decide how a table is printed."""

from collections.abc import Mapping

from msgspec import Struct, field

from pgregress.psql.versions import Behaviour

ZERO_BYTE = b"\0"


class PrintSettings(Struct):
    """PrintSettings holds the \\pset options, by name, and all else that affects printing."""

    behaviour: Behaviour
    environment: Mapping[str, str] = {}  # as at start-up
    encoding: str = "UTF8"  # the client encoding, as the server names it

    border: int = 1
    columns: int = 0
    csv_fieldsep: bytes = b","
    expanded: str = "off"  # or "on", "auto"
    fieldsep: bytes = b"|"
    footer: bool = True
    format: str = "aligned"
    linestyle: str = "ascii"
    null: bytes | None = None  # None prints as nothing, but as (null) in \crosstabview errors
    numericlocale: bool = False
    pager: str = "on"  # or "off", "always"; only reported, because a file is never paged
    pager_min_lines: int = 0
    recordsep: bytes = b"\n"
    tableattr: bytes | None = None
    title: bytes | None = None
    tuples_only: bool = False
    unicode_border_linestyle: str = "single"
    unicode_column_linestyle: str = "single"
    unicode_header_linestyle: str = "single"
    xheader_width: str | int = "full"  # or "column", "page", a number of columns

    # Whether the border, column and header lines are drawn double. Copies share this list, as psql
    # restores the options after \g (...) but keeps drawing the lines as that \g set them.
    double_lines: list[bool] = field(default_factory=lambda: [False, False, False])

    __repr__ = object.__repr__  # The environment may hold secrets.

    def redraw_unicode_lines(self) -> None:
        self.double_lines[:] = (
            self.unicode_border_linestyle == "double",
            self.unicode_column_linestyle == "double",
            self.unicode_header_linestyle == "double",
        )
