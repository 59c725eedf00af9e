"""Endpoints as pg_regress treats them: it drops what is in its way, and leaves what it made."""

import os
import re
import shlex
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from pgregress.host.processes import wait_until
from pgregress.model.errors import harness_error
from pgregress.model.options import EndpointSpec
from pgregress.model.progress import Progress
from pgregress.model.regress_flags import RegressFlags
from pgregress.server.admin import PATIENCE, Admin, identifier, literal
from pgregress.server.base import Database, Endpoint, Paths, Recovery
from pgregress.server.databases import apply_settings
from pgregress.server.environment import without_libpq
from pgregress.server.factory import check_platform
from pgregress.server.session_settings import INTERVAL_STYLE_OPTION, Session, wanted_settings
from pgregress.wire.errors import ConnectError, WireError

if TYPE_CHECKING:
    from pgregress.server.private.server import OwnEndpoint

_UNSET = ("LANGUAGE", "LC_ALL", "PGDATABASE", "PGCLIENTENCODING")
_NAMES_A_SERVER = ("PGHOST", "PGHOSTADDR", "PGSERVICE")
_SOCKET_FOLDERS = ("/var/run/postgresql", "/tmp")
_RECOVERY_TIMEOUT = 30.0


class RegressEndpoint(Endpoint):
    """The server that libpq's variables name. Call `prepare` first."""

    _database: Database
    _private: "OwnEndpoint | None" = None

    def __init__(self, flags: RegressFlags, progress: Progress) -> None:
        super().__init__(EndpointSpec(dbname=flags.dbnames[0]), progress)
        self._flags = flags
        self.env = _environment(flags)
        self._is_gone = False

    def prepare(self, psql: Path | None) -> Database:
        """Makes the databases, roles and extensions, once for the whole run."""
        flags = self._flags
        conninfo = self._reach(psql)
        first = self.dbname if flags.use_existing else "postgres"
        with Admin({**conninfo, "dbname": first}, self.env) as admin:
            try:
                facts = admin.address(), admin.server_version(), admin.platform()
            except ConnectError as error:
                if not flags.use_existing:
                    raise harness_error(str(error)) from None
                facts = "", "", ""  # each test will fail, and its result will say why
            if not flags.use_existing:
                _recreate(admin, flags)
        conninfo["dbname"] = self.dbname
        self._database = Database(conninfo, self.env, self.dbname, *facts, flags.temp_instance)
        return self._database

    def announcement(self) -> str:
        host = self.env.get("PGHOST", self.env.get("PGHOSTADDR", "Unix socket"))
        port = f"port {self.env['PGPORT']}" if "PGPORT" in self.env else "default port"
        return f"using postmaster on {host}, {port}"

    @contextmanager
    def database(
        self, snapshot: str | None = None, scripts: Iterable[bytes] = ()
    ) -> Iterator[Database]:
        yield self._database

    @contextmanager
    def paths(
        self, srcdir: Path, builddir: Path, dlpath: Path | None, scripts: Iterable[bytes]
    ) -> Iterator[Paths]:
        find = self._private.paths if self._private else super().paths
        with find(srcdir, self._flags.outputdir, dlpath, scripts) as paths:
            yield paths

    def recover(self) -> Recovery:
        """Gives a crashed server time to come back. If it does not, tests run and fail."""
        probe = Admin(self._database.conninfo, self.env)
        if self._database.server_version and not self._is_gone:
            self._is_gone = not wait_until(probe.answers, _RECOVERY_TIMEOUT, pause=0.1)
        return Recovery(up=True)

    def _check_session(self, database: Database, env: Mapping[str, str]) -> Session:
        options = f"{self.env.get('PGOPTIONS', '')} {INTERVAL_STYLE_OPTION}"
        return Session({**env, "PGOPTIONS": options}, wanted_settings(env))

    def _reach(self, psql: Path | None) -> dict[str, str]:
        """Our libpq's default socket need not be that of the user's own PostgreSQL."""
        if any(map(self.env.get, _NAMES_A_SERVER)):
            return {}
        if psql:
            return _default_socket(psql, self.env)
        socket = f".s.PGSQL.{self.env.get('PGPORT') or 5432}"
        folders = [each for each in _SOCKET_FOLDERS if Path(each, socket).exists()]
        return {"host": folders[0]} if folders else {}


class TemporaryInstance(RegressEndpoint):
    """A private server, treated in the same way."""

    _private: "OwnEndpoint"

    def __init__(self, flags: RegressFlags, progress: Progress, private: "OwnEndpoint") -> None:
        super().__init__(flags, progress)
        self._private = private
        self.log = private.log

    def prepare(self, psql: Path | None) -> Database:
        with self._private.database() as started:
            kept = {name: self.env[name] for name in self.env.keys() & {"PGOPTIONS"}}
            pointers = dict(started.env.items() - without_libpq(started.env).items())
            self.env = without_libpq(self.env) | kept | pointers
            self._database = replace(super().prepare(psql), description=started.description)
        return self._database

    def announcement(self) -> str:
        cluster = self._private.cluster
        pid = int((cluster.data / "postmaster.pid").read_bytes().split()[0])
        return f"using temp instance on port {cluster.address.port} with PID {pid}"

    def recover(self) -> Recovery:
        return self._private.recover()


