"""This module lists schemas, extensions, foreign data, replication and other objects."""

from pgregress.psql.describe import sql
from pgregress.psql.describe.context import DescribeRequest
from pgregress.psql.describe.listing import (
    SCHEMA,
    Column,
    Listing,
    description,
    headed,
    owner,
    privileges,
)
from pgregress.psql.describe.listings.relations import BY_NAME, RELATIONS
from pgregress.psql.describe.patterns import Match, in_schema
from pgregress.psql.formats.table import Table

_SCHEMAS = Listing(
    "List of schemas",
    "pg_namespace n",
    [
        Column("Name", "n.nspname"),
        owner("n.nspowner"),
        *privileges("n.nspacl"),
        description("n.oid", "pg_namespace", "+"),
    ],
    [Match(("n.nspname",), dots=1)],
    not_system="n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'",
)


def schemas(request: DescribeRequest) -> None:
    table = _SCHEMAS.fetch(request)
    if request.patterns and request.server >= 15:
        # psql takes the pattern for a plain name here.
        publications = request.rows(
            f"""SELECT p.pubname FROM pg_publication p
            JOIN pg_publication_namespace pn ON pn.pnpubid = p.oid
            JOIN pg_namespace n ON n.oid = pn.pnnspid
            WHERE n.nspname = {request.literal(request.patterns[0])} ORDER BY 1"""
        )
        names = [b'"%b"' % name for (name,) in publications]
        table.footers = headed(b"Publications:", names) or None
    request.show(table)


_DEFAULT_VERSION = (
    "(SELECT a.default_version FROM pg_available_extensions() a WHERE a.name = e.extname)"
)

EXTENSIONS = Listing(
    "List of installed extensions",
    sql.with_schema("pg_extension e", "e.extnamespace"),
    [
        Column("Name", "e.extname"),
        Column("Version", "e.extversion"),
        Column("Default version", _DEFAULT_VERSION, since=18),
        SCHEMA,
        description("e.oid", "pg_extension"),
    ],
    [Match(("e.extname",))],
    order="1",
)


def extension_details(request: DescribeRequest) -> None:
    for name, oid in request.objects(EXTENSIONS.query(request, "e.extname, e.oid"), "extension"):
        members = f"""SELECT pg_describe_object(d.classid, d.objid, 0) FROM pg_depend d
            WHERE d.refclassid = 'pg_catalog.pg_extension'::regclass
                AND d.refobjid = {sql.oid(oid)} AND d.deptype = 'e' ORDER BY 1"""
        title = b'Objects in extension "%b"' % name
        request.show(request.table(members, title, ["Object description"]))


_FIRING = {"O": "enabled", "R": "replica", "A": "always", "D": "disabled"}

EVENT_TRIGGERS = Listing(
    "List of event triggers",
    "pg_event_trigger e",
    [
        Column("Name", "e.evtname"),
        Column("Event", "e.evtevent"),
        owner("e.evtowner"),
        Column("Enabled", sql.label("e.evtenabled", _FIRING)),
        Column("Function", "e.evtfoid::regproc"),
        Column("Tags", "COALESCE(array_to_string(e.evttags, ', '), '')"),
        description("e.oid", "pg_event_trigger", "+"),
    ],
    [Match(("e.evtname",))],
)

LARGE_OBJECTS = Listing(
    "Large objects",
    "pg_largeobject_metadata l",
    [
        Column("ID", "l.oid"),
        owner("l.lomowner"),
        *privileges("l.lomacl"),
        description("l.oid", "pg_largeobject"),
    ],
)

