"""Real PostgreSQL for tests: installations, private servers, and psql as an oracle."""

import itertools
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest
from msgspec.structs import replace

from pgregress.host.installations import choose_installation
from pgregress.model.options import Options
from pgregress.model.progress import Progress
from pgregress.server.admin import Admin
from pgregress.server.base import Folders, LeaseRequest
from pgregress.server.databases import apply_settings, create_database_sql
from pgregress.server.environment import named_for, regress_environment
from pgregress.server.factory import open_server
from pgregress.wire.dsn import format_dsn

VERSION = "18.3"
# A shell command that prints every command line. Slim Linux images have no ps.
LIST_PROCESSES = "ps -Awwo args || grep -ah . /proc/[0-9]*/cmdline | tr '\\0' ' '"

_database_numbers = itertools.count(1)


@cache
def bindir_of(version: str) -> Path:
    """Installs that version on first use."""
    return choose_installation(None, version, Progress()).bindir


def query(conninfo, sql):
    """The rows of the last statement of `sql`, as text, from a connection of its own."""
    with Admin(conninfo, {}) as admin:
        return admin.query(sql)


@contextmanager
def private_server(**choices):
    """Yield the Database of a running server. The keywords are fields of Options."""
    options = Options(**{"bindir": bindir_of(VERSION), **choices})
    with open_server(options, Progress()) as server, server.lease(LeaseRequest()) as lease:
        yield lease.database


@contextmanager
def open_folder():
    """Unlike pytest's own, it has a short path that a server running as another user may enter."""
    folder = Path(tempfile.mkdtemp(dir="/tmp")).resolve()
    folder.chmod(0o755)
    try:
        yield folder
    finally:
        shutil.rmtree(folder)


@pytest.fixture(scope="session")
def own_cache():
    """A cache that tests may damage, and whose kept servers no other test sees."""
    with open_folder() as folder:
        yield folder


@pytest.fixture
def scratch_place():
    """A value for TMPDIR, where a test can see what private servers leave behind."""
    with open_folder() as folder:
        yield folder


@pytest.fixture(scope="session")
def bindir():
    return bindir_of(VERSION)


@pytest.fixture(scope="session")
def server():
    """Shared by all tests, so none may crash it. The name "regression" is free on it."""
    with private_server(dbname="shared") as database:
        yield database


@pytest.fixture(scope="session")
def dsn(server):
    """The superuser's DSN of the shared server."""
    return format_dsn({**server.conninfo, "dbname": "postgres"})


@pytest.fixture
def conninfo(server):
    """The libpq keywords of a fresh database on the shared server, set up as pg_regress does."""
    name = f"test_{next(_database_numbers)}"
    with Admin(server.conninfo, {}) as admin:
        admin.query(create_database_sql(name, None, None, server.major) + " STRATEGY file_copy")
        apply_settings(admin, name)
    yield {**server.conninfo, "dbname": name}
    with Admin(server.conninfo, {}) as admin:
        admin.attempt(f"DROP DATABASE {name} (FORCE)")


@pytest.fixture(scope="session")
def regress_env(server):
    """pg_regress's environment for a test called "test" on the shared server."""
    here = os.getcwd()
    return named_for(regress_environment(replace(server, folders=Folders(here, here))), "test")


@pytest.fixture
def real_psql(request, bindir, regress_env):
    """What `psql -X -a -q` prints for a script; by default in the `conninfo` database."""

    def run(script, conninfo=None, *, env=None, cwd=None, bindir=bindir):
        target = format_dsn(conninfo or request.getfixturevalue("conninfo"))
        hidden = ["-v", "HIDE_TABLEAM=on", "-v", "HIDE_TOAST_COMPRESSION=on"]
        return subprocess.run(
            [bindir / "psql", "-X", "-a", "-q", "-d", target, *hidden],
            input=script,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env={**regress_env, **(env or {})},
            cwd=cwd,
            timeout=120,
        ).stdout

    return run
