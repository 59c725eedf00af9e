"""A passing suite fails once one value, or one file that a test read, has changed.

That must hold under any mix of tolerances, masks, output formats, slices, `known` ranges and
caching. The suites are generated from a seed, and run on a real server.
"""

import os
import re
from dataclasses import dataclass
from random import Random

import pytest
import yaml

from pgregress.judge.classify import trimmed
from pgregress.model.verdicts import TOLERABLE
from pgregress.server.admin import literal
from tests.support.campaigns import CAMPAIGN
from tests.support.postgres import query

FORMATS = [
    *["-- the default format"] * 4,
    *(r"\x", r"\a", r"\t", r"\a \t", r"\x \a", r"\x \t", r"\C title", r"\pset footer off"),
    *(rf"\pset format {each}" for each in ("csv", "html", "latex", "asciidoc", "troff-ms")),
    *(r"\pset format csv \t", r"\pset format wrapped \pset columns 24", r"\pset null (null)"),
    *(r"\pset border 0", r"\pset border 2", r"\pset border 2 \x", r"\pset border 0 \t"),
    *(r"\pset linestyle unicode", r"\pset linestyle old-ascii", r"\set FETCH_COUNT 2"),
    r"\set ECHO none",
]
QUERIES = [
    "SELECT a, b, c FROM {rows};",
    "SELECT * FROM {rows};",
    "SELECT c, b FROM {rows} ORDER BY c;",
    "SELECT b FROM {rows};",
    "SELECT b, a FROM {rows} \\gx",
    "COPY (SELECT a, b FROM {rows}) TO STDOUT;",
    "COPY (SELECT b FROM {rows}) TO STDOUT CSV HEADER;",
    "SELECT 1 AS one \\; SELECT a, b FROM {rows};",
    "SELECT string_agg(b, E'\\n' ORDER BY c, a) AS b FROM {rows};",
    "SELECT string_agg(b, E'\\n' ORDER BY c, a) AS b FROM {rows} \\gset \\\\ \\echo :b",
]
# A value before and after the change. Many are made to pass for something that is tolerated.
CHANGES = [
    ("1.0", "1.00"),  # This one comes first, as `float-digits` does hide it.
    *(("1", "2"), ("10", "9"), ("a", "A"), ("é", "e"), ("日本", "本日")),
    *(("a", " a"), ("a", "a "), ("x y", "x  y"), ("", " "), ("a\tb", "a b"), (None, "x")),
    *(("a\nb", "b\na"), ("a\nb", "a\n\nb"), ("a|b", "a| b"), ("a | b", "b | a"), ("a+", "a")),
    *(("---", "----"), ("(1 row)", "(2 rows)"), ("-[ RECORD 1 ]", "-[ RECORD 1 ]-")),
    *(("NOTICE:  a", "NOTICE:  b"), ("x\nNOTICE:  a", "x"), ("x", "x\nWARNING:  a")),
    *(("x\nDETAIL:  a", "x\nDETAIL:  b"), ("Seq Scan on t", "Sort"), ("id 5 x", "id 5 y")),
]
UUID, MOMENT = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "Mon Jan 01 10:00:00 2024"
NAMED_MASKS = ["uuid", "timestamp", {"drop": r"^\s*Buffers:"}, {"column": "a"}]
# These changes lie right beside something that those masks, or `float-digits: 12`, do hide.
NEAR_MISSES = [
    *((f"{UUID} x", f"{UUID} y"), (UUID, None), (UUID, UUID[:-1]), (UUID, f" {UUID}")),
    *((f"{MOMENT} PAID", f"{MOMENT} VOID"), (MOMENT, "infinity"), (MOMENT, UUID)),
    *(("0.8", "0.80000000001"), ("0.8", "-0.8"), ("0.8", "8"), ("0.8 x", "0.8  x")),
    *(("1.2.10", "1.2.1"), ("12345678901234", "12345678901235"), ("1.5e-07", "1.5e-08")),
    *(("Buffers: 1\nx", "Buffers: 1\ny"), ("x Buffers: 1", "x Buffers: 2"), ("Buffers: 1", "x")),
]
OTHER_VALUES = ["7", "plain", "a longer value", "", None, "two\nlines", "id 7", UUID, MOMENT, "0.5"]
# It returns a test's rows. The noise is what a campaign may excuse: a notice, the rows' order, a
# column's name, the number in each "id N", and all that NAMED_MASKS and `float-digits` hide.
SCHEMA = f"""
CREATE TABLE cells (test text, n int, a text, b text, c int);
CREATE TABLE noise (test text, verdict text);
CREATE FUNCTION has(name text, wanted text) RETURNS boolean
  RETURN EXISTS (SELECT FROM noise WHERE (test, verdict) = (name, wanted));
CREATE FUNCTION varied(v text) RETURNS text RETURN regexp_replace(
  replace(replace(v, '{UUID}', gen_random_uuid()::text), '{MOMENT}', '2031-02-03 04:05:06.7+01'),
  '^0[.][58]$', '\\&000000000000001');
CREATE FUNCTION rows_of(name text) RETURNS TABLE (a text, b text, c int) LANGUAGE plpgsql AS $$
DECLARE
  id text := CASE WHEN has(name, 'mask') THEN 'id 123456' ELSE '\\&' END;
BEGIN
  IF has(name, 'notice') THEN RAISE NOTICE 'noise'; END IF;
  IF has(name, 'named') THEN RETURN QUERY SELECT '', '  Buffers: shared hit=12345678', 10; END IF;
  RETURN QUERY SELECT
      CASE WHEN has(name, 'named') AND t.a <> '' THEN E'some\\nother value'
        ELSE regexp_replace(t.a, 'id \\d+', id) END,
      CASE WHEN has(name, 'named') THEN varied(t.b) ELSE regexp_replace(t.b, 'id \\d+', id) END, t.c
    FROM cells t WHERE test = name ORDER BY CASE WHEN has(name, 'order') THEN -n ELSE n END;
END $$;
"""


