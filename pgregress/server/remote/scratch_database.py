"""Creates the test database on a server that we share, or says why not."""

import os
import re
from collections.abc import Iterable

from pgregress.host.signals import uninterrupted
from pgregress.model.errors import HarnessError, harness_error
from pgregress.model.options import EndpointSpec
from pgregress.server.admin import PATIENCE, Admin, identifier, literal
from pgregress.server.databases import creation, major_of
from pgregress.server.remote.journal import Journal
from pgregress.wire.errors import ConnectionLost, QueryError

USE_EXISTING = "--use-existing runs the tests in the DSN's own database"

_TAKEN = ("42P04", "23505")  # the second when two runs create it at once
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


def names_database(scripts: Iterable[bytes], name: str) -> bool:
    """Whether the SQL refers to the database by name, rather than merely holding the word."""
    named = re.compile(os.fsencode(_NAMED.format(re.escape(name))))
    return any(named.search(re.sub(rb"--.*", b"", script)) for script in scripts)


def taken(name: str, named_by_tests: bool) -> HarnessError:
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


@uninterrupted()  # or it could be created after our clean-up had looked for it
def create(
    admin: Admin, journal: Journal, name: str, spec: EndpointSpec, by_copying_files: bool = False
) -> bool:
    """Creates and journals it. False if the endpoint would not make it C and UTF8.

    Copying files is quicker, but forces checkpoints, which would hurt a busy server.
    """
    major = major_of(admin)
    exact = creation(name, spec.encoding, spec.locale, major)
    attempts = [exact]
    if not (spec.encoding or spec.locale):
        attempts.append(f"CREATE DATABASE {identifier(name)}")
    if major >= 15:
        # With an OID of our choice it is journalled before it exists: no SIGKILL can orphan it.
        oid = 1 << 30 | int.from_bytes(os.urandom(3))
        journal.creating_database(name, oid)
        attempts.insert(0, f"{exact} OID {oid}" + " STRATEGY file_copy" * by_copying_files)
    for sql in attempts:
        try:
            admin.query(sql, PATIENCE)
            if not sql.startswith(f"{exact} OID"):
                journal.created_database(name, admin)
        except (QueryError, ConnectionLost) as error:
            failure = error
            state = error.sqlstate if isinstance(error, QueryError) else ""
            if state in _TAKEN:
                raise taken(name, named_by_tests=False) from None
            if state in _NOT_ALLOWED:
                break
        else:
            return sql.startswith(exact)
    chosen = "check --encoding and --locale; " if spec.encoding or spec.locale else ""
    reason = str(failure).splitlines()[0][:300]
    raise harness_error(f'cannot create database "{name}": {reason}', chosen + USE_EXISTING)
