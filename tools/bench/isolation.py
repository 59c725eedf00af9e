"""These races are against pg_isolation_regress."""

from collections.abc import Iterator

from tests.support.pg_regress import isolation_program, isolation_suite
from tests.support.postgres import VERSION
from tools.bench.harness import PGREGRESS, Race


def races(bench) -> Iterator[Race]:
    suite = isolation_suite(bench.checkout)
    schedule, program = (
        f"--schedule={suite.schedule}",
        isolation_program("pg_isolation_regress", VERSION),
    )
    theirs = [program, *bench.on_new_servers(suite.folder, schedule)[1:]]
    ours = [*PGREGRESS, "run", "--pg", VERSION, "--suite", suite.folder, "--dbname", suite.dbname]
    yield Race("isolation schedule", 1.3, theirs, [*ours, schedule])
    yield Race("isolation schedule, independent", 3, theirs, [*ours, schedule, "--independent"])
    one = "two-ids"
    yield Race("one spec", None, [*theirs[:-1], one], [*ours, one])
