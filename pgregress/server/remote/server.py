"""A remote server is one that a DSN names. Each lease is a scratch database on it."""

import dataclasses
import os
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from pgregress.host.exceptions import problems_of
from pgregress.host.processes import wait_until
from pgregress.model.errors import HarnessError, Problem, harness_error
from pgregress.model.options import Options
from pgregress.model.progress import Progress
from pgregress.model.text import shown
from pgregress.server.admin import TIMEOUT, Admin
from pgregress.server.base import Database, Lease, LeaseRequest, Recovery, Server, Template
from pgregress.server.databases import (
    apply_settings,
    create_extensions,
    create_roles,
    properties_sql,
)
from pgregress.server.environment import with_client_encoding, without_locale_vars
from pgregress.server.journal import Journal, JournalFile
from pgregress.server.remote import commands, scratch_database
from pgregress.server.remote.cleanup import journalled, journalled_within
from pgregress.server.remote.commands import RECOVERY_TIMEOUT
from pgregress.wire.dsn import SECRET_KEYWORDS, format_dsn, parse_dsn
from pgregress.wire.errors import ConnectError, WireError

RESTART_AFTER = 3.0  # A server gets this many seconds to come back before it is restarted.

_PROBE_TIMEOUT = 3.0
# These go into the tests' environment, so that `\! psql` reaches the same server. None is a secret.
_SHARED_KEYWORDS = ("host", "hostaddr", "port", "user", "service", "sslmode", "passfile")


