"""sqllogictest files, run on PostgreSQL and judged by the results that they record."""

import random
from hashlib import md5
from pathlib import Path

import pytest

from pgregress.kinds.sqllogictest.checking import Checker
from pgregress.kinds.sqllogictest.differences import describe_all
from pgregress.kinds.sqllogictest.reader import read_logic_file
from pgregress.model.errors import HarnessError
from pgregress.model.plan import PlannedTest
from pgregress.model.transcript import PrintedResult, Step
from tests.support.campaigns import CAMPAIGN, golden, problems

PAIRS = "VALUES (10, 'b'), (9, 'a')"
HASH = "4 values hashing to " + md5(b"10\nb\n9\na\n").hexdigest()
SLOW = "SELECT nextval('tries') >= 3"

# In these, | stands for a line end.
PASSING = [
    "statement ok|CREATE TEMP TABLE t (a int); CREATE TEMP SEQUENCE tries",
    "statement count 2|INSERT INTO t VALUES (1), (2)",
    f"query IT nosort|{PAIRS}|----|10|b|9|a",
    f"query IT|{PAIRS}|----|10 b|9\t a ",
    f"query IT rowsort same|{PAIRS} ORDER BY 1|----|{HASH}",
    f"query IT rowsort same|{PAIRS}|----|10|b|9|a",
    f"query IT valuesort|{PAIRS}|----|10|9|a|b",
    "query IIRR|SELECT -2.9, true, 2, 1 / 3.0|----|-2|1|2.000|0.333",
    "query TTT|SELECT '', NULL, E'a\\tb'|----|(empty)|NULL|a@b",
    "query I|SELECT 2.50, true, 'é'|----|2.50 t é",
    "query TT|SELECT date '2020-01-02', interval '2 days'|----|2020-01-02 2 days",
    "QUERY i ROWSORT # why|SELECT 1|# a comment|+ 2|----|3|# another",
    "query T|SELECT '#1'|----|#1",
    "query I|SELECT 1 WHERE false",
    "query T|SELECT concat('took ', random(), ' ms')|----|took <slt:ignore> ms",
    "query T|COPY t TO STDOUT|----|1|2",
    "statement error|SELECT 1 / 0",
    "statement error (?i)DIVISION by|SELECT 1 / 0",
    "query error (22012)|SELECT 1 / 0",
    "query error|DO $$ BEGIN RAISE E'a\\n\\nb' USING HINT = 'c'; END $$|----|"
    "db error: ERROR: a||b|HINT: c|",
    "skipif postgresql # not ours|query X colnames|nonsense|----|1",
    "onlyif other|halt",
    "skipif other|onlyif postgres|query I|SELECT 1|----|1",
    "connection second|statement error does not exist|TABLE t",
    f"sleep 1ms1ns|query T retry 3 backoff 1ms|{SLOW}|----|t",
    "let a, b|SELECT 6, 'x'",
    "query T|SELECT '$a'|----|$a",
    "control substitution on|query T|SELECT '$a ${b} ${no:${a}-7} \\$a ${a:$no}'|----|6 x 6-7 $a 6",
    "system ok|echo $a > $__TEST_DIR__/f; cat $__TEST_DIR__/f; echo $'\\nend'|----|6||end|",
    "control substitution off|control sortmode rowsort|query I|VALUES (2), (1)|----|1|2",
]
DIFFERING = {
    "statement ok|SELECT 1 / (0)": "unexpected-error",
    "statement count 2|SELECT 1": "wrong-result",
    "query I|SELECT nothing|----|1": "unexpected-error",
    "query I retry 2 backoff 0s|SELECT nothing|----|1": "unexpected-error",
    "query I|SELECT 1": "wrong-result",
    "query I|SELECT 1 WHERE false|----|1": "wrong-result",
    "query I|SELECT 'text'|----|0": "wrong-result",
    "query R|SELECT 1.5006|----|1.500": "wrong-result",
    "query II|VALUES (1), (2)|----|1|2": "wrong-result",
    "query I rowsort|SELECT 1, 2|----|1|2": "wrong-result",
    f"query IT|{PAIRS} ORDER BY 1|----|{HASH}": "wrong-result",
    f"query IT|{PAIRS}|----|9|a|10|b": "order",
    f"query IT|{PAIRS}|----|9|b|10|a": "wrong-result",
    f"query IT|{PAIRS} ORDER BY 1|----|10 b|9 a": "wrong-result",
    "query T|SELECT 'a  b'|----|a b": "whitespace",
    "query T|VALUES ('ab'), (' '), (E'c\\nd')|----|a<slt:ignore>": "wrong-result",
    "query T|SELECT 'a'|----|a<slt:ignore>a": "wrong-result",
    "statement error|SELECT 1": "missing-error",
    "query error|SELECT 1, 'a'|----|some|text|": "missing-error",
    "statement error (42P01)|SELECT 1 / 0": "other-error",
    "statement error by one|DO $$ BEGIN RAISE 'a  (b) #c'; END $$": "other-error",
    "statement error|SELECT 1 / 0|----|division|": "other-error",
    "system ok|echo new|----|old|": "wrong-result",
}
UNACCEPTABLE = {
    "query I nosort one|SELECT 1|----|1": None,
    "query I nosort one|SELECT 2|----|2": "wrong-result",
    "onlyif other|query I nosort two|SELECT 1|----|1": None,
    "query I nosort two|SELECT 2|----|2": "wrong-result",
    "system ok|exit 3": "unexpected-error",
    "let a|VALUES (1), (2)": "wrong-result",
    "statement error|DO $$ BEGIN RAISE '%', concat('thread pan', 'icked'); END $$": "internal",
    "control substitution on|statement error|SELECT $unset": "other-error",
}


