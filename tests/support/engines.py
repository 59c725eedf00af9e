"""Starts real endpoints that are not plain PostgreSQL, each on a loopback port of its own."""

import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

from pgregress.host.account import server_account
from pgregress.host.processes import wait_until

H2_JAR = Path(os.environ.get("H2_JAR", "/usr/share/java/h2.jar"))

DUCKDB = """
import sys, duckdb
from buenavista.examples import duckdb_postgres
database = duckdb.connect(config={"autoinstall_known_extensions": False})
duckdb_postgres.create(database, ("127.0.0.1", int(sys.argv[1]))).serve_forever()
"""


def program(name):
    found = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    assert found, f"{name} is not installed: see docs/development.md"
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Engine:
    def __init__(self, command, port, folder, login="user=postgres dbname=postgres", **popen):
        self.dsn = f"host=127.0.0.1 port={port} {login}"
        self._command, self._port, self._folder, self._popen = command, port, folder, popen
        self._pid_file = folder / "engine.pid"

    def start(self):
        with (self._folder / "engine.log").open("ab") as log:
            process = subprocess.Popen(
                self._command, cwd=self._folder, stdout=log, stderr=log, **self._popen
            )
        self._pid_file.write_text(str(process.pid))
        assert wait_until(lambda: is_listening(self._port), 120, pause=0.1), "it did not start"

    @property
    def restart_command(self):
        pid_file, command = shlex.quote(str(self._pid_file)), shlex.join(map(str, self._command))
        return f"kill -9 $(cat {pid_file}); sleep 0.5; {command} & echo $! > {pid_file}"

    def stop(self):
        with suppress(ProcessLookupError):
            os.kill(int(self._pid_file.read_text()), signal.SIGKILL)


@contextmanager
def running(engine):
    try:
        engine.start()
        yield engine
    finally:
        engine.stop()


def h2(folder):
    assert H2_JAR.is_file(), "H2 is not installed: see docs/development.md"
    port = free_port()
    command = [program("java"), "-Dh2.bindAddress=127.0.0.1", "-cp", H2_JAR, "org.h2.tools.Server"]
    command += [
        "-pg",
        "-pgPort",
        str(port),
        "-baseDir",
        folder,
        "-ifNotExists",
        "-properties",
        "null",
    ]
    return Engine(command, port, folder, "user=sa password=unguarded dbname=test")


def duckdb(folder):
    port = free_port()
    return Engine([sys.executable, "-c", DUCKDB, str(port)], port, folder)


def pglite(folder):
    port = free_port()
    return Engine([program("pglite-server"), "-h", "127.0.0.1", "-p", str(port)], port, folder)


def pg_mem(folder):
    port = free_port()
    # npm puts it beside PGlite.
    module = Path(program("pglite-server")).parents[1] / "pg-mem"
    script = (
        f"require({str(module)!r}).newDb().adapters.bindServer({{host: '127.0.0.1', port: {port}}})"
    )
    login = "user=postgres dbname=postgres sslmode=disable gssencmode=disable"
    return Engine([program("node"), "-e", script], port, folder, login)


def pgbouncer(folder, conninfo, *settings):
    """`folder` must be one that the server's account can read."""
    port = free_port()
    lines = [
        "[databases]",
        f"* = host={conninfo['host']} port={conninfo['port']} user={conninfo['user']}",
        "[pgbouncer]",
        "listen_addr = 127.0.0.1",
        f"listen_port = {port}",
        "unix_socket_dir =",
        "auth_type = any",
        *settings,
    ]
    (folder / "pgbouncer.ini").write_text("\n".join(lines))
    return Engine(
        [program("pgbouncer"), "pgbouncer.ini"], port, folder, **server_account().popen_options
    )