class RemoteServer(Server):
    def __init__(self, options: Options, progress: Progress, usual_dbname: str) -> None:
        """`usual_dbname` is the database that the tests were written for."""
        options = replace(options, use_existing=True) if options.reset_command else options
        super().__init__(options, progress)
        self._usual_dbname = usual_dbname
        self.conninfo = parse_dsn(options.dsn or "")
        self._env = without_locale_vars(os.environ)
        # A test can print its environment, so no password may stay there.
        self._inherited_password = self._env.pop("PGPASSWORD", "")
        if self._inherited_password:
            self.conninfo.setdefault("password", self._inherited_password)
        # As a keyword it would replace pg_regress's options instead of adding to them.
        if startup_options := self.conninfo.pop("options", None):
            self._env["PGOPTIONS"] = startup_options
        self._leased: set[str] = set()
        self.can_copy = not options.use_existing
        if options.settings or options.preload or options.config_files or options.extension_dir:
            cause = "`settings`, `preload`, `config` and `extension-dir` are for a private server"
            self.warn(Problem(cause, "make sure that the endpoint has them"))

    @contextmanager
    def lease(self, request: LeaseRequest) -> Iterator[Lease]:
        if self._leased and self.options.use_existing:
            raise harness_error("the DSN's own database is in use, and this needs another")
        self.reset()
        name = self.unique_name() if self._leased or request.any_name else self.dbname
        with ExitStack() as stack:
            self._leased.add(name)
            stack.callback(self._leased.remove, name)
            admin = stack.enter_context(self._connect())
            # What stays on a server that is reset before each use is not worth a warning.
            warn = (lambda *_: None) if self.options.reset_command else self.warn
            journal_file = stack.enter_context(journalled(admin, warn))
            journal = Journal(journal_file.path, admin.conninfo, admin.env)
            conninfo = self._with_password_file(admin, journal_file.password_file)
            user, own_name = map(shown, (admin.connect().pg.user, admin.connect().pg.db))
            facts = f"{user}@{admin.address()}", admin.server_version(), admin.platform()
            conninfo["dbname"] = own_name if self.options.use_existing else name
            database = Database(
                conninfo,
                with_client_encoding(_pointing_at(conninfo, self._env), self.options),
                conninfo["dbname"],
                *facts,
                folders=self.folders(request),
                journal=journal,
                protected=self._protected(admin, name),
                not_applied=self.prepare(admin, name, journal),
            )
            admin.close()  # The endpoint may take only one connection.
            stack.callback(self._reset_session, admin)
            yield _RemoteLease(database, self, stack, (journal_file,))

    def reset(self) -> None:
        """Empty the whole endpoint, if the user has said how."""
        if command := self.options.reset_command:
            with self.progress.waiting("Resetting the server"):
                commands.reset(command, self.options.command_folder, self.admin())

    def _reset_session(self, admin: Admin) -> None:
        """Keep the last test's role and transaction from getting in the way of the clean-up."""
        with suppress(WireError):
            for sql in self._checked.reset_sql if self._checked else ():
                admin.attempt(sql)

    def unique_name(self) -> str:
        return f"{self.dbname[:40]}_{os.urandom(4).hex()}"

    def admin(self, timeout: float = _PROBE_TIMEOUT) -> Admin:
        return Admin(self.conninfo, _pointing_at(self.conninfo, self._env), timeout)

    def prepare(self, admin: Admin, name: str, journal: Journal) -> tuple[str, ...]:
        """Set the database up, and return what of pg_regress's set-up the endpoint refused."""
        if self.options.use_existing:
            create_extensions(admin, self.options.extensions)
            create_roles(admin, self.options.roles, journal)
            return ()
        if scratch_database.exists(admin, name):
            raise scratch_database.name_taken(name, named_by_tests=False)
        exact = scratch_database.create(admin, journal, name, self.options)
        refused = apply_settings(admin, name)
        admin.close()
        with admin.into(name) as inside:
            try:
                reached = inside.value("SELECT current_database()") or name
                problem = "" if reached == name else f'it leads to "{reached}"'
            except ConnectError as error:
                problem = str(error).splitlines()[0]
            if problem:
                raise harness_error(
                    f'cannot use the new database "{name}": {problem}',
                    scratch_database.USE_EXISTING,
                )
            create_extensions(inside, self.options.extensions)
            create_roles(inside, self.options.roles, journal)
        return refused if exact else ("encoding", "locale", *refused)

    def _connect(self) -> Admin:
        admin = self.admin(TIMEOUT)
        try:
            pg = admin.connect().pg
        except ConnectError as error:
            # libpq's default, the user's name, is seldom a database; pg_regress uses "postgres".
            unnamed = "dbname" not in self.conninfo and not self.options.use_existing
            if unnamed and "database" in str(error):
                self.conninfo["dbname"] = "postgres"
                return self._connect()
            raise harness_error(
                f"cannot connect to the endpoint: {str(error).splitlines()[0]}",
                "check the DSN and that its server is up; without one, a private server is started",
            ) from None
        if "," in self.conninfo.get("host", admin.env.get("PGHOST", "")):
            # Every test must reach the same one of several hosts.
            self.conninfo |= {"host": os.fsdecode(pg.host), "port": os.fsdecode(pg.port)}
            if "hostaddr" in self.conninfo:
                self.conninfo["hostaddr"] = os.fsdecode(pg.hostaddr)
        return admin

    def _protected(self, admin: Admin, name: str) -> str | None:
        """Return the tests' usual database if it is somebody else's, which they must not name."""
        usual = self._usual_dbname
        is_other = usual != name and usual not in self._leased and not self.options.use_existing
        return usual if is_other and scratch_database.exists(admin, usual) else None

    def _with_password_file(self, admin: Admin, file: Path) -> dict[str, str]:
        """Return the keywords for tests. Their child programs find the password in `file`."""
        if not (password := self.conninfo.get("password")):
            return dict(self.conninfo)
        used = admin.connect().keywords()
        host, port = map(os.fsdecode, (admin.connect().pg.host, admin.connect().pg.port))
        user = "*" if password == self._inherited_password else _escaped(used["user"])
        hosts = [host, "localhost"] if host.startswith("/") else [host]
        lines = "".join(f"{_escaped(h)}:{port}:*:{user}:{_escaped(password)}\n" for h in hosts)
        earlier = b""
        with suppress(OSError):
            earlier = Path(used.get("passfile") or Path.home() / ".pgpass").read_bytes()
        file.touch(0o600)
        file.write_bytes(os.fsencode(lines) + earlier)
        return {**self.conninfo, "passfile": str(file)}


