"""This module lists functions, operators, languages, access methods and operator classes."""

from pgregress.psql.describe import sql
from pgregress.psql.describe.context import DescribeRequest
from pgregress.psql.describe.listing import SCHEMA, Column, Listing, description, owner, privileges
from pgregress.psql.describe.patterns import Match, condition, in_schema, of_type

_ROUTINES = sql.with_schema("pg_proc p", "p.pronamespace")
_BY_NAME = in_schema("p.proname", visible="pg_function_is_visible(p.oid)")
_EVERYTHING = b"*.*"
_IS_TRIGGER = "p.prorettype = 'pg_catalog.trigger'::regtype"

AGGREGATES = Listing(
    "List of aggregate functions",
    _ROUTINES,
    [
        SCHEMA,
        Column("Name", "p.proname"),
        Column("Result data type", sql.type_name("p.prorettype")),
        Column(
            "Argument data types",
            "CASE WHEN p.pronargs = 0 THEN '*' ELSE pg_get_function_arguments(p.oid) END",
        ),
        description("p.oid", "pg_proc"),
    ],
    [_BY_NAME],
    order="1, 2, 4",
    where="p.prokind = 'a'",
    not_system=sql.USER_SCHEMA,
)

_KINDS = {"a": "agg", "w": "window", "p": "proc", "f": "func"}
_VOLATILITY = {"i": "immutable", "s": "stable", "v": "volatile"}
_PARALLEL = {"r": "restricted", "s": "safe", "u": "unsafe"}
_INTERNAL_NAME = "CASE WHEN l.lanname IN ('internal', 'c') THEN p.prosrc END"
# These kinds of function have a suffix letter of their own. `n` stands for all the others.
_LETTERS = {
    "a": "p.prokind = 'a'",
    "p": "p.prokind = 'p'",
    "t": _IS_TRIGGER,
    "w": "p.prokind = 'w'",
}


def functions(request: DescribeRequest) -> None:
    options = "anptwSx+" if request.behaviour.has_expanded_suffix else "anptwS+"
    server = request.server
    if request.flags.strip(options):
        request.session.console.error(b"\\df only takes [%b] as options" % options.encode())
    elif "p" in request.flags and server < 11:
        request.session.console.error(
            b'\\df does not take a "p" option with server version %d' % server
        )
    else:
        _function_listing(request)(request)


def _function_listing(request: DescribeRequest) -> Listing:
    server = request.server
    source = "COALESCE(pg_get_function_sqlbody(p.oid), p.prosrc)" if server >= 14 else "p.prosrc"
    kind = sql.label("p.prokind", _KINDS)
    if server < 11:
        kind = f"CASE WHEN p.prokind = 'f' AND {_IS_TRIGGER} THEN 'trigger' ELSE {kind} END"
    types = [f"p.proargtypes[{index}]" for index in range(len(request.patterns) - 1)]
    return Listing(
        "List of functions",
        f"{_ROUTINES} LEFT JOIN pg_language l ON l.oid = p.prolang",
        [
            SCHEMA,
            Column("Name", "p.proname"),
            Column("Result data type", "pg_get_function_result(p.oid)"),
            Column("Argument data types", "pg_get_function_arguments(p.oid)"),
            Column("Type", kind),
            Column("Volatility", sql.label("p.provolatile", _VOLATILITY), "+"),
            Column("Parallel", sql.label("p.proparallel", _PARALLEL), "+"),
            owner("p.proowner", "+"),
            Column("Security", sql.either("p.prosecdef", "definer", "invoker"), "+"),
            Column("Leakproof?", sql.either("p.proleakproof"), "+", since=18),
            *privileges("p.proacl"),
            Column("Language", "l.lanname", "+"),
            Column("Source code", source, "+", before=16),
            Column("Internal name", _INTERNAL_NAME, "+", since=16),
            description("p.oid", "pg_proc", "+"),
        ],
        [_BY_NAME],
        order="1, 2, 4",
        where=_narrowed(request, _wanted_kinds(request.flags), _argument_tests(request, types)),
        not_system=sql.USER_SCHEMA,
    )


