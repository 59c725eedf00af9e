"""This module defines Listing, which prints the result of one catalog query as a table."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

from msgspec import Struct

from pgregress.psql.describe.context import DescribeRequest
from pgregress.psql.describe.patterns import Match, condition
from pgregress.psql.describe.sql import NEWLINE
from pgregress.psql.formats.table import Table


class Column(NamedTuple):
    header: str
    sql: str
    flag: str = ""  # "+" to be shown only with that suffix, "-" only without it
    since: int = 0  # the first psql that shows it
    before: int = 0  # the first psql that no longer does
    server: int = 0  # the first server for which it is shown

    def is_shown(self, request: DescribeRequest) -> bool:
        return (
            self.flag != ("-" if request.verbose else "+")
            and self.since <= request.psql
            and not 0 < self.before <= request.psql
            and self.server <= request.server
        )


class Listing(Struct, frozen=True):
    title: str
    source: str  # the FROM clause
    columns: Sequence[Column]
    matches: Sequence[Match] = ()  # one for each pattern that the command takes
    order: str = "1, 2"
    where: str = "true"
    not_system: str = "true"  # applies when there is neither a pattern nor the S suffix
    counted: bool = True  # ends with the number of rows

    def query(self, request: DescribeRequest, select: str) -> str:
        """Return a query that selects `select` for each object that the command asks for."""
        conditions = [self.where]
        if not request.patterns and "S" not in request.flags:
            conditions.append(self.not_system)
        for index, (match, pattern) in enumerate(zip_longest(self.matches, request.patterns)):
            if match and (pattern is not None or index == 0):
                conditions.append(condition(request, match, pattern))
        where = " AND ".join(f"({test})" for test in conditions if test != "true") or "true"
        return f"SELECT {select} FROM {self.source} WHERE {where} ORDER BY {self.order}"

    def shown_columns(self, request: DescribeRequest) -> list[Column]:
        return [column for column in self.columns if column.is_shown(request)]

    def fetch(self, request: DescribeRequest) -> Table:
        columns = self.shown_columns(request)
        query = self.query(request, ", ".join(column.sql for column in columns))
        return request.table(query, self.title.encode(), [c.header for c in columns], self.counted)

    def __call__(self, request: DescribeRequest) -> None:
        request.show(self.fetch(request))


SCHEMA = Column("Schema", "n.nspname")


def owner(role: str, flag: str = "") -> Column:
    return Column("Owner", f"pg_get_userbyid({role})", flag)


def description(oid: str, catalog: str, flag: str = "") -> Column:
    return Column("Description", f"obj_description({oid}, '{catalog}')", flag)


def privileges(acl: str, flag: str = "+") -> tuple[Column, Column]:
    lines = f"array_to_string({acl}, {NEWLINE})"
    or_none = f"CASE WHEN cardinality({acl}) = 0 THEN '(none)' ELSE {lines} END"
    return (
        Column("Access privileges", lines, flag, before=17),
        Column("Access privileges", or_none, flag, since=17),
    )


def headed(heading: bytes, items: Sequence[bytes], indent: bytes = b"    ") -> list[bytes]:
    """Return the heading with the items indented below it, or nothing if there are no items."""
    return [heading, *(indent + item for item in items)] if items else []
