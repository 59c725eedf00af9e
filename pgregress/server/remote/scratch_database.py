"""This module creates the test database on a shared server, or says why it cannot."""

import os
import re

from pgregress.host.installations import version_numbers
from pgregress.host.signals import uninterrupted
from pgregress.model.errors import HarnessError, harness_error
from pgregress.model.options import Options
from pgregress.server.admin import LONG_TIMEOUT, Admin, identifier, literal
from pgregress.server.databases import create_database_sql
from pgregress.server.journal import Journal
from pgregress.wire.errors import ConnectionLost, QueryError, Unresponsive

USE_EXISTING = "--use-existing runs the tests in the DSN's own database"

_TAKEN = ("42P04", "23505")  # The second comes when two runs create it at once.
_NOT_ALLOWED = ("42501", "25006")
_NAMED = r"""(?ix)
    (?: \b(?:database|template)[\s=]+(?:if\s+(?:not\s+)?exists\s+)? | \\c(?:onnect)?\s+
      | \bdbname[\s=]+ ) ["']? {0} (?![\w$])
    | '{0}' | (?<![\w$.]) {0} "? \. [\w"]+ \.
"""


def exists(admin: Admin, name: str) -> bool:
    return bool(
        admin.attempt(f"SELECT 1 FROM pg_catalog.pg_database WHERE datname = {literal(name)}")
    )


def refuse_if_named(sql: bytes, name: str) -> None:
    """Raise an error if the SQL uses `name` as a database's name, and not as any other word."""
    if os.fsencode(name.lower()) in sql.lower():
        named = re.compile(os.fsencode(_NAMED.format(re.escape(name))))
        if named.search(re.sub(rb"--.*", b"", sql)):
            raise name_taken(name, named_by_tests=True)


def name_taken(name: str, named_by_tests: bool) -> HarnessError:
    ways = f"drop it if it is not needed, or name it in the DSN: {USE_EXISTING}"
    if named_by_tests:
        return harness_error(
            f'database "{name}" already exists, and the tests name it, so they could change it '
            "even under another --dbname",
            ways,
        )
    return harness_error(
        f'database "{name}" already exists, perhaps for another run, '
        "and pgregress drops only what it created",
        f"choose another name with --dbname, {ways}",
    )


@uninterrupted(patience=5)  # If interrupted, it could appear after the clean-up had looked.
def create(admin: Admin, journal: Journal, name: str, options: Options, template: str = "") -> bool:
    """Create and journal the database. Return False if it could not be made C and UTF8."""
    major = next(iter(version_numbers(admin.server_version())), 0)
    exact = create_database_sql(name, options.encoding, options.locale, major)
    attempts = [exact]
    if template:
        attempts = [exact := f"CREATE DATABASE {identifier(name)} TEMPLATE {identifier(template)}"]
    elif not (options.encoding or options.locale):
        attempts.append(f"CREATE DATABASE {identifier(name)}")
    if major >= 15:
        # With an OID of our choice it is journalled before it exists: no SIGKILL can orphan it.
        oid = 1 << 30 | int.from_bytes(os.urandom(3))
        journal.record_database(name, oid)
        attempts.insert(0, f"{exact} OID {oid}")
    for sql in attempts:
        try:
            admin.query(sql, LONG_TIMEOUT)
            if not sql.startswith(f"{exact} OID"):
                journal.look_up_database(name, admin)
        except (QueryError, ConnectionLost) as error:
            failure = error
            state = error.sqlstate if isinstance(error, QueryError) else ""
            if state in _TAKEN:
                raise name_taken(name, named_by_tests=False) from None
            if state in _NOT_ALLOWED or isinstance(error, Unresponsive):
                break
        else:
            return sql.startswith(exact)
    chosen = "check --encoding and --locale; " if options.encoding or options.locale else ""
    reason = str(failure).splitlines()[0][:300]
    raise harness_error(f'cannot create database "{name}": {reason}', chosen + USE_EXISTING)
