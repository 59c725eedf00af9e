"""The real pgTAP gives the same outcome under pgregress as under pg_prove."""

import re
import subprocess

from tests.support.campaigns import CAMPAIGN
from tests.support.pgtap import load_pgtap, pg_prove, pgtap_file

ONE, TWO, FINISH = "SELECT plan(1)", "SELECT plan(2)", "SELECT * FROM finish()"
GOOD, BAD = "SELECT is(1, 1, 'same')", "SELECT is(1, 2, 'other')"
FUNCTION = "CREATE FUNCTION test_it() RETURNS SETOF text LANGUAGE sql AS $$ {} $$"
PASSING = {
    "plain": [TWO, GOOD, "SELECT throws_ok('SELECT 1 / 0', '22012')", FINISH],
    "no_plan": ["SELECT * FROM no_plan()", GOOD, GOOD, FINISH],
    "todo": [TWO, "SELECT todo('later', 2)", BAD, GOOD, FINISH],
    "skip": [TWO, "SELECT skip('not here', 2)", FINISH],
    "skip_all": ["SELECT '1..0 # SKIP no extension'"],
    "dates": [ONE, "SELECT is(date '2020-01-02' || ' ' || interval '1 day', '2020-01-02 1 day')"],
    "noise": [ONE, "SELECT diag('not ok 1')", "DO $$ BEGIN RAISE NOTICE E'\\nok 2'; END $$", GOOD],
    "xunit": [FUNCTION.format(GOOD), "SELECT * FROM runtests('^test_it')"],
    "goes_on": ["\\set ON_ERROR_STOP 0\nCOMMIT", "SELECT absent()", "BEGIN", ONE, GOOD],
    "includes": ["\\i t/parts/plan.inc\n", "\\ir parts/good.inc\n"],
}
FAILING = {
    "failing": [TWO, GOOD, BAD, FINISH],
    "rows": [ONE, "SELECT results_eq('VALUES (1)', 'VALUES (2)')", FINISH],
    "too_few": [TWO, GOOD, FINISH],
    "too_many": [ONE, GOOD, GOOD, FINISH],
    "unfinished": ["SELECT * FROM no_plan()", GOOD],
    "unplanned": [GOOD],
    "dying": [TWO, GOOD, "SELECT absent()", GOOD, FINISH],
    "dying_late": [ONE, GOOD, FINISH, "SELECT 1 / 0"],
    "quitting": [TWO, GOOD, "\\quit\n", GOOD],
    "bailing": [ONE, GOOD, "SELECT 'Bail out! no data'"],
    "rolled_back": [TWO, "SAVEPOINT s", GOOD, "ROLLBACK TO s", FINISH],
    "xunit_failing": [FUNCTION.format(BAD), "SELECT * FROM runtests('^test_it')"],
    "empty": [],
}


def test_each_file_has_pg_prove_s_outcome(desk, conninfo, bindir):
    load_pgtap(bindir, conninfo)
    desk.write({f"t/{name}.sql": pgtap_file(*sql) for name, sql in (PASSING | FAILING).items()})
    desk.write({"t/parts/plan.inc": f"{ONE};\n", "t/parts/good.inc": f"{GOOD};\n"})
    result = desk.test("--suite", "t", "--kind", "tap")
    for file in desk.report()["files"]:
        command = [*pg_prove(bindir, conninfo), f"t/{file['name']}.sql"]
        theirs = subprocess.run(command, capture_output=True, text=True)
        assert file["passed"] == (not theirs.returncode) == (file["name"] in PASSING), file["name"]
        assert file["statements"] == int(re.search(r"Tests=(\d+)", theirs.stdout)[1]), file["name"]
    assert len(desk.report()["files"]) == len(PASSING | FAILING)
    assert all(text in result.out for text in (f"4 │ {BAD}", "not ok 2 - other", "want: 2"))


def test_prove_runs_perl_tests_as_a_command(desk):
    uses = "use Test::More;"
    desk.write({"t/a.pl": f"{uses} ok $ENV{{PGHOST}}, 'host'; done_testing"})
    desk.write({"t/b.pl": f"{uses} ok 1; is 1, 2, 'sum'; done_testing"})
    desk.write({CAMPAIGN: "files:\n  perl: {command: prove -v --timer t/*.pl}\n"})
    assert desk.test().code == 1
    assert desk.file("perl")["passed_cases"] == ["t/a.pl: host", "t/b.pl: test 1"]
    assert [each["case"] for each in desk.file("perl")["differences"]] == ["t/b.pl: sum"]
