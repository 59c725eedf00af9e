"""This module lists databases, tablespaces, parameters, roles, and what is set for roles."""

from msgspec.structs import replace

from pgregress.psql.describe import sql
from pgregress.psql.describe.context import DescribeRequest
from pgregress.psql.describe.listing import SCHEMA, Column, Listing, owner, privileges
from pgregress.psql.describe.listings.data_types import locale_columns
from pgregress.psql.describe.patterns import Match


def _shared_description(oid: str, catalog: str) -> Column:
    return Column("Description", f"shobj_description({oid}, '{catalog}')", "+")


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
        _shared_description("d.oid", "pg_database"),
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
        _shared_description("t.oid", "pg_tablespace"),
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


def _words(words: dict[str, str]) -> str:
    """Return SQL that joins, with commas, the words whose conditions are true."""
    cases = ", ".join(f"CASE WHEN {test} THEN '{word}' END" for word, test in words.items())
    return f"concat_ws(', ', {cases})"


_POWERS = {
    "Superuser": "r.rolsuper",
    "No inheritance": "NOT r.rolinherit",
    "Create role": "r.rolcreaterole",
    "Create DB": "r.rolcreatedb",
    "Cannot login": "NOT r.rolcanlogin",
    "Replication": "r.rolreplication",
    "Bypass RLS": "r.rolbypassrls",
}
_GRANT_OPTIONS = {"ADMIN": "m.admin_option", "INHERIT": "m.inherit_option", "SET": "m.set_option"}
_ATTRIBUTES = f"""concat_ws({sql.NEWLINE},
    NULLIF({_words(_POWERS)}, ''),
    CASE WHEN r.rolconnlimit = 0 THEN 'No connections'
         WHEN r.rolconnlimit = 1 THEN '1 connection'
         WHEN r.rolconnlimit > 1 THEN concat(r.rolconnlimit, ' connections') END,
    'Password valid until ' || r.rolvaliduntil::text)"""
_MEMBER_OF = """ARRAY(SELECT g.rolname FROM pg_auth_members m JOIN pg_roles g ON g.oid = m.roleid
    WHERE m.member = r.oid)"""
_COMMENT = _shared_description("r.oid", "pg_authid")

ROLES = Listing(
    "List of roles",
    "pg_roles r",
    [
        Column("Role name", "r.rolname"),
        Column("Attributes", _ATTRIBUTES),
        Column("Member of", _MEMBER_OF, before=16),
        _COMMENT._replace(sql=f"COALESCE({_COMMENT.sql}, '')"),
    ],
    [Match(("r.rolname",))],
    order="1",
    not_system="r.rolname !~ '^pg_'",
    counted=False,
)

GRANTS = Listing(
    "List of role grants",
    """pg_auth_members m JOIN pg_roles member ON member.oid = m.member
    LEFT JOIN pg_roles granted ON granted.oid = m.roleid
    LEFT JOIN pg_roles grantor ON grantor.oid = m.grantor""",
    [
        Column("Role name", "member.rolname"),
        Column("Member of", "granted.rolname"),
        Column("Options", _words(_GRANT_OPTIONS)),
        Column("Grantor", "grantor.rolname"),
    ],
    [Match(("member.rolname",))],
    order="1, 2, 4",
    not_system="member.rolname !~ '^pg_'",
)

_SETTINGS = Listing(
    "List of settings",
    """pg_db_role_setting s LEFT JOIN pg_roles r ON r.oid = s.setrole
    LEFT JOIN pg_database d ON d.oid = s.setdatabase""",
    [
        Column("Role", "r.rolname"),
        Column("Database", "d.datname"),
        Column("Settings", f"array_to_string(s.setconfig, {sql.NEWLINE})"),
    ],
    [Match(("r.rolname",)), Match(("d.datname",))],
)


def settings(request: DescribeRequest) -> None:
    table = _SETTINGS.fetch(request)
    if table.rows or request.variables.quiet:
        request.show(table)
        return
    named = zip((b' for role "%b"', b' and database "%b"'), request.patterns, strict=False)
    asked = b"".join(phrase % pattern for phrase, pattern in named)
    request.session.console.error(b"Did not find any settings%b." % asked)


_OBJECT_KINDS = {"r": "table", "S": "sequence", "f": "function", "T": "type", "n": "schema"}

DEFAULT_PRIVILEGES = Listing(
    "Default access privileges",
    "pg_default_acl d LEFT JOIN pg_namespace n ON n.oid = d.defaclnamespace",
    [
        owner("d.defaclrole"),
        SCHEMA,
        Column("Type", sql.label("d.defaclobjtype", _OBJECT_KINDS), before=18),
        Column(
            "Type", sql.label("d.defaclobjtype", _OBJECT_KINDS | {"L": "large object"}), since=18
        ),
        *privileges("d.defaclacl", flag=""),
    ],
    [Match(("n.nspname", "pg_get_userbyid(d.defaclrole)"), dots=2)],
    order="1, 2, 3",
)
