"""This race is against pytest-postgresql, with a template database and pytest-xdist."""

import sys
from collections.abc import Iterator
from random import Random

from pgregress.wire.dsn import format_dsn
from tests.support.postgres import VERSION, private_server
from tools.bench.harness import PGREGRESS, Race

TABLES, TESTS = 40, 100
TABLE = """\
CREATE TABLE t{0} (
    id serial PRIMARY KEY, parent int REFERENCES t{1}, name text NOT NULL UNIQUE,
    amount numeric(10, 2) DEFAULT 0
);
INSERT INTO t{0} (name) SELECT 'row ' || n FROM generate_series(1, 10) n;
"""
STATEMENTS = [
    "INSERT INTO t{0} (parent, name, amount) VALUES (1, 'new', {1}) RETURNING id",
    "UPDATE t{0} SET amount = amount + {1} WHERE id < 4",
    "DELETE FROM t{0} WHERE id = 10",
    "SELECT count(*), sum(amount) FROM t{0}",
]
CONFTEST = """\
from pathlib import Path
from pytest_postgresql import factories

server = factories.postgresql_noproc(load=[Path({schema!r})], **{conninfo!r})
db = factories.postgresql("server")
"""
PYTHON_TEST = """
def test_{0}(db):
    for sql in {1!r}:
        last = db.execute(sql)
        db.commit()
    assert last.fetchone()[0] == 10
"""


def races(bench) -> Iterator[Race]:
    random, folder = Random(1), bench.scratch / "application"
    for part in ("migrations", "sql"):
        (folder / part).mkdir(parents=True)
    schema = folder / "migrations/1.sql"
    schema.write_text("".join(TABLE.format(n, random.randint(0, n)) for n in range(TABLES)))
    python_tests = ""
    for number in range(TESTS):
        table = random.randrange(TABLES)
        statements = [each.format(table, number) for each in STATEMENTS]
        (folder / f"sql/t{number}.sql").write_text("".join(f"{each};\n" for each in statements))
        python_tests += PYTHON_TEST.format(number, statements)
    (folder / "test_all.py").write_text(python_tests)

    ours = [*PGREGRESS, "run", "--pg", VERSION, "--suite", folder, "--independent"]
    ours += ["--migrations", folder / "migrations"]
    bench.time(ours, failing=True)
    bench.time([*PGREGRESS, "accept", "--new"])
    with private_server(dbname="shared") as server:
        conninfo = {key: server.conninfo[key] for key in ("host", "port", "user")}
        conftest = CONFTEST.format(schema=str(schema), conninfo=conninfo)
        (folder / "conftest.py").write_text(conftest)
        theirs = [sys.executable, "-m", "pytest", "-q", "-n", "auto", "-p", "no:cacheprovider"]
        theirs += ["-p", "no:pgregress", "-p", "no:hypothesispytest", folder]
        yield Race("100 writing tests, 40 tables", 2, theirs, ours, as_server=False)
        on_dsn = [each for each in ours if each not in ("--pg", VERSION)]
        on_dsn += ["--dsn", format_dsn(server.conninfo)]
        yield Race("the same, ours with --dsn", None, theirs, on_dsn, as_server=False)
