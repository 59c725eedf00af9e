"""This module uses a server as pg_regress does: it drops what is in its way and never tidies."""

import dataclasses
import os
import re
import shlex
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from pgregress.host.processes import run_briefly, wait_until
from pgregress.model.errors import harness_error
from pgregress.model.options import Options
from pgregress.model.progress import Progress
from pgregress.model.regress_flags import RegressFlags
from pgregress.server.admin import LONG_TIMEOUT, Admin, identifier, literal
from pgregress.server.base import Database, Lease, LeaseRequest, Recovery, Server
from pgregress.server.databases import apply_settings
from pgregress.server.environment import without_libpq
from pgregress.server.factory import check_platform
from pgregress.server.log import DATA
from pgregress.server.private.cluster import Cluster
from pgregress.server.private.recipe import Recipe
from pgregress.server.private.server import PrivateLease, PrivateServer
from pgregress.server.session_settings import (
    INTERVAL_STYLE_OPTION,
    SessionSettings,
    wanted_settings,
)
from pgregress.wire.errors import ConnectError, WireError

_UNSET = ("LANGUAGE", "LC_ALL", "PGDATABASE", "PGCLIENTENCODING")
_NAMES_A_SERVER = ("PGHOST", "PGHOSTADDR", "PGSERVICE")
_SOCKET_FOLDERS = ("/var/run/postgresql", "/tmp")
_RECOVERY_TIMEOUT = 30.0


class RegressServer(Server):
    """This is the server that libpq's variables name, or a temporary instance.

    It has one database for the whole run. Call `prepare` before taking the lease.
    """

    _lease: Lease
    keeps_cluster = True  # pg_regress removes a temporary instance only if all went well.

    def __init__(self, flags: RegressFlags, options: Options, stack: ExitStack) -> None:
        """Launch the temporary instance, if there is to be one. `stack` removes it in the end."""
        super().__init__(options, Progress())
        self._flags, self._stack = flags, stack
        if flags.extension_dirs and not flags.temp_instance:
            raise harness_error("--extension-dir is for a private server", "add --temp-instance")
        self._env = _environment(flags)
        self._request = LeaseRequest(flags.inputdir, flags.outputdir)
        self._private = self._launch() if flags.temp_instance else None
        self._instance: PrivateLease | None = None

    def prepare(self, psql: Path | None) -> Database:
        """Make the databases, roles and extensions."""
        flags = self._flags
        if self._private:
            self._instance = self._stack.enter_context(self._private.lease(self._request))
            started = self._instance.database
            kept = {name: self._env[name] for name in self._env.keys() & {"PGOPTIONS"}}
            pointers = dict(started.env.items() - without_libpq(started.env).items())
            self._env = without_libpq(self._env) | kept | pointers
        conninfo = self._socket_keywords(psql)
        first = self.dbname if flags.use_existing else "postgres"
        with Admin({**conninfo, "dbname": first}, self._env) as admin:
            try:
                facts = admin.address(), admin.server_version(), admin.platform()
            except ConnectError as error:
                if not flags.use_existing:
                    raise harness_error(str(error)) from None
                facts = "", "", ""  # Each test will fail, and its result will say why.
            if not flags.use_existing:
                _recreate(admin, flags)
        conninfo["dbname"] = self.dbname
        if self._instance:
            database = replace(started, conninfo=conninfo, env=self._env)
            self._lease = dataclasses.replace(self._instance, database=database)
        else:
            folders = self.folders(self._request)
            database = Database(
                conninfo, self._env, self.dbname, *facts, bindir=flags.bindir, folders=folders
            )
            self._lease = _BorrowedLease(database)
        return database

    def announcement(self) -> str:
        if self._instance:
            cluster = self._instance.cluster
            pid = int((cluster.data / "postmaster.pid").read_bytes().split()[0])
            return f"using temp instance on port {cluster.address.port} with PID {pid}"
        host = self._env.get("PGHOST", self._env.get("PGHOSTADDR", "Unix socket"))
        port = f"port {self._env['PGPORT']}" if "PGPORT" in self._env else "default port"
        return f"using postmaster on {host}, {port}"

    @contextmanager
    def lease(self, request: LeaseRequest) -> Iterator[Lease]:
        yield self._lease

    def session_settings(self, database: Database, env: Mapping[str, str]) -> SessionSettings:
        options = f"{self._env.get('PGOPTIONS', '')} {INTERVAL_STYLE_OPTION}"
        return SessionSettings(wanted_settings(env), wanted_settings(env), {"PGOPTIONS": options})

    def _launch(self) -> PrivateServer:
        flags = self._flags
        check_platform()
        for name in flags.temp_configs:
            try:
                open(name, "rb").close()
            except OSError as error:
                cause = f'could not open "{name}" to read extra config: {error.strerror}'
                raise harness_error(cause) from None
        options = replace(
            self.options,
            bindir=flags.bindir,
            port=flags.port or (0 if flags.host and not flags.host.startswith("/") else None),
            extension_dir=flags.extension_dirs,
            config_files=tuple(map(Path, flags.temp_configs)),
            settings=(("log_min_messages", "debug5"),) if flags.debug else (),
            initdb_options=_initdb_options(self._env),
        )
        log = flags.outputdir / "log/postmaster.log"
        log.parent.mkdir(exist_ok=True)
        server = PrivateServer(Recipe.of(options, self.progress), self.progress, self._stack)
        assert flags.temp_instance
        _clear(data := flags.temp_instance / DATA)
        cluster = server.launch_early(None)
        data.symlink_to(cluster.data)
        self._stack.callback(self._leave, cluster, data)
        self._stack.callback(lambda: log.write_bytes(cluster.log.text()))
        return server

    def _leave(self, cluster: Cluster, data: Path) -> None:
        """Put the cluster in the place of the link to it, or else remove the link."""
        data.unlink(missing_ok=True)
        if self.keeps_cluster and self._instance:
            cluster.copy_to(data)
        with suppress(OSError):
            data.parent.rmdir()

    def _socket_keywords(self, psql: Path | None) -> dict[str, str]:
        """Return keywords for the user's default socket, which need not be our libpq's default."""
        if any(map(self._env.get, _NAMES_A_SERVER)):
            return {}
        if psql:
            return _default_socket(psql, self._env)
        socket = f".s.PGSQL.{self._env.get('PGPORT') or 5432}"
        folders = [each for each in _SOCKET_FOLDERS if Path(each, socket).exists()]
        return {"host": folders[0]} if folders else {}


