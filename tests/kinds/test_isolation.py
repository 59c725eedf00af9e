"""Each permutation of a spec gets a verdict, and every command works on permutations."""

from xml.etree import ElementTree

import pytest

from tests.support.campaigns import CAMPAIGN
from tests.support.postgres import query

SPEC, OUT = "specs/t.spec", "expected/t.out"
ROW = """\
setup { CREATE TABLE row (n int); INSERT INTO row VALUES (1) }
teardown { DROP TABLE row }
session a
step take { BEGIN; UPDATE row SET n = n + 1 }
step give { COMMIT }
session b
step want { UPDATE row SET n = n * 10 RETURNING n }
"""
WAITS, FREE = "permutation take want give\n", "permutation take give want\n"
# Its permutations are generated, and so stand on lines 3, 4 and 5.
THREE = "session a step one { SELECT 1 AS n }\nsession b step x {} step y {}\n"
RIGHT, WRONG = "n\n-\n1\n", "n\n-\n7\n"


def record(desk, spec):
    desk.write({SPEC: spec})
    assert desk.test().code == 1
    accepted = desk.accept("--new")
    assert accepted.code == 0, accepted.text
    return desk.read(OUT)


def found(desk):
    keys = "line", "verdict", "step", "message"
    return [tuple(each[key] for key in keys) for each in desk.file("t")["differences"]]


def with_wrong(text, *indexes):
    """Return THREE's output with a wrong answer in these permutations."""
    first, *rest = text.split(RIGHT)
    return first + "".join((WRONG if n in indexes else RIGHT) + each for n, each in enumerate(rest))


