"""Our own psql scripts, and a way to run one under both clients."""

import re
import subprocess
from pathlib import Path

from pgregress.psql.builtin import run_script
from pgregress.psql.client import RealPsql, Supervisor
from pgregress.psql.external import run_external
from pgregress.psql.versions import parse_version
from tests.support.client import client_options
from tests.support.postgres import query

SCRIPTS = sorted(Path(__file__).parents[1].glob("psql/scripts/*.sql"))

# Clock times, process ids and durations, with the padding that depends on their length.
_UNREPEATABLE = re.compile(r"\d\d:\d\d:\d\d|PID[ |]+\d+|Time: [\d.]+")
_RESET = """DROP SCHEMA public CASCADE; CREATE SCHEMA public;
SELECT lo_unlink(oid) FROM pg_largeobject_metadata"""


def psql_version(bindir):
    return parse_version(subprocess.check_output([bindir / "psql", "-V"], text=True).split()[2])


def both_ways(script, bindir, conninfo, env, folder):
    """The lines and exit status of the psql in `bindir`, then ours, each from a clean start."""
    clients = {
        "theirs": lambda options: run_external(script, options, RealPsql(bindir / "psql", "")),
        "ours": lambda options: run_script(script, options, Supervisor()),
    }
    outcomes = []
    for name, client in clients.items():
        query(conninfo, _RESET)
        (cwd := folder / name).mkdir()
        run = client(
            client_options(conninfo, env, cwd=cwd, version=psql_version(bindir), timeout=30)
        )
        text = _UNREPEATABLE.sub("?", run.output.decode(errors="backslashreplace"))
        outcomes.append([*text.split("\n"), f"exit status {run.exit_status}"])
    return outcomes
