"""What belongs to the whole server: databases, tablespaces and configuration parameters."""

from dataclasses import replace

from pgregress.psql.describe import sql
from pgregress.psql.describe.context import DescribeRequest
from pgregress.psql.describe.listing import Column, Listing, owner, privileges, shared_description
from pgregress.psql.describe.listings.types import locale_columns
from pgregress.psql.describe.patterns import Match

_SIZE = """CASE WHEN has_database_privilege(d.oid, 'CONNECT')
    THEN pg_size_pretty(pg_database_size(d.oid)) ELSE 'No Access' END"""

DATABASES = Listing(
    "List of databases",
    "pg_database d",
    [
        Column("Name", "d.datname"),
        owner("d.datdba"),
        Column("Encoding", "pg_encoding_to_char(d.encoding)"),
        *locale_columns("Locale Provider", "d.datlocprovider", "d.dat"),
        *privileges("d.datacl", flag=""),
        Column("Size", _SIZE, "+"),
        Column("Tablespace", sql.tablespace("d.dattablespace"), "+"),
        shared_description("d.oid", "pg_database"),
    ],
    [Match(("d.datname",))],
)

TABLESPACES = Listing(
    "List of tablespaces",
    "pg_tablespace t",
    [
        Column("Name", "t.spcname"),
        owner("t.spcowner"),
        Column("Location", "pg_tablespace_location(t.oid)"),
        *privileges("t.spcacl"),
        Column("Options", "t.spcoptions", "+"),
        Column("Size", "pg_size_pretty(pg_tablespace_size(t.oid))", "+"),
        shared_description("t.oid", "pg_tablespace"),
    ],
    [Match(("t.spcname",))],
)

_PARAMETERS = Listing(
    "List of configuration parameters",
    "pg_settings s",
    [
        Column("Parameter", "s.name"),
        Column("Value", "current_setting(s.name)"),
        Column("Type", "s.vartype", "+"),
        Column("Context", "s.context", "+"),
        *privileges("(SELECT a.paracl FROM pg_parameter_acl a WHERE a.parname = lower(s.name))"),
    ],
    [Match(("lower(s.name)",), dots=None)],
    order="1",
)


def parameters(request: DescribeRequest) -> None:
    listing = _PARAMETERS
    if not request.patterns:
        listing = replace(
            listing,
            title="List of non-default configuration parameters",
            where="s.source <> 'default' AND s.setting IS DISTINCT FROM s.boot_val",
        )
    if request.server < 15:
        columns = [*listing.columns[:4], Column("Access privileges", "NULL", "+")]
        listing = replace(listing, columns=columns)
    listing(request)
