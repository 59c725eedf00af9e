"""Foreign data: the \\de commands."""

from pgregress.psql.describe import sql
from pgregress.psql.describe.listing import SCHEMA, Column, Listing, description, owner, privileges
from pgregress.psql.describe.listings.relations import BY_NAME, RELATIONS
from pgregress.psql.describe.patterns import Match


def _options(options: str) -> Column:
    return Column("FDW options", sql.fdw_options(options), "+")


WRAPPERS = Listing(
    "List of foreign-data wrappers",
    "pg_foreign_data_wrapper w",
    [
        Column("Name", "w.fdwname"),
        owner("w.fdwowner"),
        Column("Handler", "w.fdwhandler::regproc"),
        Column("Validator", "w.fdwvalidator::regproc"),
        *privileges("w.fdwacl"),
        _options("w.fdwoptions"),
        description("w.oid", "pg_foreign_data_wrapper", "+"),
    ],
    [Match(("w.fdwname",))],
)

SERVERS = Listing(
    "List of foreign servers",
    "pg_foreign_server s JOIN pg_foreign_data_wrapper w ON w.oid = s.srvfdw",
    [
        Column("Name", "s.srvname"),
        owner("s.srvowner"),
        Column("Foreign-data wrapper", "w.fdwname"),
        *privileges("s.srvacl"),
        Column("Type", "s.srvtype", "+"),
        Column("Version", "s.srvversion", "+"),
        _options("s.srvoptions"),
        description("s.oid", "pg_foreign_server", "+"),
    ],
    [Match(("s.srvname",))],
)

USER_MAPPINGS = Listing(
    "List of user mappings",
    "pg_user_mappings u",
    [Column("Server", "u.srvname"), Column("User name", "u.usename"), _options("u.umoptions")],
    [Match(("u.srvname", "u.usename"))],
)

TABLES = Listing(
    "List of foreign tables",
    f"""{RELATIONS} JOIN pg_foreign_table f ON f.ftrelid = c.oid
    JOIN pg_foreign_server s ON s.oid = f.ftserver""",
    [
        SCHEMA,
        Column("Table", "c.relname"),
        Column("Server", "s.srvname"),
        _options("f.ftoptions"),
        description("c.oid", "pg_class", "+"),
    ],
    BY_NAME,
)