@dataclass
class _BorrowedLease(Lease):
    is_gone: bool = False

    def recover(self) -> Recovery:
        """Give a crashed server time to come back. If it does not, the tests run and fail."""
        probe = Admin(self.database.conninfo, self.database.env)
        if self.database.server_version and not self.is_gone:
            self.is_gone = not wait_until(probe.answers, _RECOVERY_TIMEOUT, pause=0.1)
        return Recovery(up=True)


def _clear(data: Path) -> None:
    """Remove the cluster that an earlier run left, but nothing else."""
    data.parent.mkdir(parents=True, exist_ok=True)
    if data.is_symlink():
        data.unlink()
    elif (data / "postmaster.pid").exists():
        fix = "stop that server, or remove the folder"
        raise harness_error("a server may be running on this cluster", fix, data)
    elif (data / "PG_VERSION").exists():
        shutil.rmtree(data)
    elif data.exists():
        data.rmdir()


def _environment(flags: RegressFlags) -> dict[str, str]:
    env = {name: value for name, value in os.environ.items() if name not in _UNSET}
    with suppress(OSError):
        # In the C locale Python sets LC_CTYPE for itself. Only the system has the user's value.
        entries = os.fsdecode(Path("/proc/self/environ").read_bytes()).split("\0")
        env.pop("LC_CTYPE", None)
        env.update(each.partition("=")[::2] for each in entries if each.startswith("LC_CTYPE="))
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
    """Return as flags what initdb would read from the environment, so that a cache key has it."""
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
    answer = run_briefly(command, env=env)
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
    _run_all(admin, (f"DROP DATABASE IF EXISTS {name}" for name in databases))
    _run_all(admin, (f"DROP ROLE IF EXISTS {name}" for name in roles))
    clauses = f" ENCODING {literal(flags.encoding)}" if flags.encoding else ""
    clauses += " LOCALE 'C'" if flags.no_locale else ""
    extensions = [f"CREATE EXTENSION IF NOT EXISTS {identifier(each)}" for each in flags.extensions]
    for name in flags.dbnames:
        _run_all(admin, [f"CREATE DATABASE {identifier(name)} TEMPLATE template0{clauses}"])
        apply_settings(admin, name)
        with admin.into(name) as inside:
            _run_all(inside, extensions)
    for role in roles:
        _run_all(admin, [f"CREATE ROLE {role} LOGIN"])
        _run_all(admin, (f"GRANT ALL ON DATABASE {name} TO {role}" for name in databases))


def _run_all(admin: Admin, statements: Iterable[str]) -> None:
    for sql in statements:
        try:
            admin.query(sql, LONG_TIMEOUT)
        except WireError as error:
            raise harness_error(f"command failed: {sql}\n{error}") from None