@dataclass
class Generated:
    """One test. Line 3 prints the value that changes, and line 2 differs if it is `known`."""

    name: str
    sql: str
    rows: list
    changed_row: int
    new_value: str
    entry: dict
    noise: list

    @classmethod
    def of(cls, name, random, has_named_masks):
        changes = random.choice([CHANGES[1:], NEAR_MISSES]) if has_named_masks else CHANGES
        old, new = random.sample(random.choice(changes), 2)
        count = random.randint(1, 4)
        rows = [[*random.choices(OTHER_VALUES, k=2), n // 2] for n in range(count)]
        rows[changed := random.randrange(count)][1] = old
        tolerated = [str(each) for each in sorted(TOLERABLE) if random.random() < 0.7]
        entry = {"mode": "strict", "tolerate": tolerated}
        noise = [each for each in ("notice", "order") if each in tolerated]
        if has_named_masks:
            entry |= {"masks": NAMED_MASKS, "float-digits": 12}
            noise.append("named")
        elif random.random() < 0.5:
            entry["masks"] = [{"match": r"id \d+", "as": "id N"}]
            noise.append("mask")
        if (choice := random.random()) < 0.3:
            entry["known"] = [{"lines": "2", "verdict": "any", "reason": "it varies"}]
        elif choice < 0.6:
            entry |= {"mode": "discovery", "slices": {"s": "3"}}
        before = "SELECT random() AS r;" if "known" in entry else "SELECT 0 AS r;"
        statement = random.choice(QUERIES).format(rows=f"rows_of('{name}')")
        sql = f"{random.choice(FORMATS)}\n{before}\n{statement}\n"
        noise = [each for each in noise if random.random() < 0.5]
        if has_named_masks and "_agg" not in statement and random.random() < 0.2:
            # The changed column itself is masked, and its value becomes NULL or stops being so.
            entry["masks"] = [*NAMED_MASKS, {"column": "b"}]
            rows[changed][1], new = random.sample(["x", None], 2)
        return cls(name, sql, rows, changed, new, entry, noise)


def sql_value(value):
    return "NULL" if value is None else literal(str(value))


def insert(conninfo, table, rows):
    values = ", ".join(f"({', '.join(map(sql_value, row))})" for row in rows)
    query(
        conninfo, f"TRUNCATE {table}" + (f"; INSERT INTO {table} VALUES {values}" if rows else "")
    )


def load(conninfo, tests, changed=False, noisy=False):
    cells = [
        (test.name, n, a, test.new_value if changed and n == test.changed_row else b, c)
        for test in tests
        for n, (a, b, c) in enumerate(test.rows)
    ]
    insert(conninfo, "cells", cells)
    insert(conninfo, "noise", [(t.name, each) for t in tests for each in t.noise if noisy])


def write_campaign(project, entries):
    project.write({CAMPAIGN: yaml.safe_dump({"files": entries}, sort_keys=False)})


def passing(desk):
    assert desk.test().code != 2
    return {file["name"] for file in desk.report()["files"] if file["passed"]}


def test_a_changed_value_fails_the_run(desk, conninfo):
    random = Random(3)
    tests = [Generated.of(f"t{number}", random, number >= 180) for number in range(320)]
    query(conninfo, SCHEMA)

    def outputs():
        # Without line 2, whose output may be random.
        desk.write({f"sql/{t.name}.sql": t.sql.replace("random()", "0") for t in tests})
        assert desk.test().code == 1
        return {t.name: (desk.latest / f"results/{t.name}.out").read_bytes() for t in tests}

    load(conninfo, tests, changed=True)
    after = outputs()
    load(conninfo, tests)
    before = outputs()

    desk.write({f"sql/{test.name}.sql": test.sql for test in tests})
    desk.tested().accept("--new")
    write_campaign(desk, {test.name: test.entry for test in tests})
    assert desk.command("rebase").code == 0
    # Under ECHO none, a difference cannot always be pinned on the line that is `known`.
    green = passing(desk)
    assert all(t.name in green or ("ECHO" in t.sql and "known" in t.entry) for t in tests)
    load(conninfo, tests, noisy=True)
    excused = passing(desk)  # So the excuses do work, the named masks in the default format.
    assert sum(t.name in excused for t in tests[:180]) > 180 * 0.8
    plain = [t for t in tests if t.noise == ["named"] and t.sql.startswith("--")]
    plain = [t for t in plain if not re.search(r"COPY|\\g", t.sql)]
    assert plain
    assert [t for t in plain if t.name not in excused] == []

    def shows(test):
        """psql prints some values alike, and `whitespace` covers spaces at the end of a line."""
        seen = trimmed if "whitespace" in test.entry["tolerate"] else bytes
        return seen(before[test.name]) != seen(after[test.name])

    must_fail = {test.name: test for test in tests if shows(test)}
    assert len(must_fail) > len(tests) * 0.8
    for noisy in (False, True):
        load(conninfo, tests, changed=True, noisy=noisy)
        assert [must_fail[name] for name in sorted(passing(desk) & must_fail.keys())] == []
        assert desk.report()["exit_code"] == 1


# Each loads the number in data/NAME into the table `numbers`.
READERS = {
    "included": "\\i data/included",
    "nested": "\\i data/outer",
    "by_variable": "\\set file data/by_variable\n\\i :file",
    "copied": "\\copy numbers FROM data/copied",
    "on_the_server": "\\getenv dir PG_ABS_SRCDIR\n\\set file :dir /data/on_the_server\n"
    "COPY numbers FROM :'file';",
    "imported": "\\lo_import data/imported\n"
    "INSERT INTO numbers SELECT encode(lo_get(:LASTOID), 'escape')::int;",
    "by_backquotes": "\\set n `cat data/by_backquotes`\nINSERT INTO numbers VALUES (:n);",
    "by_program": "\\copy numbers FROM PROGRAM 'cat data/by_program'",
}
SCRIPTS = ("included", "nested", "by_variable")
UNTRACKABLE = ("by_backquotes", "by_program")


@pytest.mark.parametrize("is_cached", [True, False], ids=["cached", "not to be cached"])
def test_a_changed_file_fails_the_run(desk, bindir, is_cached):
    random = Random(2)
    names = [name for name in READERS if (name in UNTRACKABLE) != is_cached]
    random.shuffle(names)

    def store(name, number):
        text = f"INSERT INTO numbers VALUES ({number});" if name in SCRIPTS else number
        desk.write({f"data/{name}": f"{text}\n"})
        os.utime(desk.root / "data" / name, (1e9, 1e9))  # Its size and time do not change.

    def run():
        return desk.command("run", "t", "--bindir", bindir).code

    for name in names:
        store(name, 1)
    reads = "\n".join(READERS[name] for name in names)
    desk.write(
        {
            "data/outer": "\\ir nested\n",
            "sql/load.sql": f"\\set ECHO none\nCREATE TABLE numbers (n int);\n{reads}\n",
            "expected/load.out": "\\set ECHO none\n",
            "sql/t.sql": f"{random.choice(FORMATS)}\nSELECT sum(n), 'id 1' AS id FROM numbers;\n",
        }
    )
    entry = {"requires": ["load"], "tolerate": sorted(map(str, TOLERABLE))}
    entry["masks"] = [{"match": r"id \d+", "as": "id N"}]
    write_campaign(desk, {"load": {"cache": True}, "t": entry})
    assert (run(), desk.accept("--new").code) == (1, 0)
    for name in names:
        assert run() == 0
        assert ("restored from the cache" in desk.file("load")["notes"]) is is_cached
        store(name, 2)
        assert run() == 1, name
        store(name, 1)
