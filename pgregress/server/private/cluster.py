"""This module manages one private cluster in a folder: its files, its address and its start."""

import os
import shutil
import socket
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from pgregress.host.account import Account
from pgregress.host.installations import Installation
from pgregress.host.processes import wait_until
from pgregress.host.signals import uninterrupted
from pgregress.model.errors import HarnessError, harness_error
from pgregress.server.admin import Admin, literal
from pgregress.server.environment import with_session_settings, without_libpq, without_locale_vars
from pgregress.server.log import DATA, LINE_PREFIX, OVER_LIMIT, REPORTS, VALGRIND_REPORT, ServerLog
from pgregress.server.private.archives import Archive
from pgregress.server.private.debugging import debuggable, sanitizer_options
from pgregress.server.private.postmaster import LOG, Postmaster
from pgregress.server.private.temp_folders import TempFolder

STARTUP_TIMEOUT = 60.0
LOOPBACK = "127.0.0.1"
SUPERUSER = "postgres"

_ACCESS_RULES = "local all all trust\nlocal replication all trust\nhost all all 127.0.0.1/32 md5\n"

# This only names the socket. With 5432, a test that connects to localhost would hit a real server.
_SOCKET_ONLY_PORT = 55432
_PORT_ATTEMPTS = 5
_C_AND_UTF8 = ("--no-locale", "--encoding=UTF8")
_SETTINGS_FILE = "pgregress.conf"
_INCLUDE = f"include '../{_SETTINGS_FILE}'\n"
_VALGRIND_SLOWDOWN = 5
_SUPPRESSIONS = Path(__file__).with_name("valgrind.supp")


class Launch(NamedTuple):
    """A Launch says how to run the server."""

    program: Path
    settings: str = "fsync = off\n"
    port: int | None = None  # If set, it also listens on loopback. 0 picks a free port.
    valgrind: bool = False
    log_line_prefix: str | None = None
    sanitizer_runtime: str = ""  # Libraries that must be loaded before all others.


class Address(NamedTuple):
    """An Address says how to reach the server in the folder `home`."""

    home: Path
    port: int = _SOCKET_ONLY_PORT
    listens: bool = False  # It listens on loopback as well as on its socket.

    @property
    def passfile(self) -> Path:
        return self.home / "pgpass"

    def conninfo(self, dbname: str = "postgres") -> dict[str, str]:
        host = str(self.home / "socket")
        return {"host": host, "port": str(self.port), "user": SUPERUSER, "dbname": dbname}

    def uri(self, dbname: str, loopback: bool = False) -> str:
        if loopback:
            return f"postgresql://{SUPERUSER}@{LOOPBACK}:{self.port}/{quote(dbname, safe='')}"
        host = quote(self.conninfo()["host"])
        return f"postgresql://{SUPERUSER}@/{quote(dbname, safe='')}?host={host}&port={self.port}"

    def env(self) -> dict[str, str]:
        """Return the caller's environment, changed so that any client reaches this server."""
        pointers = {f"PG{key.upper()}": self.conninfo()[key] for key in ("host", "port", "user")}
        passfile = {"PGPASSFILE": str(self.passfile)} if self.listens else {}
        return without_locale_vars(without_libpq(os.environ)) | pointers | passfile

    def admin(self, dbname: str = "postgres") -> Admin:
        return Admin(self.conninfo(dbname), self.env(), STARTUP_TIMEOUT)


