"""Drivers' own tests are admitted on PostgreSQL, then held to a `known` list on pgbouncer."""

import json
import shlex
import subprocess
import sys
import tarfile
from importlib.metadata import version
from pathlib import Path

from pgregress.host.account import server_account
from pgregress.wire.dsn import format_dsn
from tests.support import engines
from tests.support.campaigns import CAMPAIGN, LOCK
from tests.support.postgres import open_folder, private_server

# The files that are left out start servers of their own, or test the package and no server.
ASYNCPG = "cache_invalidation cancellation codecs copy cursor exceptions execute introspection"
ASYNCPG += " listeners logging prepare record timeout transaction types utils"
KNOWN = [
    {"case": "*_cache_invalidation_in_pool", "reason": "its pool uses another database"},
    {"case": "*.test_listen_*", "reason": "a pooler makes up its backends' pids"},
    {"case": "*.test_log_listener_*", "reason": "pgbouncer refuses a start-up parameter"},
    {"case": "*_sticks_for_ps", "reason": "a pooled connection keeps its database from DROP"},
]


def asyncpg_command(folder):
    """Its tests are only in its source package."""
    wanted = f"asyncpg=={version('asyncpg')}"
    pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--no-binary=asyncpg"]
    subprocess.run([*pip, "-d", folder, wanted], check=True, capture_output=True)
    with tarfile.open(next(folder.glob("asyncpg-*.tar.gz"))) as archive:
        for name in ASYNCPG.split():
            member = archive.extractfile(f"asyncpg-{version('asyncpg')}/tests/test_{name}.py")
            (folder / f"test_{name}.py").write_bytes(member.read())
    python = shlex.quote(sys.executable)
    return f'{python} -m pytest -p no:pgregress test_*.py --junitxml="$PGREGRESS_RESULTS"'


def node_command():
    """These are node-postgres's tests of its cursors, which npm installs with the package."""
    modules = Path(engines.program("mocha")).parents[1]
    return f"mocha --exit --timeout 20s --reporter tap {shlex.quote(str(modules))}/pg-cursor/test"


def test_two_drivers_are_admitted_and_then_gate_a_pooler(project):
    files = {
        "asyncpg": {"command": asyncpg_command(project.root), "mode": "discovery"},
        "node": {"command": node_command(), "mode": "discovery"},
    }
    project.write({CAMPAIGN: json.dumps({"timeout": "10m", "files": files})})
    with private_server(dbname="other") as server, open_folder() as folder:
        direct = format_dsn(server.conninfo)
        assert project.run("admit", "--all", "--dsn", direct).code == 0
        assert project.read(LOCK).count("case\tasyncpg\t") > 190
        assert project.read(LOCK).count("case\tnode\t") > 25

        files["asyncpg"] |= {"mode": "strict", "known": KNOWN}
        project.write({CAMPAIGN: json.dumps({"timeout": "10m", "files": files})})
        assert "listed as known, but now passing" in project.run("gate", "--dsn", direct).out
        server_account().give(folder)
        with engines.running(engines.pgbouncer(folder, server.conninfo)) as pooler:
            result = project.run("gate", "--dsn", pooler.dsn)
    assert result.code == 0, result.text
    assert [each["excuse"] for each in project.file("asyncpg")["differences"]] == ["known"] * 9
    assert project.file("node")["matched"] == project.file("node")["admitted_cases"]
