"""This module gives each test its client's options, its environment and its expected files."""

from functools import cache, partial
from pathlib import Path

from msgspec.structs import replace

from pgregress.engine.finish import Run
from pgregress.engine.job import Job
from pgregress.kinds.registry import KINDS
from pgregress.model.errors import harness_error
from pgregress.model.options import Options, Protocol
from pgregress.model.plan import Plan, PlannedTest
from pgregress.model.report import EndpointInfo
from pgregress.model.transcript import Transcript
from pgregress.psql.client import ClientOptions, RealPsql, find_psql
from pgregress.psql.versions import choose_version
from pgregress.server.base import Database, Server
from pgregress.server.environment import named_for, regress_environment
from pgregress.server.session_settings import SessionSettings
from pgregress.suite.expected import ExpectedFiles

NULL = b"[NULL]"  # Where values are compared, psql's empty text for NULL would hide a difference.

# pg_regress sets these so that `\d+` prints the same whatever the server's defaults are.
_VARIABLES = {"HIDE_TABLEAM": "on", "HIDE_TOAST_COMPRESSION": "on"}


def endpoint_info(database: Database, settings: SessionSettings) -> EndpointInfo:
    return EndpointInfo(
        description=database.description,
        private=database.private,
        server_version=database.server_version,
        major=database.major,
        database=database.name,
        settings=settings.shown,
        applied_with_set=list(settings.assignments),
        not_applied=settings.not_applied,
        session_resets=list(settings.reset_sql),
    )


class JobMaker:
    def __init__(
        self, run: Run, options: Options, server: Server, fallback_psql: RealPsql | None
    ) -> None:
        self._run, self._plan, self._policy = run, run.plan, run.policy
        self._options, self._server, self._fallback_psql = options, server, fallback_psql
        folders = [*run.plan.expected_dirs, run.plan.suite_dir / "expected"]
        self._expected = ExpectedFiles.within(folders, run.plan.suite_dir / "resultmap")
        self._real_psql = cache(partial(find_psql, options.psql, launcher=options.launcher))

    def client_for(self, database: Database) -> ClientOptions:
        plan, options, policy = self._plan, self._options, self._policy
        env = regress_environment(database, options.env)
        settings = self._server.session_settings(database, env)
        sends_files = options.client_copy or options.client_inserts
        if options.uses_real_psql and sends_files:
            raise harness_error(
                "a real psql cannot send the suite's data files for the server",
                "use the built-in client, or --server-srcdir",
            )
        # A generated script says in its own text how each statement is to be sent.
        protocol = Protocol.SIMPLE if policy.generated else options.protocol or Protocol.SIMPLE
        if protocol is Protocol.BINARY and not policy.keeps_values:
            protocol = Protocol.EXTENDED
        if options.uses_real_psql and protocol is not Protocol.SIMPLE:
            cause = f"a real psql cannot send scripts by the {protocol} protocol"
            raise harness_error(cause, "use the built-in client, or --protocol simple")
        workdir = plan.workdir or plan.suite_dir
        client = ClientOptions(
            database.conninfo,
            settings.environment(env),
            workdir,
            _VARIABLES,
            choose_version(options.psql_version, plan.upstream_tag, database.server_version),
            setup_sql=settings.setup_sql,
            assignments=settings.assignments,
            one_connection=options.serial,
            client_copy_dir=Path(database.folders.srcdir) if sends_files else None,
            client_copy_inserts=options.client_inserts,
            protocol=protocol,
            null=NULL if policy.against_reference else None,
            keeps_values=policy.keeps_values,
            takes_any_bytes=policy.like_pg_regress,
            results_folders=() if policy.like_pg_regress else _results_folders(plan),
            is_disposable=not database.journal,
            fallback_psql=self._fallback_psql,
        )
        if options.uses_real_psql:
            client = replace(client, psql=self._real_psql(database.bindir))
        return client

    def endpoint(self, database: Database, client: ClientOptions) -> EndpointInfo:
        env = regress_environment(database, self._options.env)
        info = endpoint_info(database, self._server.session_settings(database, env))
        info.client, info.protocol = "psql" if client.psql else "builtin", client.protocol.value
        info.psql_version = client.psql.version if client.psql else str(client.version)
        return info

    def job(
        self,
        test: PlannedTest,
        database: Database,
        client: ClientOptions,
        recorded: Transcript | None = None,
    ) -> Job:
        policy, timeout = self._policy, self._options.timeout
        major = None if policy.like_pg_regress else database.major
        expected = self._expected.candidates(test.name, major, database.platform)
        timeout = test.timeout if timeout is None else timeout
        if not KINDS[test.kind].has_regress_settings:
            env = regress_environment(database, self._options.env, with_settings=False)
            client = replace(client, env=env, setup_sql=(), assignments={})
        silence = self._options.blocked_after
        silence = test.blocked_after if silence is None else silence
        env = named_for(client.env, test.name)
        client = replace(client, env=env, timeout=timeout, blocked_after=silence)
        expected = expected if policy.judges else ()
        test = test.masked_by(self._options)
        return Job(test, expected, database, client, policy, self._run.folder, recorded)


def _results_folders(plan: Plan) -> list[Path]:
    return [folder / "results" for folder in {plan.workdir or plan.suite_dir, plan.suite_dir}]
