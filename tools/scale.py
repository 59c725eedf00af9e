"""Runs each command on a suite of upstream's size and on one ten times that, and compares the cost.

    python -m tools.scale [--only WORD] [--keep DIR]

CPU time is that of pgregress and its workers, without the server's. Memory is the peak of the
largest of those processes. Neither should grow by much more than ten times.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from pgregress.wire.dsn import format_dsn
from tests.support.postgres import private_server

FACTORS = (1, 10)
# A process starts with its parent's peak memory, so a small one stands in between.
METER = """
import resource, subprocess, sys
code = subprocess.call(sys.argv[1:], stdout=sys.stderr)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(code, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""
Step = tuple[str, int]  # a command line, and the exit code that it must give


class Cost(NamedTuple):
    seconds: float
    megabytes: float


class Suite:
    """A project whose every statement takes one line."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._entries: list[str] = []
        for folder in ("sql", "expected", "schedules"):
            (root / folder).mkdir(parents=True)

    def add(
        self,
        statements: int,
        entry: str = "strict",
        differs: Callable[[int], bool] = lambda line: False,
    ) -> None:
        name, sql, expected = f"t{len(self._entries)}", [], []
        for line in range(1, statements + 1):
            number = 1_000_000 + line
            sql.append(f"SELECT {number} AS counted, lower('{name:X<5}') AS label;\n")
            row = f" {number + differs(line)} | {name:x<5}"
            expected.append(f"{sql[-1]} counted | label \n---------+-------\n{row}\n(1 row)\n\n")
        (self.root / f"sql/{name}.sql").write_text("".join(sql))
        (self.root / f"expected/{name}.out").write_text("".join(expected))
        self._entries.append(f"  {name}: {entry}\n")

    def write_campaign(self) -> None:
        (self.root / "schedules/default.yaml").write_text("files:\n" + "".join(self._entries))

    def move_lines_down(self) -> None:
        for file in (*self.root.glob("sql/*"), *self.root.glob("expected/*")):
            file.write_text("-- a new first line\n" + file.read_text())


def many_files(suite: Suite, factor: int) -> Iterator[Step]:
    for _ in range(230 * factor):
        suite.add(10, "discovery", differs=lambda line: line == 5)
    suite.write_campaign()
    yield from [("run", 0), ("report", 0), ("admit --all", 0), ("check", 0), ("status", 0)]
    yield from [("gate", 0), ("run", 0), ("accept --yes t*", 0)]


def long_file(suite: Suite, factor: int) -> Iterator[Step]:
    suite.add(10_000 * factor, "discovery", differs=lambda line: line % 100 == 0)
    suite.write_campaign()
    yield from [("run", 0), ("show t0:9999", 0), ("admit t0", 0), ("check", 0), ("status", 0)]
    suite.move_lines_down()
    yield from [("rebase", 0), ("gate", 0), ("run", 0), ("accept --yes t*", 0)]


def many_differences(suite: Suite, factor: int) -> Iterator[Step]:
    for _ in range(20):
        suite.add(250 * factor, differs=lambda line: True)
    suite.write_campaign()
    yield from [("run --shard 1/2 --out one", 1), ("run --shard 2/2 --out two", 1)]
    yield from [("report --merge one two --out both", 1), ("run", 1), ("show t0", 0)]
    for flag in ("", " --html", " --junit", " --tap", " --markdown", " --json", " --against both"):
        yield f"report{flag}", 0
    yield "accept --yes", 0


def many_slices(suite: Suite, factor: int) -> Iterator[Step]:
    slices = ", ".join(f"s{at}: {3 * at + 1}-{3 * at + 2}" for at in range(250 * factor))
    for differs in (lambda line: line % 3 == 0, lambda line: line % 3 != 1):
        suite.add(750 * factor, f"{{mode: discovery, slices: {{{slices}}}}}", differs)
    suite.write_campaign()
    yield from [("rebase", 0), ("check", 0), ("status", 0), ("gate", 1), ("report --junit", 0)]
    suite.move_lines_down()
    yield "rebase", 0


def standalone_slices(suite: Suite, factor: int) -> Iterator[Step]:
    slices = ", ".join(f"s{at}: {{lines: {at + 2}, needs: 1}}" for at in range(10 * factor))
    suite.add(1_000, f"{{mode: discovery, slices: {{{slices}}}}}")
    suite.write_campaign()
    yield from [("rebase", 0), ("gate", 0)]


SHAPES = {
    "2,300 files": many_files,
    "100,000 statements": long_file,
    "50,000 differences": many_differences,
    "5,000 slices": many_slices,
    "100 standalone": standalone_slices,
}


def measure(root: Path, step: Step, dsn: str) -> Cost:
    line, wanted = step
    done = subprocess.run(
        [sys.executable, "-c", METER, sys.executable, "-m", "pgregress", *line.split()],
        cwd=root,
        env={**os.environ, "PGREGRESS_DSN": dsn},
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    code, seconds, peak = map(float, done.stdout.split())
    if code != wanted:
        said = done.stderr[-2000:].decode(errors="replace")
        sys.exit(f"`pgregress {line}` exited with {code:.0f}:\n{said}")
    return Cost(seconds, peak / (1 << 20 if sys.platform == "darwin" else 1 << 10))


def compare(title: str, folder: Path, dsn: str) -> None:
    shape = SHAPES[title]
    suites = {factor: Suite(folder / f"{shape.__name__}-{factor}") for factor in FACTORS}
    print(f"\n{title:36}{'CPU seconds':>21}{'peak MB':>21}")
    for step, _ in zip(*(shape(suite, factor) for factor, suite in suites.items()), strict=True):
        small, large = (measure(suite.root, step, dsn) for suite in suites.values())
        seconds = _growth(small.seconds, large.seconds, 2)
        megabytes = _growth(small.megabytes, large.megabytes, 0)
        print(f"  {step[0]:34}{seconds}{megabytes}", flush=True)


def _growth(small: float, large: float, decimals: int) -> str:
    return f"{small:7.{decimals}f}{large:7.{decimals}f}{large / small:6.1f}x"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", default="", help="the shapes whose titles hold this word")
    parser.add_argument("--keep", type=Path, help="make the suites in this folder, and leave them")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, private_server(dbname="shared") as server:
        for title in SHAPES:
            if arguments.only in title:
                compare(title, arguments.keep or Path(scratch), format_dsn(server.conninfo))


if __name__ == "__main__":
    main()