def test_a_wait_that_is_missing_or_unexpected_is_named(desk, monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")
    record(desk, ROW + WAITS + FREE)
    header, waits, free = desk.read(OUT).split("\nstarting permutation: ")
    (waits_name, waits), (free_name, free) = waits.split("\n", 1), free.split("\n", 1)
    early = waits.replace(" <waiting ...>", "")
    late = free.replace("RETURNING n\n", "RETURNING n <waiting ...>\n")
    sections = [header, f"{waits_name}\n{early}", f"{free_name}\n{late}"]
    desk.write({OUT: "\nstarting permutation: ".join(sections)})
    assert desk.test().code == 1
    assert found(desk) == [
        (8, "wrong-result", "want", "step want waited, but should not have"),
        (9, "wrong-result", "want", "step want did not wait, but should have"),
    ]
    failure = ElementTree.parse(desk.latest / "junit.xml").find(".//failure")
    assert "step want waited, but should not have" in failure.text
    shown = [line.split("│") for line in desk.command("show", "t:8").out.splitlines()]
    assert [[cell.strip() for cell in row] for row in shown[-8:-3]] == [
        ["take: BEGIN; UPDATE row SET n = n + 1", ""],
        [">", "want: UPDATE row SET n = n * 10 RETURNING n <waiting>"],
        ["give: COMMIT", ""],
        [">", "want: <completed>"],
        ["", "n"],
    ]


STEPS = """\
setup { SELECT 'first' AS setup }
session a
setup { LISTEN c }
step rows { SELECT * FROM (VALUES (1, 'one'), (2, 'two')) v (n, word) }
step sorted { SELECT * FROM (VALUES (3), (4)) v (m) ORDER BY m }
step fails { SELECT 1 / 0 }
step talks { DO $$ BEGIN RAISE NOTICE 'hello'; END $$; NOTIFY c, 'ping' }
permutation rows sorted fails talks
"""
EDITS = {
    "value": ("2|two ", "2|2wo ", "wrong-result", "rows"),
    "order": ("1|one \n2|two \n", "2|two \n1|one \n", "order", "rows"),
    "sorted": ("3\n4\n", "4\n3\n", "wrong-result", "sorted"),
    "header": ("n|word", "k|word", "header", "rows"),
    "words": ("division by zero", "no", "other-error", "fails"),
    "error": ("ERROR:  division by zero\n", "", "unexpected-error", "fails"),
    "no_error": ("'ping'\n", "'ping'\nERROR:  no\n", "missing-error", "talks"),
    "notice": ("NOTICE:  hello", "NOTICE:  bye", "notice", "talks"),
    "notify": ('payload "ping"', 'payload "pong"', "wrong-result", "talks"),
    "setup": ("first", "other", "wrong-result", ""),
    "spaces": ("one \n", "one\n", "whitespace", ""),
    "sql": ("SELECT 1 / 0", "SELECT 2 / 0", "wrong-result", "fails"),
}


def test_a_step_gets_the_verdict_that_a_statement_would(desk):
    text = record(desk, STEPS)
    for name, (old, new, *_) in EDITS.items():
        assert old in text
        desk.write({f"specs/{name}.spec": STEPS, f"expected/{name}.out": text.replace(old, new)})
    # A lesser difference must not stand in for a worse one after it.
    both = text.replace("n|word", "k|word").replace("3\n4\n", "3\n5\n")
    desk.write({"specs/both.spec": STEPS, "expected/both.out": both})
    late = text.replace("division by zero", "no").replace('payload "ping"', 'payload "pong"')
    desk.write({"specs/late.spec": STEPS, "expected/late.out": late})
    desk.test()
    files = (file for file in desk.report()["files"] if file["name"] != "t")
    assert {f["name"]: [(d["verdict"], d["step"]) for d in f["differences"]] for f in files} == {
        "both": [("wrong-result", "sorted")],
        "late": [("wrong-result", "talks")],
        **{name: [edit[2:]] for name, edit in EDITS.items()},
    }
    assert desk.file("error")["differences"][0]["sqlstate"] == "22012"
    assert "step" not in desk.file("error")["differences"][0]["group"]


@pytest.mark.parametrize(
    ("stuck", "subject"),
    [
        ("permutation take want want give\n", "step want"),
        ("permutation give(want notices 1) want\n", "step give"),
        ("permutation take\n", "teardown"),
    ],
)
def test_the_permutation_after_a_timeout_runs_on_clean_sessions(desk, stuck, subject):
    record(desk, ROW + FREE)
    desk.write({SPEC: ROW + stuck + FREE})
    assert desk.test("--timeout", "500ms").code == 1
    ((line, verdict, _, message),) = found(desk)
    assert (line, verdict, message.partition(":")[0]) == (8, "timeout", subject)
    assert desk.file("t")["matched"] == 1
    assert desk.accept("--yes").code == 2


def test_a_failed_setup_ends_the_spec_and_drops_nothing(desk, conninfo):
    record(desk, ROW + WAITS + FREE)
    query(conninfo, "CREATE TABLE row ()")
    assert desk.test().code == 1
    assert desk.verdicts("t") == {8: "unexpected-error", 9: "not-run"}
    assert (desk.accept("--yes").code, query(conninfo, "TABLE row")) == (2, [])


def test_blocked_after_stands_in_for_the_servers_function(desk, conninfo):
    record(desk, ROW + WAITS)
    query(conninfo, "ALTER FUNCTION pg_isolation_test_session_is_blocked RENAME TO gone")
    result = desk.test()
    assert (result.code, "--blocked-after" in result.text) == (2, True)
    desk.write({CAMPAIGN: "files:\n  t: {mode: strict, blocked-after: 700ms}\n"})
    assert desk.test().code == 0


def test_what_cannot_run_never_passes(desk):
    desk.write({SPEC: THREE, OUT: ""})
    assert desk.test("--serial").code == 1
    assert set(desk.verdicts("t").values()) == {"not-run"}
    desk.write({SPEC: "session a step s { COPY (SELECT 1) TO STDOUT }"})
    assert "cannot COPY" in desk.test().text
    desk.write({SPEC: "session a\nstep s"})
    for result in (desk.test(), desk.command("check")):
        assert (result.code, "t.spec:2: expected SQL" in result.text) == (2, True)


def test_generated_permutations_are_accepted_one_by_one(desk):
    text = record(desk, THREE)
    desk.write({OUT: with_wrong(text, 0, 2)})
    desk.test()
    assert desk.verdicts("t") == {3: "wrong-result", 5: "wrong-result"}
    assert "permutation x one y" in desk.command("show", "t:4").out
    desk.accept("t:5")
    assert desk.read(OUT) == with_wrong(text, 0)


def test_an_edited_spec_is_accepted(desk):
    record(desk, ROW + WAITS + FREE + "permutation want\n")
    desk.write({SPEC: ROW + "step spare {}\npermutation want want\n" + FREE})
    desk.test()
    assert desk.file("t")["matched"] == 1
    assert desk.accept("--yes").code == 0
    assert desk.read(OUT) == (desk.latest / "results/t.out").read_text()


def test_one_permutations_excuse_does_not_cover_another(desk):
    text = record(desk, THREE)
    entry = "files:\n  t: {known: [{lines: 3, verdict: wrong-result}], skip: [{lines: 5}]}\n"
    desk.write({CAMPAIGN: entry, OUT: with_wrong(text, 0, 2)})
    assert desk.test().code == 0
    assert desk.verdicts("t") == {3: "wrong-result", 5: "not-run"}
    desk.write({OUT: with_wrong(text, 0, 1)})
    assert desk.test().code == 1


def test_admitted_permutations_gate_and_follow_an_edit(desk):
    text = record(desk, THREE)
    desk.write({CAMPAIGN: "files:\n  t: discovery\n", OUT: with_wrong(text, 0)})
    target = "--dsn", desk.dsn, "--dbname", "isolation_admit"
    admitted = desk.command("admit", "t", *target)
    assert (admitted.code, "Admitted 2 permutations in 1 file" in admitted.out) == (0, True)
    assert "admitted: 4-5" in desk.read(CAMPAIGN)
    assert "permutations" in desk.command("status").out
    desk.write({SPEC: "# The permutations move down.\n" + THREE})
    assert desk.command("gate", *target).code == 2
    assert desk.command("rebase").code == 0
    assert (desk.command("gate", *target).code, "5-6" in desk.read(CAMPAIGN)) == (0, True)
    desk.write({OUT: with_wrong(text, 0, 1)})
    assert desk.command("gate", *target).code == 1


VARYING = """\
session a
step steady { SELECT 1 AS n }
step varies { SELECT 'id_' || repeat('9', (random() * 20)::int) || random() AS id, E'a\\nb' AS t }
permutation steady
permutation varies
"""


def test_repeat_finds_a_flaky_permutation_and_a_mask_steadies_it(desk):
    desk.write({SPEC: VARYING})
    desk.test("--repeat", "2")
    assert desk.file("t")["flaky"] == [[5, 5]]
    desk.write({CAMPAIGN: "masks: [{match: 'id_[-0-9.e]*', as: <id>}]\nfiles:\n  t: strict\n"})
    text = record(desk, VARYING)
    assert "'id_' ||" in text
    assert "id  |t  \n----+---\n<id>|a\nb\n(1 row)" in text
    assert (desk.test().code, desk.file("t")["masked"]) == (0, 1)
    desk.write({OUT: text.replace("|a\n", "|z\n")})
    assert desk.test().code == 1


def test_an_alternative_file_and_other_line_ends_pass(desk):
    text = record(desk, ROW + WAITS)
    desk.write(
        {SPEC: "\ufeff" + (ROW + WAITS).replace("\n", "\r\n"), OUT: text.replace("20", "21")}
    )
    desk.write({"expected/t_1.out": text.replace("\n", "\r\n")})
    assert (desk.test().code, desk.file("t")["notes"]) == (0, ["judged against t_1.out"])


def test_a_role_that_a_spec_leaves_is_dropped(desk, conninfo):
    desk.write({SPEC: "session a step s { CREATE ROLE left_by_a_spec }"})
    desk.command("run", "--dsn", desk.dsn, "--dbname", "isolation_role")
    assert desk.file("t")["finished"]
    assert query(conninfo, "SELECT to_regrole('left_by_a_spec')") == [(None,)]
