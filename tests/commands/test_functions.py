from pgregress.wire.dsn import format_dsn
from tests.support.faulty import Rewrite, faulty
from tests.support.postgres import query

ALTERED = """
ALTER FUNCTION pg_catalog.initcap(text) RENAME TO gone;
ALTER FUNCTION pg_catalog.gcd(integer, integer) RENAME TO gone;
CREATE FUNCTION pg_catalog.gcd(integer, integer) RETURNS integer RETURN least($1, $2);
ALTER FUNCTION pg_catalog.to_char(numeric, text) RENAME TO gone;
CREATE FUNCTION pg_catalog.to_char(numeric, text) RETURNS text RETURN $2;
ALTER AGGREGATE pg_catalog.string_agg(bytea, bytea) RENAME TO gone;
ALTER FUNCTION pg_catalog.concat_ws RENAME TO gone;
ALTER FUNCTION pg_catalog.int84lt RENAME TO gone;
ALTER TYPE pg_catalog.macaddr8 RENAME TO gone;
"""


def test_it_lists_the_missing_and_the_wrong_and_does_not_gate(project, conninfo, dsn):
    query(conninfo, ALTERED)
    target = format_dsn(conninfo)
    result = project.run("functions", "--use-existing", "--dsn", target, "--reference", dsn)
    files = project.report()["files"]
    assert result.code == 0, result.text
    found = {each["group"]: each["verdict"] for file in files for each in file["differences"]}
    assert found == {
        "function initcap(text)": "unexpected-error",
        "function string_agg(bytea, bytea)": "unexpected-error",
        'function concat_ws(text, "any")': "unexpected-error",
        "to_char(numeric, text)": "wrong-result",
        "gcd(integer, integer)": "wrong-result",
        "type macaddr8": "not-run",
    }
    assert project.file("text")["counts"]["missing"] == 2
    assert sum(file["matched"] for file in files) > 750
    assert "initcap" in result.out
    assert "gcd(" in result.out
    assert "gcd(" in project.run("show", "integer:1").out


def test_a_target_that_reads_no_argument_is_no_result(project, server, dsn):
    with faulty(server.conninfo, Rewrite(rb" IS NULL$", b" IS NONSENSE")) as target:
        result = project.run("functions", "--dsn", target, "--reference", dsn)
    assert result.code == 2
    assert "could read no argument" in result.err
