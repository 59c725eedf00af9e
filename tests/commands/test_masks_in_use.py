"""Masks and `float-digits`, from the campaign and from flags."""

import pytest

from tests.support.campaigns import CAMPAIGN, problems
from tests.support.postgres import bindir_of

PLAN = """CREATE TEMP TABLE t AS SELECT g AS n FROM generate_series(1, 500) g;
CREATE INDEX ON t (n);
ANALYZE t;
EXPLAIN ANALYZE SELECT * FROM t WHERE n < 4 ORDER BY -n;
"""
BARE_PLAN = PLAN.replace("N ANALYZE", "N (ANALYZE, COSTS OFF, TIMING OFF, SUMMARY OFF)")
BY_HAND = r"""{float-digits: 12, masks: [{drop: '^\s*(Buffers|Planning|Index Searches):'}]}"""
VARIES = """SELECT gen_random_uuid() AS id, clock_timestamp() AS at, pg_backend_pid() AS pid,
  0.8 + random() / 1e14 AS share, 108.00 AS total FROM generate_series(1, 2);
SELECT 'debug ' || g FROM generate_series(0, (random() * 20)::int) g;
"""
FLAGS = [
    *("--mask", "uuid", "--mask", "timestamp", "--mask", "column=pid", "--mask", "drop=debug"),
    *("--float-digits", "12"),
]


def test_a_plan_of_17_passes_on_18_until_it_changes(desk):
    campaign = f"files:\n  preset: {{masks: [explain]}}\n  by_hand: {BY_HAND}\n"
    desk.write({"sql/preset.sql": PLAN, "sql/by_hand.sql": BARE_PLAN, CAMPAIGN: campaign})
    assert desk.command("run", "--bindir", bindir_of("17")).code == 1
    assert desk.accept("--new").code == 0
    assert desk.test().code == 0
    assert "Buffers:" in (desk.latest / "results/by_hand.out").read_text()
    assert desk.test("--env", "PGOPTIONS=-c enable_indexonlyscan=off").code == 1
    assert desk.verdicts("preset") == desk.verdicts("by_hand") == {4: "plan"}


def test_flags_mask_a_run_and_what_accept_stores_of_it(desk):
    desk.write({"sql/t.sql": VARIES})
    desk.test(*FLAGS)
    assert desk.accept("--new").code == 0
    assert " <uuid> | <timestamp> | <masked> |   0.8 | 108.00\n" in desk.read("expected/t.out")
    assert (desk.test(*FLAGS).code, desk.file("t")["masked"]) == (0, 2)
    assert desk.test(*FLAGS[:-2]).code == 1
    desk.write({"expected/t.out": desk.read("expected/t.out").replace("| 108.00", "| 102.00")})
    assert "108.00" in desk.test(*FLAGS).out


def test_a_file_overrides_float_digits_and_a_flag_overrides_both(desk):
    sql = "SELECT 0.1::float8 + 0.7 AS n;\n"
    for name in ("loose", "exact"):
        out = f"{sql}  n  \n-----\n 0.8\n(1 row)\n\n"
        desk.write({f"sql/{name}.sql": sql, f"expected/{name}.out": out})
    files = "files: {loose: {masks: []}, exact: {float-digits: 0}}"
    desk.tested({CAMPAIGN: f"float-digits: 12\n{files}"})
    assert (desk.file("loose")["masked"], desk.verdicts("exact")) == (1, {1: "wrong-result"})
    assert desk.test("--float-digits", "6").code == 0


@pytest.mark.parametrize("client", ["builtin", "psql"])
@pytest.mark.parametrize("setting", ["\\pset null '(no value)'", "\\set x NIL\n\\pset null :x"])
def test_a_null_with_a_text_of_its_own_is_not_masked(desk, bindir, client, setting):
    def run(value):
        psql = ["--psql", bindir / "psql"] if client == "psql" else []
        return desk.test("--mask", "column=v", "--env", f"V={value}", *psql).code

    desk.write({"sql/t.sql": f"{setting}\n\\getenv v V\nSELECT :v AS v;\n"})
    assert (run("NULL"), desk.accept("--new").code, run("NULL"), run(1)) == (1, 0, 0, 1)
    assert (desk.accept("--yes").code, run("NULL")) == (0, 1)
    # A real psql does not tell what a variable held, so the difference stands.
    assert run(2) == (client == "psql" and ":x" in setting)


def test_compare_takes_the_same_masks(desk, bindir):
    desk.write({"a.sql": VARIES})
    null_on_one = "SELECT nullif(current_setting('work_mem'), '5MB') AS pid;\n"
    desk.write({"b.sql": null_on_one})
    servers = ["--reference-pg", "18.3", "--bindir", bindir, "--set", "work_mem=5MB"]
    assert desk.command("compare", "a.sql", "b.sql", *servers, *FLAGS).code == 1
    assert (desk.verdicts("a"), desk.verdicts("b")) == ({}, {1: "wrong-result"})


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("masks: [uid]", "use one of uuid, timestamp"),
        ("masks: [{drop: '('}]", "not a regular expression"),
        ("masks: [{column: a, as: b}]", "takes no other key"),
        ("masks: [{column: }]", "has no value"),
        ("float-digits: 1.5", "not a number of digits"),
    ],
)
def test_a_bad_mask_is_explained(desk, keys, message):
    desk.write({CAMPAIGN: f"{keys}\nfiles: {{}}\n"})
    assert message in problems(desk)[0]


def test_a_bad_flag_is_explained(desk):
    assert "column=NAME" in desk.test("--mask", "column").err
