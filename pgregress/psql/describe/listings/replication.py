"""Logical replication: the \\dR commands."""

from pgregress.psql.describe import sql
from pgregress.psql.describe.context import DescribeRequest
from pgregress.psql.describe.listing import Column, Listing, headed, owner
from pgregress.psql.describe.patterns import Match
from pgregress.psql.table import Table

_GENERATED = sql.label("p.pubgencols", {"n": "none", "s": "stored"})

_PUBLICATIONS = Listing(
    "List of publications",
    "pg_publication p",
    [
        Column("Name", "p.pubname"),
        owner("p.pubowner"),
        Column("All tables", "p.puballtables"),
        Column("Inserts", "p.pubinsert"),
        Column("Updates", "p.pubupdate"),
        Column("Deletes", "p.pubdelete"),
        Column("Truncates", "p.pubtruncate", server=11),
        Column("Generated columns", _GENERATED, since=18, server=18),
        Column("Via root", "p.pubviaroot", server=13),
    ],
    [Match(("p.pubname",))],
    order="1",
)


def publications(request: DescribeRequest) -> None:
    if not request.verbose:
        _PUBLICATIONS(request)
        return
    columns = _PUBLICATIONS.shown_columns(request)
    headers = [column.header.encode() for column in columns[1:]]
    query = _PUBLICATIONS.query(request, ", ".join([*(c.sql for c in columns), "p.oid"]))
    for name, *cells, oid in request.objects(query, "publication"):
        footers = _published(request, sql.oid(oid)) or None
        request.show(Table(headers, [cells], [False] * len(cells), b"Publication " + name, footers))


def _published(request: DescribeRequest, publication: str) -> list[bytes]:
    tables = request.rows(
        f"""SELECT n.nspname, c.relname, {sql.PUBLISHED_PART} FROM pg_publication_rel pr
        JOIN pg_class c ON c.oid = pr.prrelid JOIN pg_namespace n ON n.oid = c.relnamespace
        WHERE pr.prpubid = {publication} ORDER BY 1, 2"""
    )
    footers = headed(b"Tables:", [b'"%b.%b"%b' % tuple(row) for row in tables])
    if request.server >= 15:
        schemas = request.rows(
            f"""SELECT {sql.schema_name("pn.pnnspid")} FROM pg_publication_namespace pn
            WHERE pn.pnpubid = {publication} ORDER BY 1"""
        )
        footers += headed(b"Tables from schemas:", [b'"%b"' % name for (name,) in schemas])
    return footers


_STREAMING = sql.label("s.substream", {"f": "off", "t": "on", "p": "parallel"})


def subscriptions(request: DescribeRequest) -> None:
    has_modes = request.behaviour.shows_subscription_modes and request.server >= 16
    Listing(
        "List of subscriptions",
        "pg_subscription s",
        [
            Column("Name", "s.subname"),
            owner("s.subowner"),
            Column("Enabled", "s.subenabled"),
            Column("Publication", "s.subpublications"),
            Column("Binary", "s.subbinary", "+", server=14),
            Column("Streaming", _STREAMING if has_modes else "s.substream", "+", server=14),
            Column("Two-phase commit", "s.subtwophasestate", "+", server=15),
            Column("Disable on error", "s.subdisableonerr", "+", server=15),
            Column("Origin", "s.suborigin", "+", since=16, server=16),
            Column("Password required", "s.subpasswordrequired", "+", since=16, server=16),
            Column("Run as owner?", "s.subrunasowner", "+", since=16, server=16),
            Column("Failover", "s.subfailover", "+", since=17, server=17),
            Column("Synchronous commit", "s.subsynccommit", "+"),
            Column("Conninfo", "s.subconninfo", "+"),
            Column("Skip LSN", "s.subskiplsn", "+", server=15),
        ],
        [Match(("s.subname",))],
        where="s.subdbid = (SELECT d.oid FROM pg_database d WHERE d.datname = current_database())",
    )(request)
