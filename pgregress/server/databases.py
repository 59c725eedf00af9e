"""This module sets a test database up as pg_regress does."""

import csv
import os
from collections.abc import Iterable

from pgregress.model.errors import harness_error
from pgregress.server.admin import LONG_TIMEOUT, Admin, identifier, literal
from pgregress.server.journal import Journal
from pgregress.wire.errors import ConnectionLost, QueryError

DEFAULT_ENCODING = "UTF8"
DEFAULT_LOCALE = "C"

_SETTINGS = {
    "lc_messages": "C",
    "lc_monetary": "C",
    "lc_numeric": "C",
    "lc_time": "C",
    "bytea_output": "hex",
    "timezone_abbreviations": "Default",
}


# The server quotes each item of these lists.
_LISTS = ("search_path", "temp_tablespaces", "_preload_libraries", "unix_socket_directories")
# CREATE DATABASE copies none of these from its template. Each row has a statement for the copy,
# and perhaps a setting and its value to add to it.
_PROPERTIES = """
WITH d AS (SELECT * FROM pg_catalog.pg_database WHERE datname = {template})
SELECT format('ALTER DATABASE %I OWNER TO %s', {copy}, datdba::regrole), NULL, NULL FROM d
    WHERE datdba::regrole <> quote_ident(current_user)::regrole
UNION ALL SELECT format('REVOKE ALL ON DATABASE %I FROM PUBLIC', {copy}), NULL, NULL FROM d
    WHERE datacl IS NOT NULL
UNION ALL SELECT format('GRANT %s ON DATABASE %I TO %s%s', privilege_type, {copy},
        coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'),
        CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END), NULL, NULL FROM d, aclexplode(datacl)
UNION ALL SELECT format('COMMENT ON DATABASE %I IS %L', {copy}, remark), NULL, NULL
    FROM d, shobj_description(oid, 'pg_database') remark WHERE remark IS NOT NULL
UNION ALL SELECT format('ALTER %sDATABASE %I',
        'ROLE ' || nullif(setrole, 0)::regrole || ' IN ', {copy}),
        split_part(each, '=', 1), substr(each, strpos(each, '=') + 1)
    FROM d JOIN pg_catalog.pg_db_role_setting ON setdatabase = d.oid, unnest(setconfig) each
"""


def create_database_sql(name: str, encoding: str | None, locale: str | None, major: int) -> str:
    """Return a CREATE DATABASE that takes nothing from the cluster's own locale."""
    quoted_locale = literal(locale or DEFAULT_LOCALE)
    return (
        f"CREATE DATABASE {identifier(name)} TEMPLATE template0"
        f" ENCODING {literal(encoding or DEFAULT_ENCODING)}"
        f" LC_COLLATE {quoted_locale} LC_CTYPE {quoted_locale}"
    ) + (" LOCALE_PROVIDER libc" if major >= 15 else "")


def apply_settings(admin: Admin, name: str) -> tuple[str, ...]:
    """Give the database pg_regress's settings, and return those that the server refused."""
    statements = {
        setting: f"ALTER DATABASE {identifier(name)} SET {setting} TO {literal(value)}"
        for setting, value in _SETTINGS.items()
    }
    if admin.attempt("; ".join(statements.values())) is not None:
        return ()
    return tuple(setting for setting, sql in statements.items() if admin.attempt(sql) is None)


def set_clause(setting: str, value: str | None) -> str:
    """Return the SET or RESET that gives a setting a value as the catalogs store it."""
    name = ".".join(map(identifier, setting.split(".")))
    if value is None:
        return f"RESET {name}"
    is_list = value and setting.endswith(_LISTS)
    items = next(csv.reader([value], skipinitialspace=True)) if is_list else [value]
    return f"SET {name} = {', '.join(map(literal, items))}"


def properties_sql(admin: Admin, template: str, copy: str) -> str:
    """Return the SQL that gives a copy its template's owner, privileges, comment and settings."""
    rows = admin.query(_PROPERTIES.format(template=literal(template), copy=literal(copy)))
    return "".join(
        f"{statement} {set_clause(setting, value) if setting else ''};"
        for statement, setting, value in rows
    )


def create_extensions(inside: Admin, names: Iterable[str]) -> None:
    for name in names:
        try:
            inside.query(f"CREATE EXTENSION IF NOT EXISTS {identifier(name)} CASCADE", LONG_TIMEOUT)
        except ConnectionLost as error:
            raise harness_error(f'creating extension "{name}" ended the session: {error}') from None
        except QueryError as error:
            raise harness_error(
                f'cannot create extension "{name}": {error}',
                "install it, or give a private server its build folder with --extension-dir",
            ) from None


def create_roles(inside: Admin, names: Iterable[str], journal: Journal | None = None) -> None:
    """Create login roles that may do anything to the database that `inside` is in."""
    for name in dict.fromkeys(names):
        role, database = identifier(name), identifier(os.fsdecode(inside.connect().pg.db))
        try:
            inside.query(sql := f"CREATE ROLE {role} LOGIN")
        except QueryError as error:
            fix = "if an earlier `make installcheck` left it, drop it"
            raise harness_error(f'cannot create role "{name}": {error.message}', fix) from None
        if journal:
            journal.command_succeeded(b"CREATE ROLE", os.fsencode(sql))
            journal.transaction_ended(committed=True)
            journal.look_up()
        inside.query(f"GRANT ALL ON DATABASE {database} TO {role}")
