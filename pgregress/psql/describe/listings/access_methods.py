"""Access methods, and their operator classes and families: the \\dA commands."""

from pgregress.psql.describe import sql
from pgregress.psql.describe.listing import Column, Listing, description, owner
from pgregress.psql.describe.listings.routines import leakproof
from pgregress.psql.describe.patterns import Match, in_schema, of_type


def _shown_name(visible: str, namespace: str, name: str) -> str:
    """The name as SQL would take it here: with its schema only if it needs one."""
    qualified = f"format('%I.%I', {sql.schema_name(namespace)}, {name})"
    return f"CASE WHEN {visible} THEN format('%I', {name}) ELSE {qualified} END"


_METHOD = Column("AM", "m.amname")
_BY_METHOD = Match(("m.amname",))
_FAMILIES = (
    sql.with_schema("pg_opfamily f", "f.opfnamespace") + " JOIN pg_am m ON m.oid = f.opfmethod"
)
_FAMILY = Column(
    "Operator family", _shown_name("pg_opfamily_is_visible(f.oid)", "f.opfnamespace", "f.opfname")
)

METHODS = Listing(
    "List of access methods",
    "pg_am m",
    [
        Column("Name", "m.amname"),
        Column("Type", sql.label("m.amtype", {"i": "Index", "t": "Table"})),
        Column("Handler", "m.amhandler", "+"),
        description("m.oid", "pg_am", "+"),
    ],
    [_BY_METHOD],
)

_STORAGE = "CASE WHEN c.opckeytype NOT IN (0, c.opcintype) THEN format_type(c.opckeytype, NULL) END"

CLASSES = Listing(
    "List of operator classes",
    f"{_FAMILIES} JOIN pg_opclass c ON c.opcfamily = f.oid",
    [
        _METHOD,
        Column("Input type", sql.type_name("c.opcintype")),
        Column("Storage type", _STORAGE),
        Column(
            "Operator class",
            _shown_name("pg_opclass_is_visible(c.oid)", "c.opcnamespace", "c.opcname"),
        ),
        Column("Default?", sql.either("c.opcdefault")),
        _FAMILY._replace(flag="+"),
        owner("c.opcowner", "+"),
    ],
    [_BY_METHOD, of_type("t.oid = c.opcintype")],
    order="1, 2, 4",
)

_INPUT_TYPES = """(SELECT string_agg(format_type(c.opcintype, NULL), ', ')
    FROM pg_opclass c WHERE c.opcfamily = f.oid)"""

FAMILIES = Listing(
    "List of operator families",
    _FAMILIES,
    [_METHOD, _FAMILY, Column("Applicable types", _INPUT_TYPES), owner("f.opfowner", "+")],
    [
        _BY_METHOD,
        of_type("t.oid IN (SELECT c.opcintype FROM pg_opclass c WHERE c.opcfamily = f.oid)"),
    ],
)

_SORT_FAMILY = "(SELECT s.opfname FROM pg_opfamily s WHERE s.oid = o.amopsortfamily)"

OPERATORS = Listing(
    "List of operators of operator families",
    f"{_FAMILIES} JOIN pg_amop o ON o.amopfamily = f.oid",
    [
        _METHOD,
        _FAMILY,
        Column("Operator", "o.amopopr::regoperator"),
        Column("Strategy", "o.amopstrategy"),
        Column("Purpose", sql.label("o.amoppurpose", {"o": "ordering", "s": "search"})),
        Column("Sort opfamily", _SORT_FAMILY, "+"),
        leakproof("(SELECT op.oprcode FROM pg_operator op WHERE op.oid = o.amopopr)"),
    ],
    [_BY_METHOD, in_schema("f.opfname")],
    order=f"""1, 2, o.amoplefttype <> o.amoprighttype,
        {sql.type_name("o.amoplefttype")}, {sql.type_name("o.amoprighttype")}, 4""",
)

FUNCTIONS = Listing(
    "List of support functions of operator families",
    f"{_FAMILIES} JOIN pg_amproc s ON s.amprocfamily = f.oid JOIN pg_proc p ON p.oid = s.amproc",
    [
        _METHOD,
        _FAMILY,
        Column("Registered left type", sql.type_name("s.amproclefttype")),
        Column("Registered right type", sql.type_name("s.amprocrighttype")),
        Column("Number", "s.amprocnum"),
        Column("Function", "p.proname", "-"),
        Column("Function", "p.oid::regprocedure", "+"),
    ],
    [_BY_METHOD, in_schema("f.opfname")],
    order="1, 2, s.amproclefttype <> s.amprocrighttype, 3, 4, 5",
)
