"""This module lists data types, domains, casts, collations and encoding conversions."""

from pgregress.psql.describe import sql
from pgregress.psql.describe.context import DescribeRequest
from pgregress.psql.describe.listing import SCHEMA, Column, Listing, description, owner, privileges
from pgregress.psql.describe.listings.routines import leakproof
from pgregress.psql.describe.patterns import in_schema, of_type

_LOCALE_PROVIDERS = {"d": "default", "b": "builtin", "c": "libc", "i": "icu"}
_TYPES = sql.with_schema("pg_type t", "t.typnamespace")
_VISIBLE = "pg_type_is_visible(t.oid)"
_SIZE = (
    "CASE WHEN t.typrelid <> 0 THEN 'tuple' WHEN t.typlen < 0 THEN 'var' ELSE t.typlen::text END"
)
_LABELS = "SELECT e.enumlabel FROM pg_enum e WHERE e.enumtypid = t.oid ORDER BY e.enumsortorder"
_NO_TABLE_ROW = """(t.typrelid = 0
    OR EXISTS (SELECT 1 FROM pg_class c WHERE c.oid = t.typrelid AND c.relkind = 'c'))"""
_NO_ARRAY = "NOT EXISTS (SELECT 1 FROM pg_type e WHERE e.oid = t.typelem AND e.typarray = t.oid)"


def types(request: DescribeRequest) -> None:
    arrays = any(b"[]" in pattern for pattern in request.patterns)
    by_name = in_schema("t.typname", sql.type_name("t.oid"), visible=_VISIBLE)
    Listing(
        "List of data types",
        _TYPES,
        [
            SCHEMA,
            Column("Name", sql.type_name("t.oid")),
            Column("Internal name", "t.typname", "+"),
            Column("Size", _SIZE, "+"),
            Column("Elements", sql.joined(_LABELS, sql.NEWLINE), "+"),
            owner("t.typowner", "+"),
            *privileges("t.typacl"),
            description("t.oid", "pg_type"),
        ],
        [by_name._replace(type_aliases=True)],
        where=_NO_TABLE_ROW if arrays else f"{_NO_TABLE_ROW} AND {_NO_ARRAY}",
        not_system=sql.USER_SCHEMA,
    )(request)


_CHECKS = """SELECT pg_get_constraintdef(k.oid, true) FROM pg_constraint k
    WHERE k.contypid = t.oid AND k.contype = 'c'"""

DOMAINS = Listing(
    "List of domains",
    _TYPES,
    [
        SCHEMA,
        Column("Name", "t.typname"),
        Column("Type", "format_type(t.typbasetype, t.typtypmod)"),
        Column("Collation", sql.own_collation("t.typcollation", "t.typbasetype")),
        Column("Nullable", "CASE WHEN t.typnotnull THEN 'not null' END"),
        Column("Default", "t.typdefault"),
        Column("Check", sql.joined(_CHECKS, "' '"), before=17),
        Column("Check", sql.joined(f"{_CHECKS} ORDER BY k.conname", "' '"), since=17),
        *privileges("t.typacl"),
        description("t.oid", "pg_type", "+"),
    ],
    [in_schema("t.typname", visible=_VISIBLE)],
    where="t.typtype = 'd'",
    not_system=sql.USER_SCHEMA,
)

_CAST_METHOD = sql.label("c.castmethod", {"b": "(binary coercible)", "i": "(with inout)"})

CASTS = Listing(
    "List of casts",
    "pg_cast c LEFT JOIN pg_proc p ON p.oid = c.castfunc",
    [
        Column("Source type", sql.type_name("c.castsource")),
        Column("Target type", sql.type_name("c.casttarget")),
        Column("Function", f"COALESCE({_CAST_METHOD}, p.proname::text)"),
        Column(
            "Implicit?", sql.label("c.castcontext", {"e": "no", "a": "in assignment", "i": "yes"})
        ),
        leakproof("c.castfunc"),
        description("c.oid", "pg_cast", "+"),
    ],
    [of_type("t.oid IN (c.castsource, c.casttarget)")],
)


def locale_columns(provider_header: str, provider: str, prefix: str) -> list[Column]:
    """Return the locale columns of pg_collation or pg_database, whose names differ by `prefix`."""
    provider_name = sql.label(provider, _LOCALE_PROVIDERS)
    return [
        Column(provider_header, provider_name, since=16),
        Column("Collate", f"{prefix}collate"),
        Column("Ctype", f"{prefix}ctype"),
        Column("ICU Locale", f"{prefix}locale", before=17),
        Column("Locale", f"{prefix}locale", since=17),
        Column("ICU Rules", f"{prefix}icurules", since=16),
        Column(provider_header, provider_name, before=16),
    ]


COLLATIONS = Listing(
    "List of collations",
    sql.with_schema("pg_collation c", "c.collnamespace"),
    [
        SCHEMA,
        Column("Name", "c.collname"),
        *locale_columns("Provider", "c.collprovider", "c.coll"),
        Column("Deterministic?", sql.either("c.collisdeterministic")),
        description("c.oid", "pg_collation", "+"),
    ],
    [in_schema("c.collname", visible="pg_collation_is_visible(c.oid)")],
    where="c.collencoding IN (-1, pg_char_to_encoding(getdatabaseencoding()))",
    not_system=sql.USER_SCHEMA,
)

CONVERSIONS = Listing(
    "List of conversions",
    sql.with_schema("pg_conversion c", "c.connamespace"),
    [
        SCHEMA,
        Column("Name", "c.conname"),
        Column("Source", "pg_encoding_to_char(c.conforencoding)"),
        Column("Destination", "pg_encoding_to_char(c.contoencoding)"),
        Column("Default?", sql.either("c.condefault")),
        description("c.oid", "pg_conversion", "+"),
    ],
    [in_schema("c.conname", visible="pg_conversion_is_visible(c.oid)")],
    not_system=sql.USER_SCHEMA,
)
