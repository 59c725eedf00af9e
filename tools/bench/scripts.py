"""These races are against pg_regress and psql."""

from collections.abc import Iterator
from random import Random

from pgregress.model.options import Selection
from pgregress.model.progress import Progress
from pgregress.suite.planning import plan_run
from pgregress.wire.dsn import format_dsn
from tests.support.pg_regress import DLPATH
from tests.support.postgres import VERSION, private_server
from tools.bench.harness import PGREGRESS, Race

# A small test is two to four of these, drawn with a seed. {0} is the test's number.
SHAPES = [
    "SELECT {0} AS n, 'test ' || {0} AS label, {0} % 2 = 0 AS even;",
    "SELECT sum(i), avg(i) FROM generate_series(1, {0}) i;",
    "SELECT 1 / 0;",
    "SELECT 'open' AS status, upper('abc'), date '2020-01-01' + {0} AS due;",
    "CREATE TEMP TABLE t (id int, note text);\nINSERT INTO t VALUES ({0}, 'x');\nTABLE t;",
    "CREATE TABLE t{0} (id int PRIMARY KEY);\nINSERT INTO t{0} VALUES (1), (1);\nDROP TABLE t{0};",
    "BEGIN;\nCREATE TABLE r AS SELECT {0} AS n;\nUPDATE r SET n = -n RETURNING *;\nROLLBACK;",
    "DO $$ BEGIN RAISE NOTICE 'test %', {0}; END $$;",
    "\\set n {0}\nSELECT :n * 2 AS twice \\gset\n\\echo :twice",
    "SELECT jsonb_build_object('n', {0}) AS j, ARRAY[1, {0}] AS a \\gx",
    "SET work_mem = '8MB';\nSHOW work_mem;",
    "SELECT i, md5(i::text) FROM generate_series(1, 40) i;",
]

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


def races(bench) -> Iterator[Race]:
    run = [*PGREGRESS, "run", "--pg", VERSION]
    tiny = bench.suite("tiny", {"one": "SELECT 7 AS n;\n"})
    theirs, ours = bench.on_new_servers(tiny, "one"), [*run, "--suite", tiny]
    yield Race("tiny test, private server", 4, theirs, ours)
    theirs = [each for each in theirs if each != "--no-locale"]  # with it, pg_regress runs initdb
    yield Race("tiny test, INITDB_TEMPLATE", None, theirs, ours, initdb_template(bench))

    for folder in sorted(bench.checkout.glob("contrib/*/schedule")):
        suite, configs = folder.parent, list(folder.parent.glob("*.conf"))
        both = [f"--schedule={folder}", "--dbname=contrib_regression"]
        yield Race(
            f"contrib {suite.name}",
            None,
            bench.on_new_servers(suite, *both, *(f"--temp-config={each}" for each in configs)),
            [*run, "--suite", suite, *both, *(f"--config={each}" for each in configs)],
        )
    yield from on_a_running_server(bench, tiny)

    core = bench.checkout / "src/test/regress"
    bench.time([*PGREGRESS, "setup", "-c", "postgres-18", "--from", bench.checkout])
    # postgres-18 gives jsonb and expressions no prerequisite, since they need none.
    with_setup = bench.scratch / "with_setup.yaml"
    with_setup.write_text(AFTER_SETUP.format(core))
    for name, target, campaign, tests, before in (
        ("jsonb expressions", 2, "postgres-18", ["jsonb", "expressions"], []),
        ("jsonb..., test_setup", 2, with_setup, ["jsonb", "expressions"], ["test_setup"]),
        ("join", 2.5, "postgres-18", ["join"], ["test_setup", "create_misc", "create_index"]),
    ):
        ours = [*run, "-c", campaign, f"--dlpath={DLPATH}", *tests]
        theirs = bench.on_new_servers(core, *before, *tests)
        yield Race(f"upstream {name}", target, theirs, ours, failing=True)
    schedule = f"--schedule={core}/parallel_schedule"
    ours = [*run, "--suite", core, schedule, f"--dlpath={DLPATH}"]
    yield Race("upstream schedule", 1.15, bench.on_new_servers(core, schedule), ours, failing=True)
    theirs, ours = bench.on_new_servers(core, schedule), [*ours, "--protocol", "extended"]
    yield Race("upstream schedule, extended", None, theirs, ours, failing=True)
    ours = [*run, "-c", "postgres-18", f"--dlpath={DLPATH}", "--independent"]
    theirs = bench.on_new_servers(core, f"--schedule={in_scope_schedule(bench)}")
    yield Race("postgres-18, --independent", None, theirs, ours, failing=True)


def in_scope_schedule(bench):
    """Write upstream's schedule with only the tests that postgres-18 runs."""
    plan = plan_run(Selection(campaign="postgres-18", cwd=bench.scratch), Progress())
    lines = (" ".join(["test:", *(test.name for test in group)]) + "\n" for group in plan.groups)
    (file := bench.scratch / "in_scope_schedule").write_text("".join(lines))
    return file


def on_a_running_server(bench, tiny) -> Iterator[Race]:
    random = Random(1)
    scripts = ("\n".join(random.sample(SHAPES, random.randint(2, 4))) for _ in range(300))
    small = {f"t{number:03}": sql.format(number) + "\n" for number, sql in enumerate(scripts, 1)}
    many, large = bench.suite("many", small), bench.suite("large", {"rows": MANY_ROWS})
    with private_server(dbname="shared") as server:
        where = [f"--{key}={server.conninfo[key]}" for key in ("host", "port", "user")]
        run = [*PGREGRESS, "run", "--dsn", format_dsn(server.conninfo), "--dbname=ours"]
        for name, target, suite, tests in (
            ("300 mixed tests", 2, many, small),
            ("tiny test", None, tiny, ["one"]),
        ):
            theirs = bench.pg_regress(suite, *where, *tests)
            yield Race(f"{name}, running server", target, theirs, [*run, "--suite", suite])
        # Against psql alone, which neither makes a database nor compares anything.
        psql = [bench.bindir / "psql", "-Xaq", "-d", format_dsn(server.conninfo)]
        psql += ["-f", large / "sql/rows.sql", "-o", bench.out / "rows.out"]
        ours = [*PGREGRESS, "run", "--dsn", format_dsn(server.conninfo), "--use-existing"]
        yield Race("500,000 rows, against psql", 1, psql, [*ours, "--suite", large])


def initdb_template(bench):
    template = bench.out / "template"
    initdb = [bench.bindir / "initdb", "--no-sync", "--no-locale", "-E", "UTF8", "-A", "trust"]
    bench.time([*initdb, template], switch=True)
    return {"INITDB_TEMPLATE": str(template)}
