import signal
import subprocess

import pytest

from pgregress.wire.dsn import format_dsn
from tests.support import faulty as planted
from tests.support.faulty import HangUp, Rewrite, Rows, against_faults, faulty
from tests.support.postgres import query
from tests.support.project import COMMAND, ONE

SCHEMAS = "SELECT nspname FROM pg_namespace WHERE nspname ~ '^pgregress'"


@pytest.fixture
def fuzz(project, server, dsn):
    return against_faults("fuzz", project, server, dsn)


def findings(project):
    return [each for file in project.report()["files"] for each in file["differences"]]


def test_postgresql_agrees_with_a_private_reference(project, dsn):
    result = project.run("fuzz", "-n", 300, "--dsn", dsn, "--reference-pg", "18.3")
    report = project.report()
    assert result.code == 0, result.text
    assert [(each["name"], each["matched"]) for each in report["files"]] == [
        ("select", 100),
        ("prepared", 100),
        ("dml", 100),
    ]
    assert f"--seed {report['seed']}" in result.out
    assert report["reference"]["private"]


def test_planted_faults_are_found_together_shrunk_and_grouped(project, fuzz):
    faults = (planted.WRONG_NULL_RULE, planted.WRONG_SQLSTATE, planted.LOST_ROW)
    result = fuzz("select", "-n", 1000, "--seed", 1, faults=faults)
    found = {each["group"]: each for each in findings(project)}
    assert result.code == 1
    assert found["22003 in place of 22012"]["sqlstate"] == "22003"
    assert found["fewer rows: LEFT JOIN"]["statements"] > 10
    null_rule = found["other values: (x IS NOT DISTINCT FROM x)"]
    assert "NULL" in null_rule["sql"]
    assert max(len(each["sql"]) for each in found.values()) < 200
    assert {group.partition(": ")[0] for group in found if "LEFT JOIN" in group} == {"fewer rows"}
    assert sum("LEFT JOIN" not in group for group in found) == 2

    shown = project.run("show", f"select:{null_rule['line']}")
    assert null_rule["sql"] in shown.out
    assert "LEFT JOIN" in project.run("report").out


def test_a_wrong_count_and_a_wrong_table_are_found(project, fuzz):
    ignores_default = Rewrite(rb"qty = DEFAULT", b"qty = 11")
    fuzz("dml", "-n", 200, "--seed", 1, faults=(planted.WRONG_COUNT, ignores_default))
    found = {each["group"]: each["sql"] for each in findings(project)}
    assert found["wrong count: DELETE"] == "DELETE FROM fz_stock;"
    assert "SET qty = DEFAULT" in found["other values in the table: DEFAULT; UPDATE"]


def test_a_fault_of_the_extended_protocol_keeps_its_parameter(project, fuzz):
    fuzz("prepared", "-n", 100, "--seed", 1, faults=[Rewrite(rb"\$\d+::boolean", rb"(NOT \g<0>)")])
    assert "SELECT $1::boolean AS c1 \\bind 'true' \\g" in [
        each["sql"] for each in findings(project)
    ]


def test_rows_in_another_order_are_a_finding_only_under_order_by(project, fuzz):
    fuzz("select", "-n", 200, "--seed", 1, faults=[Rows(rb" AS c1", lambda rows: rows[::-1])])
    assert findings(project)
    assert all(each["group"].startswith("wrong order") for each in findings(project))
    assert all("ORDER BY" in each["sql"] for each in findings(project))


def test_it_survives_crashes_and_hangs(project, fuzz):
    faults = (HangUp(rb"GROUP BY CUBE"), Rewrite(rb"(?s).*percent_rank.*", b"SELECT pg_sleep(60)"))
    result = fuzz("select", "-n", 250, "--seed", 1, "--timeout", "300ms", faults=faults)
    assert result.code == 1
    assert {each["verdict"] for each in findings(project)} == {"crash", "timeout"}
    assert project.file("select")["matched"] > 230


def test_a_target_that_restarts_with_no_tables_gets_them_again(project, fuzz, server):
    class LosesEverything(HangUp):
        def query(self, sql):
            if b"GROUP BY CUBE" in sql:
                tables = "fz_items, fz_parts, fz_empty, fz_stock"
                query({**server.conninfo, "dbname": "regression"}, f"DROP TABLE {tables}")
            return super().query(sql)

    fuzz("select", "-n", 250, "--seed", 1, faults=[LosesEverything(rb"GROUP BY CUBE")])
    assert {each["verdict"] for each in findings(project)} == {"crash"}


