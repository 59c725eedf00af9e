"""Pieces of SQL that many catalog queries share. See catalog.py for how queries are written."""

from collections.abc import Mapping

NEWLINE = r"E'\n'"
USER_SCHEMA = "n.nspname <> 'pg_catalog' AND n.nspname <> 'information_schema'"


def oid(value: bytes) -> str:
    """An OID that an earlier query returned, as a constant."""
    return f"'{value.decode()}'"


def with_schema(table: str, namespace: str) -> str:
    """`table` beside its pg_namespace row, `n`."""
    return f"{table} JOIN pg_namespace n ON n.oid = {namespace}"


def label(code: str, labels: Mapping[str, str]) -> str:
    """The word for a one-letter code; NULL for any other code."""
    cases = " ".join(f"WHEN '{letter}' THEN '{word}'" for letter, word in labels.items())
    return f"CASE {code} {cases} END"


def either(test: str, yes: str = "yes", no: str = "no") -> str:
    return f"CASE WHEN {test} THEN '{yes}' ELSE '{no}' END"


def one_of(code: str, letters: str) -> str:
    return f"{code} IN ({', '.join(map(repr, letters))})"


def joined(query: str, separator: str = "', '") -> str:
    """The values of a one-column query in one string, which is empty if there are none."""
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
    """The collation's name, unless it is the one that the type has anyway."""
    return f"""(SELECT co.collname FROM pg_collation co JOIN pg_type ty ON ty.oid = {type_oid}
        WHERE co.oid = {collation} AND co.oid <> ty.typcollation)"""


def fdw_options(options: str) -> str:
    """An options array as CREATE SERVER and its kin take it: `(host 'a', port '1')`."""
    pairs = joined(
        f"SELECT format('%I %L', option_name, option_value) FROM pg_options_to_table({options})"
    )
    return f"CASE WHEN {options} IS NULL THEN '' ELSE concat('(', {pairs}, ')') END"


def policy_roles(separator: str) -> str:
    """To whom the policy `p` applies; NULL for everyone."""
    names = "SELECT r.rolname FROM pg_roles r WHERE r.oid = ANY (p.polroles) ORDER BY 1"
    return f"CASE WHEN p.polroles <> '{{0}}' THEN {joined(names, repr(separator))} END"


# The column list and the row filter of `pr`, a row of pg_publication_rel, each NULL if absent.
PUBLISHED_COLUMNS = """(SELECT string_agg(a.attname, ', ' ORDER BY a.attnum) FROM pg_attribute a
    WHERE a.attrelid = pr.prrelid AND a.attnum = ANY (pr.prattrs::_int2))"""
PUBLISHED_ROWS = "pg_get_expr(pr.prqual, pr.prrelid)"
PUBLISHED_PART = f"concat(' (' || {PUBLISHED_COLUMNS} || ')', ' WHERE ' || {PUBLISHED_ROWS})"
