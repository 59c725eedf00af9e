"""Debian's pgTAP, which is plain SQL and so loads into any PostgreSQL, and its pg_prove."""

import os
import subprocess
from pathlib import Path

from pgregress.wire.dsn import format_dsn
from tests.support.engines import program


def load_pgtap(bindir, conninfo):
    scripts = sorted(Path("/usr/share/postgresql").glob("*/extension/pgtap.sql"))
    assert scripts, "pgTAP is not installed: see docs/development.md"
    command = [bindir / "psql", "-Xq", "-v", "ON_ERROR_STOP=1", "-d", format_dsn(conninfo)]
    subprocess.run([*command, "-f", scripts[-1]], check=True, capture_output=True)


def pg_prove(bindir, conninfo):
    """The command, which still needs its files."""
    flags = {"dbname": "dbname", "username": "user", "host": "host", "port": "port"}
    where = [f"--{flag}={conninfo[key]}" for flag, key in flags.items()]
    return [program("pg_prove"), "--norc", f"--psql-bin={os.fspath(bindir / 'psql')}", *where]


def pgtap_file(*statements):
    return "".join(f"{each};\n" for each in ("BEGIN", *statements, "ROLLBACK"))
