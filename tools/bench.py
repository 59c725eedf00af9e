"""Times pg_regress 18.3 and pgregress in turn on the same work, and prints median ratios.

    python -m tools.bench CHECKOUT [--rounds N] [--only WORD]

Every ratio is pg_regress's time divided by ours, so more is better. Run it on a quiet machine.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pgregress.host.account import server_account
from pgregress.wire.dsn import format_dsn
from tests.support.pg_regress import DLPATH, pg_regress_program
from tests.support.postgres import VERSION, bindir_of, private_server

PGREGRESS = [str(Path(sys.executable).with_name("pgregress"))]
FIVE_STATEMENTS = """\
SELECT {0} AS n;
SELECT 'test ' || {0} AS label, {0} % 2 = 0 AS even;
SELECT sum(i) FROM generate_series(1, {0}) i;
SELECT 1 / 0;
SELECT upper('abc'), length('abc');
"""
MANY_ROWS = (
    "SELECT i, md5(i::text), i * 1.5 AS n, i % 2 = 0 AS even FROM generate_series(1, 500000) i;\n"
)

AFTER_SETUP = """\
suite: {}
files:
  test_setup: {{mode: discovery, cache: true}}
  jsonb: {{requires: test_setup}}
  expressions: {{requires: test_setup}}
"""


@dataclass
class Race:
    name: str
    target: float | None
    theirs: list
    ours: list
    env: dict | None = None  # more for pg_regress
    failing: bool = False  # some of its tests need PostgreSQL's C test library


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
                self.time(race.theirs, race.failing, True, race.env),
                self.time(race.ours, race.failing),
            )
            for _ in range(rounds + 1)
        ][1:]
        theirs, ours = (statistics.median(times) for times in zip(*pairs, strict=True))
        return theirs, ours, statistics.median(a / b for a, b in pairs)

    def races(self) -> Iterator[Race]:
        run = [*PGREGRESS, "run", "--pg", VERSION]
        tiny = self.suite("tiny", {"one": "SELECT 7 AS n;\n"})
        theirs, ours = self.on_new_servers(tiny, "one"), [*run, "--suite", tiny]
        yield Race("tiny test, private server", 2, theirs, ours)
        theirs = [
            each for each in theirs if each != "--no-locale"
        ]  # with it, pg_regress runs initdb
        yield Race("tiny test, INITDB_TEMPLATE", None, theirs, ours, self.initdb_template())

        for folder in sorted(self.checkout.glob("contrib/*/schedule")):
            suite, configs = folder.parent, list(folder.parent.glob("*.conf"))
            both = [f"--schedule={folder}", "--dbname=contrib_regression"]
            yield Race(
                f"contrib {suite.name}",
                None,
                self.on_new_servers(suite, *both, *(f"--temp-config={each}" for each in configs)),
                [*run, "--suite", suite, *both, *(f"--config={each}" for each in configs)],
            )
        yield from self.on_a_running_server(tiny)

        core = self.checkout / "src/test/regress"
        self.time([*PGREGRESS, "setup", "-c", "postgres-18", "--from", self.checkout])
        # postgres-18 gives jsonb and expressions no prerequisite, since they need none.
        with_setup = self.scratch / "with_setup.yaml"
        with_setup.write_text(AFTER_SETUP.format(core))
        for name, target, campaign, tests, before in (
            ("jsonb expressions", 2, "postgres-18", ["jsonb", "expressions"], []),
            ("jsonb..., test_setup", 2, with_setup, ["jsonb", "expressions"], ["test_setup"]),
            ("join", 2.5, "postgres-18", ["join"], ["test_setup", "create_misc", "create_index"]),
        ):
            ours = [*run, "-c", campaign, f"--dlpath={DLPATH}", *tests]
            theirs = self.on_new_servers(core, *before, *tests)
            yield Race(f"upstream {name}", target, theirs, ours, failing=True)
        schedule = f"--schedule={core}/parallel_schedule"
        ours = [*run, "--suite", core, schedule, f"--dlpath={DLPATH}"]
        yield Race(
            "upstream schedule", 1.1, self.on_new_servers(core, schedule), ours, failing=True
        )

    def on_a_running_server(self, tiny) -> Iterator[Race]:
        small = {f"t{number:03}": FIVE_STATEMENTS.format(number) for number in range(1, 301)}
        many, large = self.suite("many", small), self.suite("large", {"rows": MANY_ROWS})
        with private_server(dbname="shared") as server:
            where = [f"--{key}={server.conninfo[key]}" for key in ("host", "port", "user")]
            run = [*PGREGRESS, "run", "--dsn", format_dsn(server.conninfo), "--dbname=ours"]
            for name, target, suite, tests in (
                ("300 small tests", 2, many, small),
                ("tiny test", None, tiny, ["one"]),
            ):
                theirs = self.pg_regress(suite, *where, *tests)
                yield Race(f"{name}, running server", target, theirs, [*run, "--suite", suite])
            # Against psql alone, which neither makes a database nor compares anything.
            psql = [self.bindir / "psql", "-Xaq", "-d", format_dsn(server.conninfo)]
            psql += ["-f", large / "sql/rows.sql", "-o", self.out / "rows.out"]
            ours = [*PGREGRESS, "run", "--dsn", format_dsn(server.conninfo), "--use-existing"]
            yield Race("500,000 rows, against psql", 0.9, psql, [*ours, "--suite", large])

    def initdb_template(self):
        template = self.out / "template"
        initdb = [self.bindir / "initdb", "--no-sync", "--no-locale", "-E", "UTF8", "-A", "trust"]
        self.time([*initdb, template], switch=True)
        return {"INITDB_TEMPLATE": str(template)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkout", type=Path, help="a checkout of PostgreSQL 18.3")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", default="", help="just the work whose name holds this")
    arguments = parser.parse_args()

    print(f"{'work':<36}{'pg_regress':>11}{'pgregress':>11}{'ratio':>7}{'target':>8}")
    contrib = []
    with tempfile.TemporaryDirectory() as scratch:
        os.chmod(scratch, 0o755)
        bench = Bench(arguments.checkout.resolve(), Path(scratch))
        for race in bench.races():
            if arguments.only in race.name:
                theirs, ours, ratio = bench.measure(race, arguments.rounds)
                target = race.target or ""
                print(
                    f"{race.name:<36}{theirs:9.2f} s{ours:9.2f} s{ratio:7.2f}{target:>8}",
                    flush=True,
                )
                contrib += [ratio] if race.name.startswith("contrib") else []
    if contrib:
        print(f"{'contrib, geometric mean':<58}{statistics.geometric_mean(contrib):7.2f}{1.7:>8}")


if __name__ == "__main__":
    main()
