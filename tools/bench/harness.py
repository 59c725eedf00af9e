"""A race is the same work for another tool and for pgregress. This module times both."""

import os
import shutil
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from pgregress.host.account import server_account
from tests.support.pg_regress import DLPATH, pg_regress_program
from tests.support.postgres import VERSION, bindir_of

PGREGRESS = [str(Path(sys.executable).with_name("pgregress"))]


@dataclass
class Race:
    name: str
    target: float | None
    theirs: list
    ours: list
    env: dict | None = None  # more for pg_regress
    failing: bool = False  # some of its tests need PostgreSQL's C test library
    as_server: bool = True  # The other tool runs under the server's account.


class Bench:
    def __init__(self, checkout: Path, scratch: Path) -> None:
        self.checkout, self.scratch = checkout, scratch
        self.bindir = bindir_of(VERSION)
        self.account = server_account()  # pg_regress cannot start a server as root
        self.out = scratch / "out"
        self.account.make_folder(self.out)

    def pg_regress(self, suite, *arguments):
        flags = [f"--bindir={self.bindir}", f"--inputdir={suite}", f"--outputdir={self.out}"]
        flags += ["--no-locale", "--encoding=UTF8", f"--dlpath={DLPATH}"]
        return [pg_regress_program(VERSION), *flags, *arguments]

    def on_new_servers(self, suite, *arguments):
        return self.pg_regress(suite, f"--temp-instance={self.out}/instance", *arguments)

    def suite(self, name, scripts):
        """Its expected files are pg_regress's own results."""
        folder = self.scratch / name
        for part in ("sql", "expected"):
            (folder / part).mkdir(parents=True)
        for test, sql in scripts.items():
            (folder / f"sql/{test}.sql").write_text(sql)
            (folder / f"expected/{test}.out").touch()
        self.time(self.on_new_servers(folder, *scripts), failing=True, switch=True)
        for test in scripts:
            shutil.copyfile(self.out / f"results/{test}.out", folder / f"expected/{test}.out")
        return folder

    def time(self, command, failing=False, switch=False, env=None):
        environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
        # pg_regress's tests look for their data in its working directory.
        inputs = [each.partition("=")[2] for each in map(str, command) if "--inputdir=" in each]
        started = time.perf_counter()
        done = subprocess.run(
            command,
            cwd=inputs[0] if inputs else self.scratch,
            env=environment | (env or {}),
            capture_output=True,
            **(self.account.popen_options if switch else {}),
        )
        seconds = time.perf_counter() - started
        if done.returncode > failing:
            sys.exit(f"{command} failed:\n{(done.stdout + done.stderr)[-3000:].decode()}")
        return seconds

    def measure(self, race, rounds):
        """Median seconds of each, and the median ratio. A first round warms the caches."""
        pairs = [
            (
                self.time(race.theirs, race.failing, race.as_server, race.env),
                self.time(race.ours, race.failing),
            )
            for _ in range(rounds + 1)
        ][1:]
        theirs, ours = (statistics.median(times) for times in zip(*pairs, strict=True))
        return theirs, ours, statistics.median(a / b for a, b in pairs)