def test_it_goes_on_without_the_types_that_the_target_lacks(project, fuzz):
    lacks = Rewrite(rb"\b(jsonb|interval|timestamp|date|smallint|bigint|numeric)\b", rb"no_\1")
    result = fuzz("-n", 150, "--seed", 1, faults=[lacks])
    assert result.code == 1
    assert "could not hold: bigint, date, interval, jsonb" in result.out
    assert project.file("schema")["differences"][0]["sql"].startswith("CREATE TABLE")
    assert all(project.file(name)["matched"] > 15 for name in ("select", "prepared", "dml"))


def test_nothing_compared_is_never_a_pass(fuzz):
    result = fuzz("dml", "-n", 5, faults=[Rewrite(rb"CREATE TABLE", b"CREATE NOTHING")])
    assert result.code == 2
    assert "no sample could be compared" in result.err


def test_known_divergences_pass_until_they_agree(project, fuzz):
    arguments, faults = ("dml", "-n", 40), [planted.WRONG_COUNT]
    assert fuzz(*arguments, "--seed", 1, faults=faults).code == 1
    entries = (project.latest / "results/divergences.yaml").read_text()

    project.write({"divergences.yaml": entries})
    refused = project.run("fuzz")
    assert refused.code == 2
    assert '"reason" has no value' in refused.err

    project.write({"divergences.yaml": entries.replace("reason: ''", "reason: counts are hard")})
    assert fuzz(*arguments, "--seed", 2, faults=faults).code == 0
    assert {each["excuse"] for each in findings(project)} == {"known"}
    other = Rows(rb"RETURNING", lambda rows: rows[1:])
    assert fuzz(*arguments, "--seed", 2, faults=[*faults, other]).code == 1

    mended = fuzz("select", "-n", 1)
    assert mended.code == 1
    assert "divergences.yaml:3: this now agrees" in mended.out


def test_capture_adds_a_test_that_only_the_target_fails(project, fuzz, server, dsn):
    project.write({**ONE, "schedules/default.yaml": "files:\n  one: strict  # the first\n"})
    arguments = ("dml", "-n", 30, "--seed", 1, "--capture", "count", "--issue", "tracker/7")
    result = fuzz(*arguments, faults=[planted.WRONG_COUNT])
    assert "Captured" in result.out, result.text
    assert "one: strict  # the first" in project.read("schedules/default.yaml")
    assert "tracker/7" in project.read("schedules/default.yaml")
    assert project.run("gate", "--dsn", dsn).code == 0
    with faulty(server.conninfo, planted.WRONG_COUNT) as target:
        assert project.run("run", "count", "--dsn", target).code == 1
    assert 'there is a test "count" already' in project.run("fuzz", *arguments).err


def test_an_existing_database_is_left_as_it_was(project, conninfo, dsn):
    query(conninfo, "CREATE TABLE fz_stock AS SELECT 'mine' AS whose")
    flags = ("--use-existing", "--dsn", format_dsn(conninfo), "--reference", dsn)
    assert project.run("fuzz", "-n", 60, *flags).code == 0
    assert query(conninfo, SCHEMAS) == []

    endless = [*COMMAND, "fuzz", "dml", "-n", "100000000", *flags]
    with subprocess.Popen(endless, cwd=project.root, env=project.environment()) as process:
        while process.poll() is None and not query(
            conninfo, "SELECT FROM pg_class WHERE relname = 'fz_stock_pkey'"
        ):
            pass
        process.send_signal(signal.SIGTERM)
    assert process.returncode == 2
    assert query(conninfo, SCHEMAS) == []
    assert query(conninfo, "TABLE fz_stock") == [("mine",)]


def test_the_references_password_gets_out_nowhere(project, dsn):
    secret = "c4nary-of-the-reference"
    reference = f"{dsn} password={secret}"
    project.write({"sql/a.sql": "\\getenv r PGREGRESS_REFERENCE\n\\echo :r\n\\! env\nSELECT 1;\n"})
    env = {"PGREGRESS_REFERENCE": reference}
    results = [
        project.run("compare", "--dsn", dsn, env=env),
        project.run("fuzz", "-n", 1, "--dsn", dsn, env=env),
        project.run("fuzz", "--dsn", dsn, "--reference", f"{reference} dbname=absent"),
        project.run("fuzz", "--dsn", dsn, "--reference", f"{reference} nonsense"),
    ]
    assert [each.code for each in results[1:]] == [0, 2, 2]
    assert all("the reference: " in each.err for each in results[2:])
    files = [each.read_bytes() for each in project.root.rglob("*") if each.is_file()]
    assert b"PG_ABS_SRCDIR" in b"".join(files)
    assert secret.encode() not in b"".join(files)
    assert secret not in "".join(each.text for each in results)
