"""The real pg_regress and pgregress on the same suite, each with a cluster of its own."""

import os
import subprocess
import tempfile
from dataclasses import dataclass
from difflib import diff_bytes, unified_diff
from itertools import islice
from pathlib import Path

from pgregress.host.account import server_account
from tests.support.postgres import bindir_of, private_server
from tests.support.project import COMMAND

# PostgreSQL's C test library is in no package. The errors that say so print this path.
DLPATH = "/nonexistent"


@dataclass(frozen=True)
class Suite:
    folder: Path
    schedule: Path
    dbname: str = "regression"
    is_isolation: bool = False

    @property
    def config_files(self):
        return tuple(self.folder.glob("*.conf"))

    @property
    def tests(self):
        lines = self.schedule.read_text().splitlines()
        return [name for line in lines if line.startswith("test:") for name in line.split()[1:]]


def core_suite(checkout):
    folder = checkout / "src/test/regress"
    return Suite(folder, folder / "parallel_schedule")


def _results(suite, folder):
    return {name: Path(folder, f"results/{name}.out").read_bytes() for name in suite.tests}


def pg_regress_program(version):
    return next(bindir_of(version).parent.glob("lib/**/pgxs/src/test/regress/pg_regress"))


def isolation_program(name, version):
    """Return isolationtester or pg_isolation_regress."""
    return next(bindir_of(version).parent.glob(f"lib/**/pgxs/src/test/isolation/{name}"))


def isolation_suite(checkout):
    folder = checkout / "src/test/isolation"
    return Suite(folder, folder / "isolation_schedule", "isolation_regression", is_isolation=True)


def pg_regress_results(suite, version):
    bindir, program = bindir_of(version), pg_regress_program(version)
    if suite.is_isolation:
        program = isolation_program("pg_isolation_regress", version)
    with (
        private_server(bindir=bindir, dbname="shared", config_files=suite.config_files) as server,
        tempfile.TemporaryDirectory() as out,
    ):
        # The server writes some files there too.
        Path(out, "results").mkdir()
        for folder in (Path(out), Path(out, "results")):
            server_account().give(folder)
        flags = {
            **{key: server.conninfo[key] for key in ("host", "port", "user")},
            "bindir": bindir,
            "inputdir": suite.folder,
            "outputdir": out,
            "dlpath": DLPATH,
            "schedule": suite.schedule,
            "dbname": suite.dbname,
        }
        done = subprocess.run(
            [program, *(f"--{name}={value}" for name, value in flags.items())],
            cwd=suite.folder,
            env={"PATH": os.environ["PATH"]},
            capture_output=True,
            text=True,
            umask=0,  # under root the server is another user, and appends to psql's files
        )
        assert done.returncode in (0, 1), done.stdout + done.stderr
        return _results(suite, out)


def pgregress_results(suite, version, *more_flags):
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "run")
        flags = ["--suite", suite.folder, "--schedule", suite.schedule, "--pg", version]
        flags += ["--dlpath", DLPATH, "--dbname", suite.dbname, "--out", out, *more_flags]
        flags += [word for file in suite.config_files for word in ("--config", file)]
        done = subprocess.run([*COMMAND, "run", *flags], cwd=scratch, capture_output=True)
        assert done.returncode in (0, 1), (done.stdout + done.stderr)[-2000:].decode()
        return _results(suite, out)


def differences(theirs, ours):
    """The start of each differing file's diff, by name."""
    return {
        name: b"".join(islice(diff_bytes(unified_diff, *texts), 30)).decode(errors="replace")
        for name in theirs
        if theirs[name] != ours[name]
        for texts in [(theirs[name].splitlines(True), ours[name].splitlines(True))]
    }