# Each is a join to an object's parent, if it has one, its schema, and its test for visibility.
_TABLE = ("JOIN pg_class c ON c.oid = {}", "c.relnamespace", "pg_table_is_visible(c.oid)")
_DOMAIN = ("JOIN pg_type t ON t.oid = {}", "t.typnamespace", "pg_type_is_visible(t.oid)")
_CLASS = ("", "o.opcnamespace", "pg_opclass_is_visible(o.oid)")
_FAMILY = ("", "o.opfnamespace", "pg_opfamily_is_visible(o.oid)")
# Each is a kind of object, its catalog `o`, its name, one of the above, and its parent's OID.
_COMMENTED = (
    ("table constraint", "pg_constraint", "conname", _TABLE, "o.conrelid"),
    ("domain constraint", "pg_constraint", "conname", _DOMAIN, "o.contypid"),
    ("operator class", "pg_opclass", "opcname", _CLASS, ""),
    ("operator family", "pg_opfamily", "opfname", _FAMILY, ""),
    ("rule", "pg_rewrite", "rulename", _TABLE, "o.ev_class AND o.rulename <> '_RETURN'"),
    ("trigger", "pg_trigger", "tgname", _TABLE, "o.tgrelid"),
)
_COMMENTS = " UNION ".join(
    f"""SELECT {schema} AS namespace, o.{name}::text AS name, '{kind}'::text AS kind,
        {visible} AS visible, d.description
    FROM {catalog} o {join.format(parent)} JOIN pg_description d ON d.objoid = o.oid
        AND d.objsubid = 0 AND d.classoid = 'pg_catalog.{catalog}'::regclass"""
    for kind, catalog, name, (join, schema, visible), parent in _COMMENTED
)

COMMENTS = Listing(
    "Object descriptions",
    sql.with_schema(f"({_COMMENTS}) x", "x.namespace"),
    [
        SCHEMA,
        Column("Name", "x.name"),
        Column("Object", "x.kind"),
        Column("Description", "x.description"),
    ],
    [in_schema("x.name", visible="x.visible")],
    order="1, 2, 3, 4",
    not_system=sql.USER_SCHEMA,
)


def _fdw_options(options: str) -> Column:
    return Column("FDW options", sql.fdw_options(options), "+")


FOREIGN_WRAPPERS = Listing(
    "List of foreign-data wrappers",
    "pg_foreign_data_wrapper w",
    [
        Column("Name", "w.fdwname"),
        owner("w.fdwowner"),
        Column("Handler", "w.fdwhandler::regproc"),
        Column("Validator", "w.fdwvalidator::regproc"),
        *privileges("w.fdwacl"),
        _fdw_options("w.fdwoptions"),
        description("w.oid", "pg_foreign_data_wrapper", "+"),
    ],
    [Match(("w.fdwname",))],
)

FOREIGN_SERVERS = Listing(
    "List of foreign servers",
    "pg_foreign_server s JOIN pg_foreign_data_wrapper w ON w.oid = s.srvfdw",
    [
        Column("Name", "s.srvname"),
        owner("s.srvowner"),
        Column("Foreign-data wrapper", "w.fdwname"),
        *privileges("s.srvacl"),
        Column("Type", "s.srvtype", "+"),
        Column("Version", "s.srvversion", "+"),
        _fdw_options("s.srvoptions"),
        description("s.oid", "pg_foreign_server", "+"),
    ],
    [Match(("s.srvname",))],
)

USER_MAPPINGS = Listing(
    "List of user mappings",
    "pg_user_mappings u",
    [Column("Server", "u.srvname"), Column("User name", "u.usename"), _fdw_options("u.umoptions")],
    [Match(("u.srvname", "u.usename"))],
)

FOREIGN_TABLES = Listing(
    "List of foreign tables",
    f"""{RELATIONS} JOIN pg_foreign_table f ON f.ftrelid = c.oid
    JOIN pg_foreign_server s ON s.oid = f.ftserver""",
    [
        SCHEMA,
        Column("Table", "c.relname"),
        Column("Server", "s.srvname"),
        _fdw_options("f.ftoptions"),
        description("c.oid", "pg_class", "+"),
    ],
    BY_NAME,
)


_GENERATED = sql.label("p.pubgencols", {"n": "none", "s": "stored"})

PUBLICATIONS = Listing(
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


def publication_details(request: DescribeRequest) -> None:
    columns = PUBLICATIONS.shown_columns(request)
    headers = [column.header.encode() for column in columns[1:]]
    query = PUBLICATIONS.query(request, ", ".join([*(c.sql for c in columns), "p.oid"]))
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