def text_of(records):
    return "".join(f"{each}\n\n" for each in records).replace("|", "\n")


def verdicts_by_record(desk, records):
    """The verdict of each record that has one."""
    found, line, verdicts = {}, 1, desk.verdicts("t")
    for each in records:
        lines = range(line, line := line + each.count("|") + 2)
        for at in verdicts.keys() & lines:
            found[each] = verdicts[at]
    return found


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_every_kind_of_record_passes(desk, newline):
    text = "\ufeff" + text_of([*PASSING, "halt", "nonsense"]).replace("\n", newline)
    result = desk.tested({"sql/t.slt": text}).file("t")
    assert verdicts_by_record(desk, PASSING) == {}
    assert (result["kind"], result["status"]) == ("sqllogictest", "match")
    assert result["matched"] == result["statements"] == len(PASSING) - 2


@pytest.mark.parametrize(("name", "newline"), [("t.slt", "\n"), ("t.test", "\r\n")])
def test_each_difference_gets_its_verdict_and_can_be_accepted(desk, name, newline):
    desk.tested({f"sql/{name}": text_of(DIFFERING).replace("\n", newline)})
    assert verdicts_by_record(desk, DIFFERING) == DIFFERING
    assert (desk.file("t")["matched"], desk.accept("--yes").code) == (0, 1)
    assert desk.accept("--yes", "--errors").code == 0
    assert desk.test().code == 0, desk.read(f"sql/{name}")
    assert desk.file("t")["statements"] == len(DIFFERING)
    assert "\n" not in desk.read(f"sql/{name}").replace(newline, "")


def test_what_no_result_would_mend_is_not_accepted(desk):
    before = desk.tested({"sql/t.slt": text_of(UNACCEPTABLE)}).snapshot()
    assert verdicts_by_record(desk, UNACCEPTABLE) == {k: v for k, v in UNACCEPTABLE.items() if v}
    assert desk.accept("--yes", "--only", "wrong-result", "--only", "other-error").code == 1
    assert desk.accept("--yes", "--alternative").code == 2
    assert desk.snapshot() == before


def test_accept_rewrites_the_chosen_records_in_their_own_style(desk):
    def record(number, value):
        results = [f"{value}\n{value}.000", f"{value} {value}"][number % 2]
        return f"# {number} \r\nquery IR  nosort\nSELECT {number}, {number}\n----\n{results}"

    def text(right):
        return "\n\n\n".join(record(n, n if n in right else 0) for n in range(1, 9))

    desk.tested({"sql/t.slt": text(())})
    lines, right = list(desk.verdicts("t")), []
    for number in random.Random(1).sample(range(1, 9), 8):
        right.append(number)
        assert desk.accept(f"t:{lines[number - 1]}").code == 0
        assert desk.read("sql/t.slt") == text(right)


def test_included_records_count_and_name_their_place(desk):
    parts = ["query I|SELECT 1|----|1", "query I|SELECT 2|----|3"]
    desk.write({"sql/parts/a.part": text_of(parts), "sql/parts/b.part": text_of(parts[:1])})
    before = desk.tested({"sql/t.slt": "\ninclude parts/*.part\n"}).snapshot()
    file = desk.file("t")
    assert (file["matched"], file["statements"]) == (2, 3)
    assert [(each["line"], each["message"]) for each in file["differences"]] == [(2, "a.part:6")]
    assert (desk.accept("t:2").code, desk.snapshot()) == (2, before)


