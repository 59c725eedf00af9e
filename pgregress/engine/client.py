"""Runs one test's script in one database, with the built-in client or a real psql."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import pgregress.psql.reader  # noqa: F401  (loaded once here, not in each forked worker)
from pgregress.engine.workers import Event, Line
from pgregress.model.errors import harness_error
from pgregress.model.options import RunOptions
from pgregress.model.plan import Plan, PlannedTest
from pgregress.model.report import EndpointInfo
from pgregress.model.transcript import Transcript
from pgregress.psql.client import ClientOptions, Supervisor, run_script
from pgregress.psql.versions import NEWEST, OLDEST_MAJOR, Version, parse_version
from pgregress.server.admin import Admin
from pgregress.server.base import Database, Endpoint, Paths
from pgregress.server.environment import named_for, regress_environment
from pgregress.server.remote.journal import Journal

if TYPE_CHECKING:
    from pgregress.kinds.script.real_psql import RealPsql

# pg_regress sets these so that `\d+` prints the same whatever the server's defaults are.
_VARIABLES = {"HIDE_TABLEAM": "on", "HIDE_TOAST_COMPRESSION": "on"}


@dataclass(frozen=True, slots=True)
class Client:
    options: ClientOptions
    info: EndpointInfo
    journal: Journal
    timeout: float | None = None  # over each test's own
    psql: "RealPsql | None" = None  # in place of the built-in client
    psql_for: frozenset[str] | None = None  # the tests that get it, if not all do
    connections: int | None = None  # how many tests the server has room for, if it tells
    goes_on: bool = True  # after a lost connection, which would end psql
    # Transcripts of tests whose work the database already holds, by name.
    recorded: Mapping[str, Transcript] = field(default_factory=dict)

    def run(self, test: PlannedTest, script: bytes, line: Line, spare_core: bool) -> Transcript:
        if test.name in self.recorded:
            return self.recorded[test.name]
        options = replace(
            self.options,
            env=named_for(self.options.env, test.name),
            timeout=test.timeout if self.timeout is None else self.timeout,
            spare_core=spare_core,
        )
        psql = self.psql if self.psql_for is None or test.name in self.psql_for else None
        run = psql.run if psql else run_script
        return run(script, options, _Supervisor(self.journal, line, self.goes_on))


class _Supervisor(Supervisor):
    def __init__(self, journal: Journal, line: Line, goes_on: bool) -> None:
        self._journal = journal
        self._line = line
        self._goes_on = goes_on

    def recover(self) -> bool:
        return self._line.ask(Event.LOST_CONNECTION) and self._goes_on

    def sending(self, sql: bytes) -> AbstractContextManager[object]:
        # If its answer went unread, the server would keep an object that no journal names.
        return self._line.shielded() if self._journal.may_record(sql) else nullcontext()

    def command_succeeded(self, tag: bytes, sql: bytes) -> None:
        self._journal.command_succeeded(tag, sql)

    def transaction_ended(self) -> None:
        self._journal.transaction_ended()


def client_for(
    endpoint: Endpoint, database: Database, paths: Paths, plan: Plan, options: RunOptions
) -> Client:
    session = endpoint.session(
        database, regress_environment(database, paths, plan.env + options.env)
    )
    version = psql_version(options.psql_version, plan.upstream_tag, database.server_version)
    psql = None
    if options.client == "psql" or options.psql:
        from pgregress.kinds.script.real_psql import find_psql

        if options.client_copy or options.client_inserts:
            raise harness_error(
                "a real psql cannot send the suite's data files for the server",
                "use the built-in client, or --server-srcdir",
            )
        psql = find_psql(options.psql, database.bindir)
    info = EndpointInfo(
        description=database.description,
        private=database.private,
        server_version=database.server_version,
        major=database.major,
        database=database.name,
        client="psql" if psql else "builtin",
        psql_version=psql.version if psql else str(version),
        settings=session.settings,
        applied_with_set=session.applied_with_set,
        not_applied=session.not_applied,
    )
    client_options = ClientOptions(
        database.conninfo,
        session.env,
        plan.workdir or plan.suite_dir,
        _VARIABLES,
        version,
        setup_sql=session.setup_sql,
        one_connection=options.serial,
        client_copy_dir=Path(paths.srcdir)
        if options.client_copy or options.client_inserts
        else None,
        client_copy_inserts=options.client_inserts,
    )
    journal = database.journal.offline() if options.serial else database.journal
    together = not options.serial and any(len(group) > 1 for group in plan.groups)
    connections = _room_for_tests(database) if together else None
    return Client(client_options, info, journal, options.timeout, psql, connections=connections)


def _room_for_tests(database: Database) -> int | None:
    """Some connections are left spare, for `\\c`, for look-ups and for backends that are ending."""
    with Admin(database.conninfo, database.env) as admin:
        free = admin.free_connections()
    return None if free is None else max(1, free * 3 // 4)


def psql_version(asked: str | None, upstream_tag: str | None, server_version: str) -> Version:
    """Which psql to be: the one that is likeliest to have written the expected files."""
    if asked and not parse_version(asked):
        raise harness_error(
            f'pgregress cannot stand in for psql "{asked}"',
            f"name a version from {OLDEST_MAJOR} to {NEWEST}, or use --client psql",
        )
    known = (parse_version(text) for text in (asked, upstream_tag, server_version) if text)
    return next(filter(None, known), NEWEST)
