"""This module builds the SQL of catalog queries.

Queries are written with keywords in capitals and without `pg_catalog.`. `qualified` adds that
schema to every catalog, function and cast, so that a query means the same whatever the script has
created or set. It also replaces the columns that an older server lacks.
"""

import re
from collections.abc import Mapping
from functools import lru_cache

NEWLINE = r"E'\n'"
USER_SCHEMA = "n.nspname <> 'pg_catalog' AND n.nspname <> 'information_schema'"


# Each catalog column maps to the first server that has it, and to its replacement on older ones.
# `{}` stands for the alias of the column's table.
_STAND_INS = {
    "attidentity": (10, "''"),
    "polpermissive": (10, "true"),
    "relispartition": (10, "false"),
    "relpartbound": (10, "NULL"),
    "conparentid": (11, "0"),
    "indnkeyatts": (11, "{}.indnatts"),
    "prokind": (11, "CASE WHEN {0}.proisagg THEN 'a' WHEN {0}.proiswindow THEN 'w' ELSE 'f' END"),
    "attgenerated": (12, "''"),
    "collisdeterministic": (12, "true"),
    "stxstattarget": (13, "-1"),
    "inhdetachpending": (14, "false"),
    "colliculocale": (15, "{}.collcollate"),
    "daticulocale": (15, "NULL"),
    "datlocprovider": (15, "'c'"),
    "indnullsnotdistinct": (15, "false"),
    "prattrs": (15, "NULL"),
    "prqual": (15, "NULL"),
    "collicurules": (16, "NULL"),
    "daticurules": (16, "NULL"),
    "inherit_option": (16, "member.rolinherit"),
    "set_option": (16, "true"),
    "colllocale": (17, "{}.colliculocale"),
    "datlocale": (17, "{}.daticulocale"),
    "conperiod": (18, "false"),
}

_CONSTANT = re.compile(r"('[^']*'|\b\d{3,}\b)")
_TOKEN = re.compile(
    r"""(?P<alias>\b\w+) \. (?P<column>\w+)
    | (?P<name> \bpg_\w+ | \b[a-z]\w*(?=\() | (?<=::)\w+ )
    | (?P<operator> !?~ | \|\| )""",
    re.VERBOSE,
)


@lru_cache(maxsize=4096)
def _qualified_piece(piece: str, server: int) -> str:
    def rewrite(token: re.Match[str]) -> str:
        if token["name"]:
            return f"pg_catalog.{token[0]}"
        if token["operator"]:
            return f"OPERATOR(pg_catalog.{token[0]})"
        first_server, stand_in = _STAND_INS.get(token["column"], (0, ""))
        if server < first_server:
            return qualified(stand_in.format(token["alias"]), server)
        return token[0]

    return _TOKEN.sub(rewrite, piece)


def qualified(sql: str, server: int) -> str:
    """Return the query as it is sent. The text between its constants recurs, so it is cached."""
    pieces = _CONSTANT.split(sql)
    pieces[::2] = [_qualified_piece(piece, server) for piece in pieces[::2]]
    return "".join(pieces)


def oid(value: bytes) -> str:
    """Return an OID from an earlier query as an SQL constant."""
    return f"'{value.decode()}'"


def with_schema(table: str, namespace: str) -> str:
    """Return `table` joined to its pg_namespace row, with the alias `n`."""
    return f"{table} JOIN pg_namespace n ON n.oid = {namespace}"


def label(code: str, labels: Mapping[str, str]) -> str:
    """Return SQL that gives the word for a one-letter code, and NULL for any other code."""
    cases = " ".join(f"WHEN '{letter}' THEN '{word}'" for letter, word in labels.items())
    return f"CASE {code} {cases} END"


def either(test: str, yes: str = "yes", no: str = "no") -> str:
    return f"CASE WHEN {test} THEN '{yes}' ELSE '{no}' END"


def one_of(code: str, letters: str) -> str:
    return f"{code} IN ({', '.join(map(repr, letters))})"


def joined(query: str, separator: str = "', '") -> str:
    """Return SQL that joins the values of a one-column query. No rows give an empty string."""
    return f"array_to_string(ARRAY({query}), {separator})"


def type_name(key: str) -> str:
    return f"format_type({key}, NULL)"


def schema_name(key: str) -> str:
    return f"(SELECT ns.nspname FROM pg_namespace ns WHERE ns.oid = {key})"


def access_method(key: str) -> str:
    return f"(SELECT am.amname FROM pg_am am WHERE am.oid = {key})"


def tablespace(key: str) -> str:
    return f"(SELECT ts.spcname FROM pg_tablespace ts WHERE ts.oid = {key})"


def own_collation(collation: str, type_oid: str) -> str:
    """Return SQL for the collation's name, which is NULL if that is the type's default."""
    return f"""(SELECT co.collname FROM pg_collation co JOIN pg_type ty ON ty.oid = {type_oid}
        WHERE co.oid = {collation} AND co.oid <> ty.typcollation)"""


def fdw_options(options: str) -> str:
    """Return SQL that shows an options array as CREATE SERVER takes it: `(host 'a', port '1')`."""
    pairs = joined(
        f"SELECT format('%I %L', option_name, option_value) FROM pg_options_to_table({options})"
    )
    return f"CASE WHEN {options} IS NULL THEN '' ELSE concat('(', {pairs}, ')') END"


def policy_roles(separator: str) -> str:
    """Return SQL for the roles that the policy `p` applies to, which is NULL for PUBLIC."""
    names = "SELECT r.rolname FROM pg_roles r WHERE r.oid = ANY (p.polroles) ORDER BY 1"
    return f"CASE WHEN p.polroles <> '{{0}}' THEN {joined(names, repr(separator))} END"


# These give the column list and row filter of `pr`, a row of pg_publication_rel, or else NULL.
PUBLISHED_COLUMNS = """(SELECT string_agg(a.attname, ', ' ORDER BY a.attnum) FROM pg_attribute a
    WHERE a.attrelid = pr.prrelid AND a.attnum = ANY (pr.prattrs::_int2))"""
PUBLISHED_ROWS = "pg_get_expr(pr.prqual, pr.prrelid)"
PUBLISHED_PART = f"concat(' (' || {PUBLISHED_COLUMNS} || ')', ' WHERE ' || {PUBLISHED_ROWS})"
