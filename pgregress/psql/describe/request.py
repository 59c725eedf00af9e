"""One describe command as it was typed, and the ways in which it can answer."""

from collections.abc import Sequence

from pgregress.psql.describe.catalog import Catalog
from pgregress.psql.describe.host import DescribeError, Host
from pgregress.psql.table import Table


class Request:
    def __init__(self, host: Host, flags: str, patterns: Sequence[bytes]) -> None:
        self.host = host
        self.catalog = Catalog(host)
        self.behaviour = host.behaviour
        self.psql = host.behaviour.version.major  # for `since` and `before`
        self.flags = flags  # the letters and signs after the command's name
        self.patterns = patterns
        self.verbose = "+" in flags

    def show(self, table: Table, **settings: str) -> None:
        if self.behaviour.has_expanded_suffix and "x" in self.flags:
            settings.setdefault("expanded", "on")
        if not self.behaviour.listings_show_null_string:
            settings["null"] = ""
        self.host.print_table(table, settings)

    def none_found(self, singular: str, plural: str) -> bytes:
        if self.patterns:
            return b'Did not find any %b named "%b".' % (singular.encode(), self.patterns[0])
        return b"Did not find any %b." % plural.encode()

    def objects(self, sql: str, singular: str) -> list[Sequence[bytes]]:
        """The rows for the objects to describe one by one. The command fails if there are none."""
        rows = self.catalog.rows(sql)
        if not rows:
            quiet = self.host.is_on("QUIET")
            raise DescribeError(b"" if quiet else self.none_found(singular, f"{singular}s"))
        return rows