@contextmanager
def temporary_instance(flags: RegressFlags, progress: Progress) -> Iterator[TemporaryInstance]:
    """Only launches it. Its log is left in the output folder."""
    from pgregress.server.private.recipe import Recipe
    from pgregress.server.private.server import OwnEndpoint

    check_platform()
    for name in flags.temp_configs:
        try:
            open(name, "rb").close()
        except OSError as error:
            cause = f'could not open "{name}" to read extra config: {error.strerror}'
            raise harness_error(cause) from None
    spec = EndpointSpec(
        dbname=flags.dbnames[0],
        bindir=flags.bindir,
        port=flags.port or (0 if flags.host and not flags.host.startswith("/") else None),
        config_files=tuple(map(Path, flags.temp_configs)),
        settings=(("log_min_messages", "debug5"),) if flags.debug else (),
        initdb_options=_initdb_options(_environment(flags)),
    )
    (flags.outputdir / "log").mkdir(exist_ok=True)
    with OwnEndpoint.launched(Recipe.of(spec, progress), progress, None) as private:
        try:
            yield TemporaryInstance(flags, progress, private)
        finally:
            private.log.save(flags.outputdir / "log/postmaster.log")


def _environment(flags: RegressFlags) -> dict[str, str]:
    env = {name: value for name, value in os.environ.items() if name not in _UNSET}
    if flags.no_locale:
        env = {name: env[name] for name in env if name != "LANG" and not name.startswith("LC_")}
    if flags.host is not None:
        env.pop("PGHOSTADDR", None)
    chosen = {
        "LC_MESSAGES": "C",
        "PGCLIENTENCODING": flags.encoding,
        "PGHOST": flags.host,
        "PGPORT": flags.port,
        "PGUSER": flags.user,
    }
    return env | {name: str(value) for name, value in chosen.items() if value is not None}


def _initdb_options(env: Mapping[str, str]) -> tuple[str, ...]:
    """What initdb would take from the environment, spelled out so that a cache can go by it."""
    categories = ("LC_COLLATE", "LC_CTYPE", "LC_MONETARY", "LC_NUMERIC", "LC_TIME")
    own = [
        f"--{each.lower().replace('_', '-')}={env[each]}" for each in categories if env.get(each)
    ]
    try:
        extra = shlex.split(env.get("PG_TEST_INITDB_EXTRA_OPTS", ""))
    except ValueError as error:
        raise harness_error(f"cannot read PG_TEST_INITDB_EXTRA_OPTS: {error}") from None
    return f"--locale={env.get('LANG') or 'C'}", "--lc-messages=C", *own, *extra


def _default_socket(psql: Path, env: Mapping[str, str]) -> dict[str, str]:
    command = [str(psql), "-X", "-w", "-d", "postgres", "-c", r"\echo :PORT :HOST"]
    answer = subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True)
    if answer.returncode:
        # A socket that refuses us is still the right one, and our own connection will say why.
        refused = re.search(rb'socket "(.*)/\.s\.PGSQL\.([0-9]+)"', answer.stderr)
        if not refused:
            raise harness_error(os.fsdecode(answer.stderr).strip())
        return {"host": os.fsdecode(refused[1]), "port": os.fsdecode(refused[2])}
    port, _, host = os.fsdecode(answer.stdout).strip().partition(" ")
    return {"host": host, "port": port}


def _recreate(admin: Admin, flags: RegressFlags) -> None:
    databases, roles = ([*map(identifier, each)] for each in (flags.dbnames, flags.roles))
    _must(admin, (f"DROP DATABASE IF EXISTS {name}" for name in databases))
    _must(admin, (f"DROP ROLE IF EXISTS {name}" for name in roles))
    clauses = f" ENCODING {literal(flags.encoding)}" if flags.encoding else ""
    clauses += " LOCALE 'C'" if flags.no_locale else ""
    extensions = [f"CREATE EXTENSION IF NOT EXISTS {identifier(each)}" for each in flags.extensions]
    for name in flags.dbnames:
        _must(admin, [f"CREATE DATABASE {identifier(name)} TEMPLATE template0{clauses}"])
        apply_settings(admin, name)
        with admin.into(name) as inside:
            _must(inside, extensions)
    for role in roles:
        _must(admin, [f"CREATE ROLE {role} LOGIN"])
        _must(admin, (f"GRANT ALL ON DATABASE {name} TO {role}" for name in databases))


def _must(admin: Admin, statements: Iterable[str]) -> None:
    for sql in statements:
        try:
            admin.query(sql, PATIENCE)
        except WireError as error:
            raise harness_error(f"command failed: {sql}\n{error}") from None
