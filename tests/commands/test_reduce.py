import re

import pytest

from tests.support.faulty import WRONG_SQLSTATE, Rewrite, faulty

CAMPAIGN = "files:\n  fixture: strict\n  deep: {mode: strict, requires: [fixture]}\n"
FIXTURE = """\
CREATE TABLE noise (n int);
CREATE ROLE reduce_reader;
CREATE TABLE prices (amount numeric);
INSERT INTO noise VALUES (1);
INSERT INTO prices VALUES (-2.5);
"""
DEEP = (
    "".join(f"INSERT INTO noise VALUES ({n});\nSELECT count(*) FROM prices;\n" for n in range(30))
    + "SELECT ceil(amount) FROM prices;\nSELECT 1;\n"
)


@pytest.fixture
def target(server):
    with faulty(server.conninfo, Rewrite(rb"ceil\(amount\)", b"floor(amount) AS ceil")) as dsn:
        yield dsn


@pytest.fixture
def failed(project, target, real_psql):
    """A project whose last run failed at deep:61."""
    files = {"fixture": FIXTURE, "deep": DEEP}
    project.write({"schedules/default.yaml": CAMPAIGN})
    project.write({f"sql/{name}.sql": sql for name, sql in files.items()})
    project.write({f"expected/{n}.out": real_psql(sql.encode()) for n, sql in files.items()})
    real_psql(b"DROP ROLE reduce_reader;")
    assert project.run("run", "deep", "--dsn", target).code == 1
    return project


def statements(result):
    return re.findall(r"(?m)^ +\d+ │ (.*)", result.out.partition("──")[0])


def test_it_keeps_what_is_needed_and_captures_it(failed, target, dsn):
    latest = failed.latest.resolve()
    result = failed.run("reduce", "deep:61", "--dsn", target, "--reference", dsn, "--capture", "up")
    assert result.code == 0, result.text
    assert statements(result) == [
        "CREATE TABLE prices (amount numeric);",
        "INSERT INTO prices VALUES (-2.5);",
        "SELECT ceil(amount) FROM prices;",
    ]
    assert failed.latest.resolve() == latest
    # It shares a database with the fixture, which has a table of the same name.
    assert failed.run("gate", "--dsn", dsn).code == 0
    assert failed.file("up")["status"] == "match"
    assert failed.run("run", "up", "--dsn", target).code == 1


def test_it_says_why_it_cannot(failed, target, dsn):
    def refusal(*arguments):
        result = failed.run("reduce", *arguments, "--reference", dsn)
        assert result.code == 2
        return result.err

    assert "such as deep:61" in refusal("deep:62")
    assert "leave out --use-existing" in refusal("deep:61", "--dsn", target, "--use-existing")
    assert "time ran out" in refusal("deep:61", "--dsn", target, "--time-limit", "1ms")
    assert "do not differ at deep:61" in refusal("deep:61", "--dsn", dsn)
    failed.write({"sql/fixture.sql": FIXTURE + "SELECT 2;\n"})
    assert "changed since the run" in refusal("deep:61", "--dsn", target)


def test_a_wrong_sqlstate_from_compare_is_captured_as_one(project, server, dsn):
    project.write({"sql/a.sql": "SELECT 1;\nSELECT 1 / 0;\n"})
    with faulty(server.conninfo, WRONG_SQLSTATE) as target:
        servers = ("--dsn", target, "--reference", dsn)
        project.run("compare", *servers)
        result = project.run("reduce", "a:2", *servers, "--capture", "state")
    assert statements(result) == ["SELECT 1 / 0;"]
    assert "ERROR:  22012" in project.read("expected/state.out")


@pytest.mark.parametrize(
    "creating",
    ["SELECT -2.5 AS amount INTO prices;", "/* c */ CREATE TABLE prices AS SELECT -2.5 AS amount;"],
)
def test_a_capture_gets_a_schema_however_it_creates_its_table(
    project, target, dsn, real_psql, creating
):
    sql = f"{creating}\nSELECT ceil(amount) FROM prices;\n"
    project.write({"sql/a.sql": sql, "expected/a.out": real_psql(sql.encode())})
    project.write({"schedules/default.yaml": "files:\n  a: strict\n"})
    project.run("run", "--dsn", target)
    result = project.run("reduce", "a:2", "--dsn", target, "--reference", dsn, "--capture", "up")
    assert result.code == 0, result.text
    assert project.run("gate", "--dsn", dsn).code == 0


def test_a_sqllogictest_record_is_reduced_beside_other_kinds(project, target, dsn):
    records = [f"statement ok\n{line}" for line in FIXTURE.splitlines() if "ROLE" not in line]
    records += ["query I\nSELECT ceil(amount) FROM prices -- up\n----\n-2\n"]
    campaign = "files:\n  driver: {command: 'false'}\n  a: strict\n"
    project.write({"sql/a.slt": "\n\n".join(records), "schedules/default.yaml": campaign})
    assert project.run("run", "--dsn", target).code == 1
    result = project.run("reduce", "a:13", "--dsn", target, "--reference", dsn)
    assert statements(result)[:3] == [
        "CREATE TABLE prices (amount numeric);",
        "INSERT INTO prices VALUES (-2.5);",
        "SELECT ceil(amount) FROM prices -- up",
    ]
