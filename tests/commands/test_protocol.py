"""The extended and binary protocols, and what only a driver sees: types and command tags."""

# ruff: noqa: E501

import pytest

from pgregress.wire.dsn import format_dsn
from tests.support.faulty import INT8_FOR_INT4, HangUpAt, Replace, Rewrite, against_faults, faulty
from tests.support.project import ONE

SCRIPT = """\
CREATE TABLE t (n int);
COPY t FROM stdin;
1
\\.
SELECT 1 \\; SELECT 2;
SELECT $1;
PREPARE p AS SELECT $1::text, ';';
CREATE FUNCTION f(int) RETURNS int BEGIN ATOMIC SELECT $1; END;
SELECT 1 / 0;
SELECT n FROM t \\gset
SELECT count(*) AS open_portals FROM pg_cursors;
"""
NULL_IN_A_BIND = rb"\xff\xff\xff\xff"


@pytest.fixture
def compare(project, server, dsn):
    return against_faults("compare", project, server, dsn)


@pytest.fixture
def fuzz(project, server, dsn):
    return against_faults("fuzz", project, server, dsn)


def findings(project):
    return {d["group"]: d for file in project.report()["files"] for d in file["differences"]}


def test_extended_is_judged_against_the_same_files_and_counts_what_it_cannot_carry(project, dsn):
    project.write({"sql/a.sql": SCRIPT, "schedules/default.yaml": "files: {a: strict}\n"})
    project.run("run", "--dsn", dsn)
    project.run("accept", "--new")
    project.write({"schedules/default.yaml": "protocol: extended\nfiles: {a: strict}\n"})
    result = project.run("gate", "--dsn", dsn)
    assert project.verdicts("a") == {11: "wrong-result"}  # The statement sees its own portal.
    assert project.file("a")["counts"] == {"sent as simple": 3}
    assert "extended; 3 statements sent as simple" in result.out
    assert project.run("gate", "--dsn", dsn, "--protocol", "simple").code == 0
    assert "a real psql cannot" in project.run("run", "--dsn", dsn, "--client", "psql").err
    assert "`compare` and `fuzz`" in project.run("run", "--protocol", "binary").err


def test_types_and_counts_are_compared(project, compare):
    sql = """\
CREATE TYPE mood AS ENUM ('calm'); CREATE TABLE t AS VALUES (1::int2), (2);
UPDATE t SET column1 = 3;
SELECT 1 AS n;
SELECT 'a'::varchar(5);
SELECT 'calm'::mood;
SELECT 2 AS named;
CREATE TABLE c AS SELECT FROM pg_catalog.pg_stat_activity LIMIT 1;
"""
    project.write({"a.sql": sql})
    faults = [INT8_FOR_INT4, Replace(b"C", rb"^UPDATE 2", b"UPDATE 0")]
    faults += [Rewrite(rb"varchar\(5", b"varchar(6"), Rewrite(rb"named", b"NAMEd_otherwise")]
    faults.append(Rewrite(rb"activity LIMIT 1", b"activity LIMIT 0"))
    result = compare("a.sql", faults=faults)
    assert project.verdicts("a") == {2: "wrong-result", 3: "type", 4: "type", 6: "type"}
    assert project.file("a")["matched"] == 3
    assert "int8 in place of int4" in result.out
    assert "UPDATE 0" in project.run("show", "a:2").out
    assert "varchar(6)" in project.run("show", "a:4").out

    project.write({"schedules/default.yaml": "tolerate: [type]\nfiles: {}\n", **ONE})
    compare("a.sql", faults=faults)
    assert [each["line"] for each in project.file("a")["differences"] if each["gates"]] == [2, 6]


def test_binary_compares_the_bytes_but_not_the_oids_of_one_server(project, compare):
    sql = "CREATE TABLE t ();\nSELECT 't'::regclass;\nSELECT 'r' AS r \\gset\nSELECT 258, :'r';\n"
    project.write({"a.sql": sql + "SELECT nothing;\n"})
    little_endian = Replace(b"D", rb"\0\0\x01\x02", b"\x02\x01\0\0")
    assert compare("a.sql", "--protocol", "extended", faults=[little_endian]).code == 0
    assert compare("a.sql", "--protocol", "binary", faults=[little_endian]).code == 1
    assert project.verdicts("a") == {4: "wrong-result"}
    assert project.file("a")["counts"]["sent as extended"] == 2
    assert "\\x02010000" in project.run("show", "a:4").out


def test_fuzz_finds_another_type_unless_it_is_tolerated(project, fuzz):
    assert fuzz("-n", 45, "--seed", 1, "--protocol", "binary").code == 0
    assert fuzz("-n", 45, "--seed", 1, faults=[INT8_FOR_INT4]).code == 1
    assert set(findings(project)) == {"int8 in place of int4"}
    project.write({"schedules/default.yaml": "tolerate: [type]\nfiles: {}\n", **ONE})
    assert fuzz("-n", 45, "--seed", 1, faults=[INT8_FOR_INT4]).code == 0


@pytest.mark.parametrize(
    ("arguments", "fault", "group", "needs_our_client"),
    [
        (["prepared"], HangUpAt(b"B"), "connection lost: any parameter", False),
        (["prepared"], HangUpAt(b"B", NULL_IN_A_BIND), "connection lost: any NULL parameter", True),
        (["prepared"], HangUpAt(b"P", rb"\0\0[^\0]\0\0"), "connection lost: any declared parameter", True),
        (["select", "--protocol", "binary"], HangUpAt(b"P", rb"LEFT JOIN"), "connection lost: LEFT JOIN", False),
    ],
)  # fmt: skip
def test_a_crash_is_one_group_whose_script_repeats_it(
    project, fuzz, server, arguments, fault, group, needs_our_client
):
    fuzz(*arguments, "-n", 60, "--seed", 1, faults=[fault])
    assert list(findings(project)) == [group]
    script = (project.latest / f"results/{arguments[0]}.sql").read_text()
    assert ("PGREGRESS_BIND" in script) == needs_our_client
    project.write({"sql/again.sql": script})
    with faulty(server.conninfo, fault) as target:
        project.run("run", "again", "--dsn", target)
    assert list(project.verdicts("again").values()) == ["crash"]
    project.run("run", "again", "--dsn", format_dsn(server.conninfo), "--dbname", "again")
    assert "ERROR" not in (project.latest / "results/again.out").read_text()
