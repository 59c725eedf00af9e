"""This is the pytest plugin. Every session loads it, so it imports the rest only on use."""

from __future__ import annotations  # An old pytest lacks the types that are named here.

import shlex
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, chdir, contextmanager
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    import psycopg

    from pgregress.model.options import Options, Selection
    from pgregress.server.base import Template

# Each is a flag, --pgregress-NAME, and a key of the configuration file, pgregress_NAME.
_SETTINGS = {
    "campaign": "collect this campaign's tests: a name under schedules/, or a path",
    "suite": "collect the tests of this plain folder, which has sql/ and expected/",
    "dsn": "run them on this endpoint, not on a private server",
    "pg": "the private server's version",
    "options": "more flags of `pgregress run`, in one string",
    "shards": "split the suite into this many independent runs, for pytest-xdist to spread",
}


@dataclass(frozen=True)
class PrivateDatabase:
    """A PrivateDatabase says how a superuser reaches the database of a private server."""

    dsn: str
    conninfo: dict[str, str]  # The same address, as libpq keywords.
    # This is for psql and other programs. pytest would print its secrets along with a failure.
    env: dict[str, str] = field(repr=False)
    version: str
    bindir: Path

    def connect(self, **keywords: Any) -> psycopg.Connection:
        """Return a new psycopg connection. The keywords are those of `psycopg.connect`."""
        import psycopg

        from pgregress.wire.sockets import with_libpq_variables

        return with_libpq_variables(self.env, lambda: psycopg.connect(self.dsn, **keywords))


class _AsCompiled:
    """This finder keeps pytest from rewriting this package's asserts, as it does a plugin's.

    Where pytest cannot cache the result, that would take seconds of every session.
    """

    def find_spec(
        self, name: str, path: Sequence[str] | None, _: object = None
    ) -> ModuleSpec | None:
        return PathFinder.find_spec(name, path) if name.startswith("pgregress.") else None


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    finder = _AsCompiled()
    sys.meta_path.insert(0, finder)
    early_config.add_cleanup(lambda: sys.meta_path.remove(finder))


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("pgregress", "golden-file SQL tests")
    group.addoption("--pgregress", action="store_true", help="collect what `pgregress run` runs")
    for name, text in _SETTINGS.items():
        group.addoption(f"--pgregress-{name}", metavar=name.upper(), help=text)
        parser.addini(f"pgregress_{name}", text)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "pgregress: a SQL file, or a slice of one")


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    config = session.config
    by_flag = any(map(config.getoption, ("pgregress", "pgregress_campaign", "pgregress_suite")))
    if not (by_flag or _setting(config, "campaign") or _setting(config, "suite")):
        return
    if int(pytest.__version__.partition(".")[0]) < 8:
        raise pytest.UsageError(f"pgregress needs pytest 8 or newer, not {pytest.__version__}")
    from pgregress.model.errors import HarnessError
    from pgregress.pytest_suite import SuitePlugin
    from pgregress.runs.folder import invalidating

    shards = _setting(config, "shards") or "1"
    if not shards.isdecimal() or not int(shards):
        raise pytest.UsageError(f'pgregress: "{shards}" is not a number of shards')
    try:
        selection, options = _parse_settings(config)
        with invalidating(options.out):
            plugin = SuitePlugin(config, selection, options, int(shards), by_flag)
    except (HarnessError, OSError) as error:
        raise pytest.UsageError(f"pgregress: {error}") from None
    config.pluginmanager.register(plugin, "pgregress-suite")


@pytest.fixture(scope="session")
def _pgregress_template(request: pytest.FixtureRequest) -> Iterator[Template]:
    from msgspec.structs import replace

    from pgregress.model.errors import HarnessError
    from pgregress.model.progress import Progress
    from pgregress.suite.planning import plan_with_no_tests
    from pgregress.workflows.databases import migrated_template

    try:
        selection, flags = _parse_settings(request.config)
        if not (selection.campaign or selection.suite or (selection.cwd / "schedules").is_dir()):
            selection = replace(selection, cwd=request.config.rootpath)
        plan = plan_with_no_tests(selection, Progress())
        with migrated_template(plan, flags, Progress()) as template:
            yield template
    except HarnessError as error:
        raise pytest.fail.Exception(f"pgregress: {error}", pytrace=False) from None


