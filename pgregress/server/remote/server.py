"""The server that a DSN names."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from pgregress.host.processes import wait_until
from pgregress.model.errors import HarnessError, Problem, harness_error
from pgregress.model.options import EndpointSpec
from pgregress.model.progress import Progress
from pgregress.model.text import shown
from pgregress.server.admin import Admin
from pgregress.server.base import Database, Endpoint, Recovery
from pgregress.server.databases import apply_settings, create_extensions
from pgregress.server.environment import for_database, without_locale_vars
from pgregress.server.remote import scratch_database
from pgregress.server.remote.cleanup import journalled
from pgregress.server.remote.journal import Journal
from pgregress.wire.dsn import parse_dsn
from pgregress.wire.errors import ConnectError, WireError

RECOVERY_TIMEOUT = 30.0
RESTART_AFTER = 3.0  # seconds that a server gets to come back by itself, given --restart-command

_PROBE_TIMEOUT = 3.0
# Passed on to the tests' environment, so that `\! psql` reaches the same server. None is a secret.
_SHARED_KEYWORDS = ("host", "hostaddr", "port", "user", "service", "sslmode", "passfile")


class RemoteEndpoint(Endpoint):
    def __init__(self, spec: EndpointSpec, progress: Progress, usual_dbname: str) -> None:
        """`usual_dbname` is the one that the tests were written for."""
        super().__init__(spec, progress)
        self._usual_dbname = usual_dbname
        self._conninfo = parse_dsn(spec.dsn or "")
        self._env = _pointing_at(self._conninfo, without_locale_vars(os.environ))
        # As a keyword it would replace pg_regress's options instead of adding to them.
        if options := self._conninfo.pop("options", None):
            self._env["PGOPTIONS"] = options
        self._journal = Journal()
        if spec.settings or spec.preload or spec.config_files:
            cause = "the campaign's `settings` and `preload` apply to a private server only"
            self.warn(Problem(cause, "make sure that the endpoint has them"))

    @contextmanager
    def database(
        self, snapshot: str | None = None, scripts: Iterable[bytes] = ()
    ) -> Iterator[Database]:
        with self._connect() as admin, journalled(admin, self.warn) as self._journal:
            database = self._prepare(admin, scripts)
            admin.close()  # the endpoint may take only one connection
            yield database

    def recover(self) -> Recovery:
        time.sleep(0.05)  # a server takes a moment to notice a death, and to take a new client
        command = self.spec.restart_command
        restarted = False
        if not self._comes_back(RESTART_AFTER if command else RECOVERY_TIMEOUT):
            if not (command and self._restart(command) and self._comes_back(RECOVERY_TIMEOUT)):
                return Recovery(up=False)
            restarted = True
        if self.spec.use_existing:
            return Recovery(up=True, restarted=restarted)
        # If our database has survived, so has what is in it, and loading it twice would do harm.
        with Admin(self._conninfo, self._env) as admin:
            if admin.into(self.dbname).answers():
                return Recovery(up=True)
            try:
                self._prepare(admin, ())
            except (WireError, HarnessError) as error:
                self.warn(Problem(f"the test database is lost: {error}"))
                return Recovery(up=False)
        return Recovery(up=True, restarted=True)

    def _connect(self) -> Admin:
        admin = Admin(self._conninfo, self._env)
        try:
            admin.connect()
        except ConnectError as error:
            # libpq's default, the user's name, is seldom a database; pg_regress uses "postgres".
            unnamed = "dbname" not in self._conninfo and not self.spec.use_existing
            if unnamed and "database" in str(error):
                self._conninfo["dbname"] = "postgres"
                return self._connect()
            raise harness_error(
                f"cannot connect to the endpoint: {str(error).splitlines()[0]}",
                "check the DSN and that its server is up; without one, a private server is started",
            ) from None
        return admin

    def _prepare(self, admin: Admin, scripts: Iterable[bytes]) -> Database:
        user, own_name = map(shown, (admin.connect().pg.user, admin.connect().pg.db))
        facts = f"{user}@{admin.address()}", admin.server_version(), admin.platform()
        not_applied: tuple[str, ...] = ()
        name = own_name if self.spec.use_existing else self.dbname
        if self.spec.use_existing:
            create_extensions(admin, self.spec.extensions)
        else:
            self._check_name(admin, scripts)
            not_applied = self._create(admin)
        env = for_database(self._env, self.spec)
        conninfo = {**self._conninfo, "dbname": name}
        return Database(conninfo, env, name, *facts, journal=self._journal, not_applied=not_applied)

    def _check_name(self, admin: Admin, scripts: Iterable[bytes]) -> None:
        if scratch_database.exists(admin, self.dbname):
            named = scratch_database.names_database(scripts, self.dbname)
            raise scratch_database.taken(self.dbname, named)
        usual = self._usual_dbname
        in_danger = usual != self.dbname and scratch_database.exists(admin, usual)
        if in_danger and scratch_database.names_database(scripts, usual):
            raise scratch_database.taken(usual, named_by_tests=True)

    def _create(self, admin: Admin) -> tuple[str, ...]:
        """Returns what of pg_regress's set-up the endpoint refused."""
        exact = scratch_database.create(admin, self._journal, self.dbname, self.spec)
        refused = apply_settings(admin, self.dbname)
        admin.close()
        with admin.into(self.dbname) as inside:
            try:
                reached = inside.value("SELECT current_database()") or self.dbname
                problem = "" if reached == self.dbname else f'it leads to "{reached}"'
            except ConnectError as error:
                problem = str(error).splitlines()[0]
            if problem:
                raise harness_error(
                    f'cannot use the new database "{self.dbname}": {problem}',
                    scratch_database.USE_EXISTING,
                )
            create_extensions(inside, self.spec.extensions)
        return refused if exact else ("encoding", "locale", *refused)

    def _comes_back(self, timeout: float) -> bool:
        probe = Admin(self._conninfo, self._env, _PROBE_TIMEOUT)
        if probe.answers():
            return True
        with self.progress.waiting("Waiting for the server"):
            return wait_until(probe.answers, timeout, pause=0.1)

    def _restart(self, command: str) -> bool:
        # Not a pipe, which the new server would inherit and keep open.
        with self.progress.waiting("Restarting the server"), tempfile.TemporaryFile() as output:
            process = subprocess.Popen(
                command,
                shell=True,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            # One that does not end is taken to be the server itself.
            wait_until(lambda: process.poll() is not None, RECOVERY_TIMEOUT)
            if process.returncode:
                output.seek(0)
                said = shown(output.read()[-500:]).strip()
                self.warn(Problem(f"--restart-command exited with {process.returncode}: {said}"))
        return not process.returncode


def _pointing_at(conninfo: Mapping[str, str], env: dict[str, str]) -> dict[str, str]:
    if "host" in conninfo:
        env.pop("PGHOSTADDR", None)  # it would win over the host
    return env | {f"PG{key.upper()}": conninfo[key] for key in _SHARED_KEYWORDS if key in conninfo}