def _wanted_kinds(flags: str) -> str:
    if "n" in flags:
        unwanted = [test for letter, test in _LETTERS.items() if letter not in flags]
        return " AND ".join(f"NOT ({test})" for test in unwanted) or "true"
    return " OR ".join(test for letter, test in _LETTERS.items() if letter in flags) or "true"


def _argument_tests(request: DescribeRequest, types: list[str]) -> list[str]:
    """Return conditions that match the patterns after the first to `types`. `-` means none."""
    return [
        f"COALESCE({oid}, 0) = 0"
        if pattern == b"-"
        else condition(request, of_type(f"t.oid = {oid}", aliases=True), pattern)
        for oid, pattern in zip(types, request.patterns[1:], strict=False)
        if pattern != _EVERYTHING
    ]


def _narrowed(request: DescribeRequest, kinds: str, argument_tests: list[str]) -> str:
    """Return the WHERE clause. psql ignores argument types after `*.*` unless a kind is given."""
    if kinds == "true" and _EVERYTHING in request.patterns[:1]:
        return kinds
    return " AND ".join([f"({kinds})", *argument_tests])


def leakproof(function: str) -> Column:
    test = f"(SELECT f.proleakproof FROM pg_proc f WHERE f.oid = {function})"
    return Column("Leakproof?", sql.either(test), "+", since=18)


def operators(request: DescribeRequest) -> None:
    if len(request.patterns) == 2:
        tests = ["o.oprleft = 0", *_argument_tests(request, ["o.oprright"])]
    else:
        tests = _argument_tests(request, ["o.oprleft", "o.oprright"])
    by_name = in_schema("o.oprname", visible="pg_operator_is_visible(o.oid)")
    operand = "CASE WHEN {0} <> 0 THEN format_type({0}, NULL) END"
    comment = (
        "COALESCE(obj_description(o.oid, 'pg_operator'), obj_description(o.oprcode, 'pg_proc'))"
    )
    Listing(
        "List of operators",
        sql.with_schema("pg_operator o", "o.oprnamespace"),
        [
            SCHEMA,
            Column("Name", "o.oprname"),
            Column("Left arg type", operand.format("o.oprleft")),
            Column("Right arg type", operand.format("o.oprright")),
            Column("Result type", sql.type_name("o.oprresult")),
            Column("Function", "o.oprcode", "+"),
            leakproof("o.oprcode"),
            Column("Description", comment),
        ],
        [by_name._replace(operators=True)],
        order="1, 2, 3, 4",
        where=_narrowed(request, "true", tests),
        not_system=sql.USER_SCHEMA,
    )(request)


LANGUAGES = Listing(
    "List of languages",
    "pg_language l",
    [
        Column("Name", "l.lanname"),
        owner("l.lanowner"),
        Column("Trusted", "l.lanpltrusted"),
        Column("Internal language", "NOT l.lanispl", "+"),
        Column("Call handler", "l.lanplcallfoid::regprocedure", "+"),
        Column("Validator", "l.lanvalidator::regprocedure", "+"),
        Column("Inline handler", "l.laninline::regprocedure", "+"),
        *privileges("l.lanacl"),
        description("l.oid", "pg_language"),
    ],
    [Match(("l.lanname",), dots=1)],
    not_system="l.lanplcallfoid <> 0",
)


def _shown_name(visible: str, namespace: str, name: str) -> str:
    """Return SQL for an object's quoted name, with its schema only if it is not visible."""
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

ACCESS_METHODS = Listing(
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

OPERATOR_CLASSES = Listing(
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

OPERATOR_FAMILIES = Listing(
    "List of operator families",
    _FAMILIES,
    [_METHOD, _FAMILY, Column("Applicable types", _INPUT_TYPES), owner("f.opfowner", "+")],
    [
        _BY_METHOD,
        of_type("t.oid IN (SELECT c.opcintype FROM pg_opclass c WHERE c.opcfamily = f.oid)"),
    ],
)

_SORT_FAMILY = "(SELECT s.opfname FROM pg_opfamily s WHERE s.oid = o.amopsortfamily)"

FAMILY_OPERATORS = Listing(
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

SUPPORT_FUNCTIONS = Listing(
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