@contextmanager
def _copy_of(template: Template) -> Iterator[PrivateDatabase]:
    from pgregress.wire.dsn import format_dsn

    with template.lease() as lease:
        database = lease.database
        assert database.bindir
        conninfo, env = dict(database.conninfo), {**database.env, "PGDATABASE": database.name}
        yield PrivateDatabase(
            format_dsn(conninfo), conninfo, env, database.server_version, database.bindir
        )


@pytest.fixture(scope="session")
def pgregress_server(_pgregress_template: Template) -> Iterator[PrivateDatabase]:
    """Give the session a private PostgreSQL with the migrated schema, even if there is a DSN."""
    with _copy_of(_pgregress_template) as database:
        yield database


@pytest.fixture
def pgregress_database(_pgregress_template: Template) -> Iterator[PrivateDatabase]:
    """Give the test its own copy of the migrated database, which it may commit to."""
    with _copy_of(_pgregress_template) as database:
        yield database


@pytest.fixture
def pgregress_connection(pgregress_server: PrivateDatabase) -> Iterator[psycopg.Connection]:
    """Give a psycopg connection to that server, in a transaction that is always rolled back."""
    with pgregress_server.connect() as connection, _rolled_back(connection):
        yield connection


@pytest.fixture(scope="session")
def pgregress_transaction(
    pgregress_server: PrivateDatabase,
) -> Iterator[Callable[[], AbstractContextManager[psycopg.Connection]]]:
    """Give a function for `with`, whose block is rolled back. Hypothesis needs one per example."""
    connections = [pgregress_server.connect()]

    def transaction() -> AbstractContextManager[psycopg.Connection]:
        if connections[-1].closed:
            connections.append(pgregress_server.connect())
        return _rolled_back(connections[-1])

    yield transaction
    connections[-1].close()


@contextmanager
def _rolled_back(connection: psycopg.Connection) -> Iterator[psycopg.Connection]:
    import psycopg

    with connection.transaction(force_rollback=True):  # Within it, psycopg refuses `commit()`.
        connection.execute("SAVEPOINT pgregress")
        yield connection
        try:
            if not connection.closed:
                connection.execute("ROLLBACK TO SAVEPOINT pgregress")
        except psycopg.Error:
            cause = "the test ended its transaction, so what it did may not have been rolled back"
            raise pytest.fail.Exception(f"pgregress: {cause}", pytrace=False) from None


def _setting(config: pytest.Config, name: str) -> str | None:
    given: str | None = config.getoption(f"pgregress_{name}")
    return config.getini(f"pgregress_{name}") or None if given is None else given


def _parse_settings(config: pytest.Config) -> tuple[Selection, Options]:
    """Parse the settings. Paths start beside the configuration file, or where pytest began."""
    from pgregress.cli.parsing import as_flags, parse_flags
    from pgregress.model.errors import harness_error

    configured = any(config.getini(f"pgregress_{name}") for name in _SETTINGS)
    root = config.rootpath if configured else config.invocation_params.dir
    chosen = {name: _setting(config, name) for name in ("campaign", "suite", "dsn", "pg")}
    campaign, suite = map(config.getoption, ("pgregress_campaign", "pgregress_suite"))
    if campaign or suite:
        chosen |= {"campaign": campaign, "suite": suite and config.invocation_params.dir / suite}
    try:
        more = shlex.split(config.getini("pgregress_options"))
        more += shlex.split(config.getoption("pgregress_options") or "")
    except ValueError as error:
        raise harness_error(f"cannot read the options: {error}") from None
    with chdir(root):
        return parse_flags([*more, *as_flags(chosen, root)], root)