@dataclass
class _RemoteLease(Lease):
    server: RemoteServer
    cleanups: ExitStack
    journals: tuple[JournalFile, ...]  # Those of the templates that it comes from, then its own.
    is_empty: bool = True  # No template has put anything in it.

    def into_template(self, changed: bool) -> Template:
        options = self.server.options
        is_empty = self.is_empty and not (changed or options.extensions or options.roles)
        return _RemoteTemplate(
            dataclasses.replace(self, cleanups=self.cleanups.pop_all(), is_empty=is_empty)
        )

    def keep(self, owner: Path) -> str:
        for journal in self.journals:  # Theirs are the roles that the database uses.
            journal.is_kept = True
        keywords = {k: v for k, v in self.database.conninfo.items() if k not in SECRET_KEYWORDS}
        if keywords.get("passfile") == str(self.journals[0].password_file):
            del keywords["passfile"]
        return format_dsn(keywords)

    def recover(self) -> Recovery:
        time.sleep(0.05)  # A server takes a moment to notice a death, and to take a new client.
        server, database = self.server, self.database
        can_restart = server.options.restart_command or server.options.reset_command
        restarted = not self._comes_back(RESTART_AFTER if can_restart else RECOVERY_TIMEOUT)
        if restarted and not (can_restart and self._restart()):
            return Recovery(up=False)
        if server.options.use_existing:
            return Recovery(up=True, restarted=restarted)
        # If our database has survived, so has what is in it, and loading it twice would do harm.
        with server.admin(TIMEOUT) as admin:
            if admin.into(database.name).answers():
                return Recovery(up=True)
            try:
                assert database.journal
                server.prepare(admin, database.name, database.journal)
            except (WireError, HarnessError) as error:
                server.warn(Problem(f"the test database is lost: {error}"))
                return Recovery(up=False)
        return Recovery(up=True, restarted=True)

    def _comes_back(self, timeout: float) -> bool:
        probe, deadline = self.server.admin(), time.monotonic() + timeout
        if probe.answers():
            return True
        with self.server.progress.waiting("Waiting for the server"):
            left = deadline - time.monotonic()
            return left > 0 and wait_until(probe.answers, left, pause=0.1)

    def _restart(self) -> bool:
        """Bring the endpoint back. With a reset command, it is sure to be empty afterwards."""
        server, options = self.server, self.server.options
        try:
            if options.restart_command not in (None, options.reset_command):
                with server.progress.waiting("Restarting the server"):
                    commands.restart(options.restart_command or "", options.command_folder)
                if not self._comes_back(RECOVERY_TIMEOUT):
                    return False
            if options.reset_command:
                server.reset()
                assert self.database.journal
                with server.admin(TIMEOUT) as admin:
                    server.prepare(admin, self.database.name, self.database.journal)
        except (HarnessError, WireError) as error:
            server.warn(*problems_of(error))
            return False
        return True


class _RemoteTemplate(Template):
    def __init__(self, original: _RemoteLease) -> None:
        self._original = original

    @contextmanager
    def lease(self) -> Iterator[Lease]:
        original, server = self._original, self._original.server
        name, source = server.unique_name(), original.database.name
        with ExitStack() as stack:
            admin = stack.enter_context(server.admin(TIMEOUT))
            file = stack.enter_context(journalled_within(original.journals[0], admin, server.warn))
            journal = Journal(file.path, admin.conninfo, admin.env)
            if original.is_empty:  # An engine may be able to create databases, and not to copy one.
                server.prepare(admin, name, journal)
            else:
                scratch_database.create(admin, journal, name, server.options, template=source)
                if properties := properties_sql(admin, source, name):
                    admin.query(properties)
            admin.close()
            conninfo = {**original.database.conninfo, "dbname": name}
            database = replace(original.database, conninfo=conninfo, name=name, journal=journal)
            journals = (*original.journals, file)
            yield dataclasses.replace(
                original, database=database, cleanups=stack, journals=journals
            )

    def close(self) -> None:
        self._original.cleanups.close()


def _pointing_at(conninfo: Mapping[str, str], env: Mapping[str, str]) -> dict[str, str]:
    # PGHOSTADDR would win over the DSN's host.
    kept = {name: env[name] for name in env if name != "PGHOSTADDR" or "host" not in conninfo}
    return kept | {f"PG{key.upper()}": conninfo[key] for key in _SHARED_KEYWORDS if key in conninfo}


def _escaped(field: str) -> str:
    return re.sub(r"([\\:])", r"\\\1", field)
