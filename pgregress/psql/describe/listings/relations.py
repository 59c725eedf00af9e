"""This module lists tables and other relations, for \\dt and the like, \\dP, \\dp and \\dX."""

from msgspec.structs import replace

from pgregress.psql.describe import sql
from pgregress.psql.describe.context import DescribeRequest
from pgregress.psql.describe.listing import SCHEMA, Column, Listing, description, owner, privileges
from pgregress.psql.describe.patterns import in_schema

RELATIONS = sql.with_schema("pg_class c", "c.relnamespace")
BY_NAME = [in_schema("c.relname", visible="pg_table_is_visible(c.oid)")]
KIND_NAMES = {
    "r": "table",
    "v": "view",
    "m": "materialized view",
    "i": "index",
    "S": "sequence",
    "t": "TOAST table",
    "f": "foreign table",
    "p": "partitioned table",
    "I": "partitioned index",
    "c": "composite type",
}

_NOT_SYSTEM = f"{sql.USER_SCHEMA} AND n.nspname !~ '^pg_toast'"
_NAME = Column("Name", "c.relname")
_DESCRIPTION = description("c.oid", "pg_class", "+")
_ACCESS_METHOD = Column("Access method", sql.access_method("c.relam"), "+", server=12)
_KIND = Column("Type", sql.label("c.relkind", KIND_NAMES))
_PERSISTENCE = {"p": "permanent", "t": "temporary", "u": "unlogged"}
_INDEXED_TABLE = """(SELECT {} FROM pg_index i JOIN pg_class t ON t.oid = i.indrelid
    WHERE i.indexrelid = c.oid)"""

_DESCENDANTS = """(WITH RECURSIVE below AS (
        SELECT h.inhrelid AS relid, 1 AS level FROM pg_inherits h WHERE h.inhparent = c.oid
        UNION ALL
        SELECT h.inhrelid, b.level + 1 FROM below b JOIN pg_inherits h ON h.inhparent = b.relid)
    SELECT relid, level, true AS isleaf FROM below)"""

# Each command letter maps to the values of relkind that it lists, and to its word for them.
_LETTERS = {
    "t": ("rp", "tables"),
    "i": ("iI", "indexes"),
    "v": ("v", "views"),
    "m": ("m", "materialized views"),
    "s": ("S", "sequences"),
    "E": ("f", "foreign tables"),
}


def relations(request: DescribeRequest) -> None:
    letters = [letter for letter in _LETTERS if letter in request.flags]
    by_kind = request.behaviour.titles_name_the_kind
    plural = _LETTERS[letters[0]][1] if len(letters) == 1 and by_kind else "relations"
    _list_relations(request, "".join(letters), plural)


def all_but_indexes(request: DescribeRequest) -> None:
    _list_relations(request, "tvmsE", "relations")


def _list_relations(request: DescribeRequest, letters: str, plural: str) -> None:
    kinds = "".join(_LETTERS[letter][0] for letter in letters)
    if "t" in letters and (request.patterns or "S" in request.flags):
        kinds += "t"
    stored = set(letters) & set("tim") and not request.variables.hide_tableam
    columns = [
        SCHEMA,
        _NAME,
        _KIND,
        owner("c.relowner"),
        *([Column("Table", _INDEXED_TABLE.format("t.relname"))] if "i" in letters else []),
        Column("Persistence", sql.label("c.relpersistence", _PERSISTENCE), "+"),
        *([_ACCESS_METHOD] if stored else []),
        Column("Size", "pg_size_pretty(pg_table_size(c.oid))", "+"),
        _DESCRIPTION,
    ]
    where = sql.one_of("c.relkind", kinds)
    listing = Listing(
        f"List of {plural}", RELATIONS, columns, BY_NAME, where=where, not_system=_NOT_SYSTEM
    )
    table = listing.fetch(request)
    if table.rows or request.variables.quiet:
        request.show(table)
    else:
        singular = plural if request.behaviour.titles_name_the_kind else "relation"
        request.session.console.error(request.none_found(singular, plural))


