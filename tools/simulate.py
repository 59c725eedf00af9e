"""This module simulates `run -c postgres-18 --independent` and pg_regress on more cores.

    python -m tools.simulate CHECKOUT

It measures three things on this machine: each test's time when it runs alone, the fixed time of a
run, and the mean cost of a copy of the database. All else is arithmetic, which takes each test to
keep one core busy, and knows nothing of locks, memory or disks.
"""

import argparse
import heapq
import json
import os
import tempfile
from pathlib import Path

from pgregress.engine.independent import in_running_order, plan_tasks
from pgregress.host.processes import usable_cores
from pgregress.model.options import Selection
from pgregress.model.progress import Progress
from pgregress.suite.planning import plan_run
from tests.support.pg_regress import DLPATH
from tests.support.postgres import VERSION
from tools.bench.harness import PGREGRESS, Bench

CAMPAIGN = "postgres-18"
CORES = (2, 8, 16)
ROUNDS = 3


def in_groups(groups, seconds, cores):
    """Return the time of a schedule, whose groups each wait for their slowest test."""
    times = ([seconds[test.name] for test in group] for group in groups)
    return sum(max(*group, sum(group) / cores) for group in times)


def independently(order, seconds, copy, cores):
    """Return the time of tasks that each take the first free core once their parent is done."""
    ready = [rank for rank, task in enumerate(order) if not task.parent]
    running, now = [], 0.0
    while ready or running:
        while ready and len(running) < cores:
            rank = heapq.heappop(ready)
            heapq.heappush(running, (now + copy + seconds[order[rank].test.name], rank))
        now, rank = heapq.heappop(running)
        for child in order[rank].children:
            heapq.heappush(ready, order.index(child))
    return now


def best_time(bench, command, **how):
    return min(bench.time(command, failing=True, **how) for _ in range(ROUNDS))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkout", type=Path, help="a checkout of PostgreSQL 18.3")
    with tempfile.TemporaryDirectory() as scratch:
        os.chmod(scratch, 0o755)
        bench = Bench(parser.parse_args().checkout.resolve(), Path(scratch))
        bench.time([*PGREGRESS, "setup", "-c", CAMPAIGN, "--from", bench.checkout])
        plan = plan_run(Selection(campaign=CAMPAIGN, cwd=bench.scratch), Progress())
        run = [*PGREGRESS, "run", "-c", CAMPAIGN, f"--dlpath={DLPATH}", "--out", "run"]
        bench.time([*run, "-j", "1"], failing=True)
        files = json.loads((bench.scratch / "run/report.json").read_bytes())["files"]
        measured = best_time(bench, [*run, "--independent"])
        tiny = bench.suite("tiny", {"one": "SELECT 1;\n"})
        their_start = best_time(bench, bench.on_new_servers(tiny, "one"), switch=True)
        our_start = best_time(bench, [*PGREGRESS, "run", "--pg", VERSION, "--suite", tiny])

    seconds, tests = {file["name"]: file["seconds"] for file in files}, list(plan.tests())
    order = list(in_running_order(plan_tasks(tests, tests), plan.durations))
    work = sum(seconds[task.test.name] for task in order)
    copy = ((measured - our_start) * usable_cores() - work) / len(order)
    print(f"{len(tests)} tests take {sum(seconds.values()):.1f} s in turn.")
    print(f"With prerequisites that run twice, {len(order)} tasks take {work:.1f} s.")
    print(f"Measured on {usable_cores()} cores: {measured:.1f} s, so {copy:.3f} s for each copy.")
    print(f"\nSIMULATED{'pg_regress':>13}{'pgregress':>11}{'ratio':>7}")
    for cores in CORES:
        theirs = their_start + in_groups(plan.groups, seconds, cores)
        ours = our_start + independently(order, seconds, copy, cores)
        print(f"{cores:3} cores{theirs:11.2f} s{ours:9.2f} s{theirs / ours:7.2f}")


if __name__ == "__main__":
    main()
