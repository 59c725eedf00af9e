"""Schemas, extensions, event triggers, large objects, and comments that are shown nowhere else."""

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
from pgregress.psql.describe.patterns import Match, in_schema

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
        table.footers = (
            headed(b"Publications:", [b'"%b"' % name for (name,) in publications]) or None
        )
    request.show(table)


_DEFAULT_VERSION = (
    "(SELECT a.default_version FROM pg_available_extensions() a WHERE a.name = e.extname)"
)

_EXTENSIONS = Listing(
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


def extensions(request: DescribeRequest) -> None:
    if not request.verbose:
        _EXTENSIONS(request)
        return
    for name, oid in request.objects(_EXTENSIONS.query(request, "e.extname, e.oid"), "extension"):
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

# Each kind: its catalog, its name, what it belongs to, and that object's schema and visibility.
_ON_TABLE = ("c.relnamespace", "pg_table_is_visible(c.oid)")
_COMMENTED = {
    "table constraint": (
        "pg_constraint",
        "conname",
        "JOIN pg_class c ON c.oid = o.conrelid",
        *_ON_TABLE,
    ),
    "domain constraint": (
        "pg_constraint",
        "conname",
        "JOIN pg_type t ON t.oid = o.contypid",
        "t.typnamespace",
        "pg_type_is_visible(t.oid)",
    ),
    "operator class": (
        "pg_opclass",
        "opcname",
        "",
        "o.opcnamespace",
        "pg_opclass_is_visible(o.oid)",
    ),
    "operator family": (
        "pg_opfamily",
        "opfname",
        "",
        "o.opfnamespace",
        "pg_opfamily_is_visible(o.oid)",
    ),
    "rule": (
        "pg_rewrite",
        "rulename",
        "JOIN pg_class c ON c.oid = o.ev_class AND o.rulename <> '_RETURN'",
        *_ON_TABLE,
    ),
    "trigger": ("pg_trigger", "tgname", "JOIN pg_class c ON c.oid = o.tgrelid", *_ON_TABLE),
}
_COMMENTS = " UNION ".join(
    f"""SELECT {schema} AS namespace, o.{name}::text AS name, '{kind}'::text AS kind,
        {visible} AS visible, d.description
    FROM {catalog} o {parent} JOIN pg_description d ON d.objoid = o.oid AND d.objsubid = 0
        AND d.classoid = 'pg_catalog.{catalog}'::regclass"""
    for kind, (catalog, name, parent, schema, visible) in _COMMENTED.items()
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