def partitioned(request: DescribeRequest) -> None:
    tables, indexes, nested = (letter in request.flags for letter in "tin")
    mixed = tables == indexes
    with_parents = nested or bool(request.patterns)
    parent = "(SELECT h.inhparent::regclass FROM pg_inherits h WHERE h.inhrelid = c.oid)"
    columns = [
        SCHEMA,
        _NAME,
        owner("c.relowner"),
        *([_KIND] if mixed else []),
        *([Column("Parent name", parent)] if with_parents else []),
        *([Column("Table", _INDEXED_TABLE.format("t.oid::regclass"))] if mixed or indexes else []),
        _ACCESS_METHOD._replace(since=18, server=0),
        *([_tree_size(request, "Leaf partition size", "tree.level = 1")] if nested else []),
        _tree_size(request, "Total size", "true"),
        _DESCRIPTION,
    ]
    plural, kinds = (
        ("relations", "pI") if mixed else ("tables", "p") if tables else ("indexes", "I")
    )
    where = sql.one_of("c.relkind", kinds) + ("" if with_parents else " AND NOT c.relispartition")
    Listing(
        f"List of partitioned {plural}",
        RELATIONS,
        columns,
        BY_NAME,
        order=f"1, c.relkind DESC, {parent} NULLS FIRST, 2",
        where=where,
        not_system=_NOT_SYSTEM,
    )(request)


def _tree_size(request: DescribeRequest, header: str, test: str) -> Column:
    """Return a column with the total size of the leaf partitions of `c` that pass `test`."""
    tree = "pg_partition_tree(c.oid)" if request.server >= 12 else _DESCENDANTS
    size = f"CASE WHEN tree.isleaf AND {test} THEN pg_table_size(tree.relid) ELSE 0 END"
    return Column(header, f"(SELECT pg_size_pretty(sum({size})) FROM {tree} tree)", "+")


_COLUMN_PRIVILEGES = r"""SELECT concat(a.attname, E':\n  ', array_to_string(a.attacl, E'\n  '))
    FROM pg_attribute a WHERE a.attrelid = c.oid AND a.attacl IS NOT NULL AND NOT a.attisdropped
    ORDER BY a.attnum"""
_POLICIES = rf"""SELECT concat(
        p.polname,
        CASE WHEN NOT p.polpermissive THEN ' (RESTRICTIVE)' END,
        CASE WHEN p.polcmd <> '*' THEN concat(' (', p.polcmd, ')') END,
        ':',
        E'\n  (u): ' || pg_get_expr(p.polqual, p.polrelid),
        E'\n  (c): ' || pg_get_expr(p.polwithcheck, p.polrelid),
        E'\n  to: ' || {sql.policy_roles(", ")})
    FROM pg_policy p WHERE p.polrelid = c.oid"""

_PRIVILEGES = Listing(
    "Access privileges",
    RELATIONS,
    [
        SCHEMA,
        _NAME,
        _KIND,
        *privileges("c.relacl", flag=""),
        Column("Column privileges", sql.joined(_COLUMN_PRIVILEGES, sql.NEWLINE)),
        Column("Policies", sql.joined(_POLICIES, sql.NEWLINE)),
    ],
    BY_NAME,
    where=sql.one_of("c.relkind", "rvmSfp"),
    not_system=sql.USER_SCHEMA,
)


def relation_privileges(request: DescribeRequest) -> None:
    if request.behaviour.privileges_take_system_suffix:
        _PRIVILEGES(request)
    else:  # An older psql shows pg_catalog and temporary tables only if given their schema.
        visible = "n.nspname !~ '^pg_' AND pg_table_is_visible(c.oid)"
        matches = [in_schema("c.relname", visible=visible)]
        replace(_PRIVILEGES, matches=matches, not_system="true")(request)


def statistics_columns(request: DescribeRequest) -> str:
    """Return SQL for the columns and expressions of `s`, a row of pg_statistic_ext."""
    if request.server >= 14:
        return "pg_get_statisticsobjdef_columns(s.oid)"
    return sql.joined(
        """SELECT quote_ident(a.attname) FROM pg_attribute a
        WHERE a.attrelid = s.stxrelid AND a.attnum = ANY (s.stxkeys) ORDER BY a.attnum"""
    )


def statistics(request: DescribeRequest) -> None:
    definition = f"concat({statistics_columns(request)}, ' FROM ', s.stxrelid::regclass)"
    defined = "CASE WHEN '{}' = ANY (s.stxkind) THEN 'defined' END"
    Listing(
        "List of extended statistics",
        sql.with_schema("pg_statistic_ext s", "s.stxnamespace"),
        [
            Column("Schema", "s.stxnamespace::regnamespace::text"),
            Column("Name", "s.stxname"),
            Column("Definition", definition),
            Column("Ndistinct", defined.format("d")),
            Column("Dependencies", defined.format("f")),
            Column("MCV", defined.format("m"), server=12),
        ],
        [
            in_schema("s.stxname", visible="pg_statistics_obj_is_visible(s.oid)")._replace(
                schema="s.stxnamespace::regnamespace::text"
            )
        ],
    )(request)