def test_faults_are_no_expected_errors_and_causes_are_traced(desk):
    records = {
        "statement error|SELECT pg_sleep(60)": "timeout",
        "statement error|SELECT pg_terminate_backend(pg_backend_pid())": "crash",
        "statement ok|CREATE TEMP TABLE lost (a no_type)": "unexpected-error",
        "query I|TABLE lost": "unexpected-error",
    }
    desk.write({"sql/t.slt": text_of(records)})
    assert desk.test("--timeout", "300ms").code == 1
    assert verdicts_by_record(desk, records) == records
    assert desk.file("t")["differences"][3]["cause"]["line"] == 7


def test_each_file_has_a_database_and_the_campaign_applies(desk):
    records = ["statement ok|CREATE TABLE t ()", "query I|SELECT 1|----|2", "statement ok|no"]
    records += ["query T|SELECT gen_random_uuid()|----|<uuid>"]
    desk.write({f"sql/{name}.slt": text_of(records) for name in "ab"} | golden("c", 1))
    entry = "{known: [{lines: 4-5, verdict: wrong-result}], skip: [{lines: 9-10}]}"
    desk.write({CAMPAIGN: f"masks: [uuid]\nfiles:\n  a: {entry}\n  b: discovery\n  c: strict\n"})
    target = "--dsn", desk.dsn, "--dbname", "logic"
    assert desk.command("admit", "--all", *target).code == 0
    assert (desk.command("gate", *target).code, problems(desk)) == (0, [])
    assert [each["lines"] for each in desk.file("b")["slices"]] == ["1-2, 12-13"]
    assert "CREATE TABLE" in desk.command("show", "sql/a.slt:2").out
    desk.write({"sql/b.slt": text_of(records) + "querry I\n"})
    assert "querry" in problems(desk)[0]


@pytest.mark.parametrize(
    "record",
    [
        "query I colnames,rowsort|SELECT 1",
        "query I colnames|SELECT 1",
        "query I rowsrot|SELECT 1",
        "query I rowsort label more|SELECT 1",
        "query I retry 0 backoff 1s|SELECT 1",
        "query I",
        "statement maybe|SELECT 1",
        "statement ok|SELECT 1|----|1",
        "statement error [[:alpha:]]|SELECT",
        "statement error (|SELECT",
        "statement error a|SELECT|----|b|",
        "statement error|SELECT a|statement ok|SELECT 1",
        "statement error|SELECT a|----|text||statement ok|SELECT 1",
        "skipif postgresql",
        "control sortmode random",
        "sleep soon",
        "include absent",
        "include a.slt",
        "loop i 0 3",
    ],
)
def test_what_is_not_understood_is_refused_with_its_line(record, tmp_path):
    file = Path(tmp_path, "a.slt")
    file.write_text(text_of(["statement ok|SELECT 1", record]))
    with pytest.raises(HarnessError) as caught:
        read_logic_file(file.read_bytes(), file)
    assert [each.place for each in caught.value.problems] == [f"{file}:4"]


def test_a_comment_does_not_hide_a_file_with_old_mac_line_ends():
    with pytest.raises(HarnessError, match="CR alone"):
        read_logic_file(b"# about\rstatement ok\rSELECT 1 / 0\r", Path("a.slt"))


def test_any_accepted_rows_match_and_other_rows_do_not():
    chance = random.Random(16)
    cells = [
        None,
        b"",
        b" ",
        b"1",
        b"-2.5",
        b"t",
        b"a  b",
        b"x\ny",
        b"\t",
        b"# c",
        b"----",
        b"\xe9",
    ]

    def checked(text, path, rows, columns):
        test, file = PlannedTest("t", path), read_logic_file(text, path)
        step = Step(1, 1, results=(PrintedResult(b"", len(rows), False, [b"c"] * columns, rows),))
        mismatch = Checker(test, file).check(file.records[0], step)
        return mismatch and describe_all(test, text, [(file.records[0], step, mismatch)])[0]

    for _ in range(1500):
        columns, path = chance.randint(1, 3), Path(chance.choice(["t.slt", "t.test"]))
        rows = [tuple(chance.choices(cells, k=columns)) for _ in range(chance.randint(0, 3))]
        parts = [
            [
                "",
                "hash-threshold 2|",
                "control resultmode rowwise|",
                "control resultmode valuewise|",
            ],
            [f"query {''.join(chance.choices('ITR', k=chance.randint(1, 3)))}"],
            ["", " rowsort", " valuesort label"],
            [
                "|SELECT|----|old",
                "|SELECT|----|old old|# note|",
                "|SELECT",
                f"|SELECT|----|{HASH}|",
            ],
        ]
        text = "".join(map(chance.choice, parts)).replace("|", "\n").encode()
        text = checked(text, path, rows, columns) or text
        assert not checked(text, path, rows, columns), repr((text, rows))
        assert checked(text, path, [*rows, (b"7",) * columns], columns), repr((text, rows))
        assert not rows or checked(text, path, rows[1:], columns), repr((text, rows))