class Cluster:
    def __init__(
        self, home: Path, account: Account, launch: Launch, detached: bool = False, limit: int = 0
    ) -> None:
        self.address = Address(home, launch.port or _SOCKET_ONLY_PORT, launch.port is not None)
        self.data = home / DATA
        self.postmaster = Postmaster(home, account, detached, limit)
        self._account = account
        self._launch = launch
        self._timeout = STARTUP_TIMEOUT * (_VALGRIND_SLOWDOWN if launch.valgrind else 1)
        self.log = ServerLog()  # It starts at the last launch from an archive.
        self._attempt_log = ServerLog()
        if launch.port == 0:
            self._choose_port()

    def initdb(self, installation: Installation, options: Sequence[str] = ()) -> None:
        self._empty()
        flags = [*(options or _C_AND_UTF8), "--no-sync", "--auth=trust", "-U", SUPERUSER]
        self._run([str(installation.bindir / "initdb"), *flags, "-D", str(self.data)])
        wait_until(self.postmaster.has_exited, self._timeout)
        if self.postmaster.exit_status != 0:
            raise harness_error(
                f"initdb failed:\n  {self._reason()}",
                "see that there is free space; if the installation is damaged, remove it",
                installation.bindir.parent,
            )
        (self.data / "pg_hba.conf").write_text(_ACCESS_RULES)
        with (self.data / "postgresql.conf").open("a") as settings:
            settings.write(_INCLUDE)

    def launch(self, archive: Archive | None = None) -> None:
        """Start the server from `archive`, or else on the data that it has, and do not wait."""
        self.postmaster.stop()
        if not archive:
            self._run(self._command())
            return
        (self.address.home / OVER_LIMIT).unlink(missing_ok=True)
        self.log = ServerLog.from_now(self.address.home / LOG, self._launch.program)
        self._empty()
        with archive.tar:
            self._run(self._command(), archive)

    def wait(self) -> None:
        """Wait until the server takes connections."""
        postmaster = self.postmaster
        for _ in range(_PORT_ATTEMPTS):
            wait_until(lambda: postmaster.ready or postmaster.has_exited(), self._timeout)
            if postmaster.ready and not postmaster.has_exited():
                return
            if self._launch.port != 0 or "could not bind" not in self._reason():
                break
            self._choose_port()
            self.launch()
        raise self._failure()

    def shut_down(self) -> bool:
        """Stop the server, and return whether its data is fit to be saved."""
        return self.postmaster.shut_down(self._timeout)

    def copy_to(self, folder: Path) -> None:
        """Stop the server, and copy its data to where the user's own pg_ctl can start it."""
        self.shut_down()
        self.postmaster.stop()
        shutil.copytree(self.data, folder, symlinks=True)
        (folder / "postmaster.pid").unlink(missing_ok=True)
        settings = folder / "postgresql.conf"
        included = os.fsencode(_INCLUDE), os.fsencode(self._launch.settings)
        settings.write_bytes(settings.read_bytes().replace(*included))

    def discard(self) -> None:
        """End the server for good. Most of its files are removed while it goes down."""
        self.postmaster.begin_to_stop()
        shutil.rmtree(self.data / "base", ignore_errors=True)
        self.postmaster.close()

    def protect_port(self) -> None:
        """Give the superuser a new password. Until then nobody can log in over loopback."""
        if not self.address.listens:
            return
        password = os.urandom(18).hex()
        with self.address.admin() as admin:
            # It is hashed here, so that no statement log can hold it.
            hashed = admin.connect().pg.encrypt_password(
                password.encode(), SUPERUSER.encode(), b"scram-sha-256"
            )
            admin.query(f"ALTER ROLE {SUPERUSER} PASSWORD {literal(hashed.decode())}")
        passfile = self.address.passfile
        passfile.unlink(missing_ok=True)
        passfile.touch(0o600)
        passfile.write_text(f"*:{self.address.port}:*:{SUPERUSER}:{password}\n")
        self._account.give(passfile)

    def _reason(self) -> str:
        return self._attempt_log.startup_failure() or "its log is empty"

    def _failure(self) -> HarnessError:
        if full := self._attempt_log.lack_of_space():
            return HarnessError(full)
        late = f" within {self._timeout:.0f} s" if self.postmaster.exit_status is None else ""
        reason, fix = self._reason(), ""
        if "could not bind" in reason:
            fix = f"port {self.address.port} is not free; --port 0 picks one that is"
        elif self.postmaster.exit_status not in (None, 1):  # With status 1 it refused to start.
            fix = "if the installation is damaged, remove it or install it again"
        return harness_error(f"the private server did not start{late}:\n  {reason}", fix)

    def _command(self) -> list[str]:
        home = self.address.home
        fixed = {
            "port": self.address.port,
            "listen_addresses": LOOPBACK if self.address.listens else "",
            "unix_socket_directories": self.address.conninfo()["host"],
            "hba_file": self.data / "pg_hba.conf",
            "data_directory": self.data,
            "log_destination": "stderr",
            "log_line_prefix": self._launch.log_line_prefix or LINE_PREFIX,
            "logging_collector": "off",
        }
        server = [str(self._launch.program), "-D", str(self.data)]
        server += (f"--{name}={value}" for name, value in fixed.items())
        if not self._launch.valgrind:
            return debuggable(server, self._launch.sanitizer_runtime)
        return [
            *("valgrind", "--quiet", "--leak-check=no", "--error-limit=no", "--vgdb=no"),
            f"--suppressions={home / _SUPPRESSIONS.name}",
            f"--log-file={home / REPORTS / VALGRIND_REPORT}.%p",
            *server,
        ]

    def _run(self, command: list[str], archive: Archive | None = None) -> None:
        home = self.address.home
        for folder in (home / "socket", home / REPORTS):
            if not folder.exists():
                self._account.make_folder(folder)
        self._write(_SETTINGS_FILE, self._launch.settings)
        if self._launch.valgrind:
            self._write(_SUPPRESSIONS.name, _SUPPRESSIONS.read_text())
        self._attempt_log = ServerLog.from_now(home / LOG)
        # dblink, postgres_fdw and COPY's programs inherit this, as they do under pg_regress.
        env = with_session_settings(self.address.env()) | {"TZ": "UTC", "LC_ALL": "C"}
        env |= sanitizer_options(env, home / REPORTS)
        if self._account.borrowed:
            env["HOME"] = str(home)
        self.postmaster.launch(command, env, archive.tar if archive else None)

    def _empty(self) -> None:
        shutil.rmtree(self.data, ignore_errors=True)
        self._account.make_folder(self.data)

    def _write(self, name: str, text: str) -> None:
        path = self.address.home / name
        path.write_bytes(text.encode(errors="surrogateescape"))
        self._account.let_read(path)

    def _choose_port(self) -> None:
        with socket.create_server((LOOPBACK, 0)) as probe:
            self.address = self.address._replace(port=probe.getsockname()[1])


@contextmanager
def temporary_cluster(account: Account, launch: Launch) -> Iterator[Cluster]:
    """Yield a cluster that is not started yet. Nothing of it is left when the block ends."""
    cleanups = ExitStack()
    try:
        with uninterrupted():
            folder = TempFolder.create(account)
            cleanups.callback(folder.release)
            cleanups.callback(folder.remove)
            cluster = Cluster(folder.path, account, launch, limit=folder.limit)
            cleanups.callback(cluster.discard)
        yield cluster
    finally:
        with uninterrupted():
            cleanups.close()
