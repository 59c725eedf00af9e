import pytest

from pgregress.judge.masks import Masker
from pgregress.model.masks import PRESETS, Mask, parse_mask, with_digits
from tests.support.postgres import query

MASKER = Masker([Mask(r"\d{3,}", r"N\1")])


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT {0} AS n, '日本' AS w UNION ALL SELECT 1, NULL;",
        "SELECT 'x' AS a, E'id {0}\\nmore' AS b, 'a|b' AS c;",
        'SELECT 1 AS "col {0}";',
        "\\x\nSELECT 'id {0}' AS a;",
        "DO $$ BEGIN RAISE 'no {0}'; END $$;",
        "CREATE TEMP TABLE t{0} (v text DEFAULT '{0}' CHECK (v > ''));\n\\d t{0}",
    ],
)
def test_values_of_any_length_mask_alike_and_for_good(real_psql, sql):
    def masked(number):
        output = real_psql(f"\\set ECHO none\n{sql.format(number)}\n".encode())
        return MASKER.apply(output.replace(b"pg_temp_", b"pg_temp_00"))

    short, long = masked(123), masked(1234567890123)
    assert short == long == MASKER.apply(long)
    assert rb"N\1" in short


def test_a_table_with_nothing_to_mask_keeps_every_byte(real_psql):
    output = real_psql(b"SELECT 'a  '::char(5) AS c, 12 AS number, 'b ' AS t;\n")
    assert MASKER.apply(output) == output


@pytest.mark.parametrize(
    "setup", [r"\x", r"\t", r"\C title", r"\pset border 0", r"\pset border 2", r"\pset linestyle u"]
)
def test_other_layouts_mask_alike_and_hide_nothing_else(real_psql, setup):
    def masked(number, other):
        query = rf"SELECT 'id {number}' a, {other} b UNION ALL SELECT E'x\ny', 22;"
        return MASKER.apply(real_psql(f"\\set ECHO none\n{setup}\n{query}\n".encode()))

    assert masked(123, 1) == masked(123456789, 1) == MASKER.apply(masked(123456789, 1))
    assert masked(123, 1) != masked(123, 2)


@pytest.mark.parametrize(
    ("mask", "masked"), [(Mask(r"\d*", "N"), b"job N\n"), (Mask(r"\d+", "id1"), b"job id1\n")]
)
def test_masks_that_match_nothing_or_their_own_text_settle(mask, masked):
    masker = Masker([mask])
    assert masker.apply(b"job 42\n") == masker.apply(masked) == masked


def test_unechoed_statements_mask_alike_together_and_apart(real_psql):
    queries = ["SELECT 5 AS five;", "SELECT NULL, 123;", "SELECT NULL;", "SELECT 'n123'::int;"]

    def masked(*sql):
        output = real_psql("\n".join(["\\set ECHO none", "\\t", *sql, ""]).encode())
        return MASKER.apply(output.partition(b"\n")[2])

    assert masked(*queries) == b"".join(map(masked, queries))


@pytest.mark.parametrize(
    ("sql", "old", "new"),
    [
        (r"\x \t \\ SELECT * FROM (VALUES ('7', '{}'), ('x', 'id 123')) t(a, b);", "a", " a"),
        (r"\x \pset border 2 \\ SELECT 'id 123' a, '{}' b, 0 c;", "a", " a"),
        (r"\x \a \\ SELECT E'{}\n' AS b;", "123", " 123"),
        ("COPY (VALUES ('id 123'), ('{}')) TO STDOUT;", "-[ RECORD 1 ]", "-[ RECORD 1 ]-"),
    ],
)
def test_a_value_beside_a_masked_one_keeps_its_bytes(real_psql, sql, old, new):
    printed = (real_psql(b"\\set ECHO none\n" + sql.format(each).encode()) for each in (old, new))
    assert len(set(map(MASKER.apply, printed))) == 2


def masker(*flags, digits=None, **more):
    return Masker(with_digits(tuple(map(parse_mask, flags)), digits), **more)


@pytest.fixture
def printed(real_psql):
    def printed(sql):
        return real_psql(f"\\set ECHO none\n{sql}\n".encode()).partition(b"\n")[2]

    return printed


def test_presets_know_every_date_style_and_time_zone(printed, conninfo):
    zones = "SELECT min(name) FROM pg_timezone_names GROUP BY abbrev"
    styles = [f"{a}, {b}" for a in ("ISO", "Postgres", "SQL", "German") for b in ("MDY", "DMY")]
    moments = "(VALUES ('2031-01-25 04:05:06.78'::timestamptz), ('2025-07-03 23:59:00')) t(m)"
    values = "m, m::timestamp, to_json(m) #>> '{}', m::date, m::timetz, gen_random_uuid()"
    script = "\\a \\t\n" + "".join(
        f"SET TimeZone = '{zone}'; SET DateStyle = '{style}'; SELECT {values} FROM {moments};\n"
        for (zone,) in query(conninfo, f"{zones} HAVING min(name) <> 'Factory'")
        for style in styles
    )
    masked = masker("time", "date", "uuid", "timestamp").apply(printed(script))
    assert set(masked.split()) == {b"<timestamp>|<timestamp>|<timestamp>|<date>|<time>|<uuid>"}


@pytest.mark.parametrize("preset", PRESETS)
def test_a_preset_leaves_look_alikes(preset):
    text = b"1234-56-78 99:99:99 1.2.3 10.01.02.2024 12-3456-01-01 cost=5 Time: 1.5 infinity\n"
    assert masker(preset).apply(text) == text


@pytest.mark.parametrize("style", ["TEXT", "JSON", "YAML", "XML"])
def test_timings_and_costs_are_masked_in_every_format_of_explain(printed, style):
    def plan(setting):
        options = f"ANALYZE, BUFFERS OFF, FORMAT {style}"
        sql = f"SET cpu_tuple_cost = {setting}; EXPLAIN ({options}) SELECT pg_sleep({setting});"
        return masker("timing", "cost").apply(printed(sql))

    assert plan(0) == plan(0.02)
    assert b"Result" in plan(0)


ROWS = "(1, 'a', 0.5), (NULL, E'x\\n日本', NULL), (22, NULL, 10)"


@pytest.mark.parametrize("setup", ["", r"\C title", r"\pset footer off", r"\pset null -"])
def test_dropped_rows_leave_what_psql_prints_without_them(printed, setup):
    def table(rows):
        return printed(f"{setup}\nSELECT * FROM (VALUES {rows}) t(n, v, f);")

    noisy = table(f"(123456, 'a much longer debug row', 0.123456), {ROWS}")
    assert masker("drop=debug").apply(noisy) == table(ROWS)


@pytest.mark.parametrize("setup", [r"\a", r"\a \t", r"\t", r"\pset format csv"])
def test_a_plan_loses_its_lines_in_the_formats_that_have_no_widths(printed, setup):
    def plan(*lines):
        return printed(f"{setup}\nSELECT unnest(ARRAY{list(lines)}) AS plan;")

    assert masker("drop=Buffers").apply(plan("Sort", "  Buffers: 1", "Scan")) == plan(
        "Sort", "Scan"
    )


def test_a_value_that_reads_like_a_row_count_is_not_lowered(printed):
    def copied(*values):
        return printed(f"COPY (SELECT unnest(ARRAY{list(values)})) TO STDOUT;")

    assert masker("drop=debug").apply(copied("debug", "(2 rows)")) == copied("(2 rows)")


def test_a_line_is_dropped_from_its_own_value_only(printed):
    noisy = printed("SELECT E'a\\n  Buffers: 1\\nb' AS plan, E'1\\n2\\n3' AS n;")
    clean = printed("SELECT E'a\\nb' AS plan, E'1\\n2\\n3' AS n;")
    assert masker(r"drop=^\s*Buffers").apply(noisy) == clean


def test_drop_takes_notices_but_no_error_header_or_null(printed):
    raises = "DO $$ BEGIN RAISE NOTICE 'job'; END $$;"
    rest = "SELECT NULL AS job, 1;\n\\set VERBOSITY terse\nSELECT job;"
    assert masker("drop=job|^$").apply(printed(f"{raises}\n{rest}")) == printed(rest)


@pytest.mark.parametrize("setup", ["", r"\x", r"\C title"])
def test_a_column_is_masked_but_for_its_nulls(printed, setup):
    def masked(first, second="NULL", other=1):
        rows = f"({first}, {other}), ({second}, 22)"
        sql = f"{setup}\nSELECT * FROM (VALUES {rows}) t(made_at, n);"
        return masker("column=*_at").apply(printed(sql))

    assert masked(1) == masked(1234567890123) == masked("E'a\\nb'")
    assert masker("column=*_at").apply(masked(1)) == masked(1)
    assert len({masked(1), masked(1, 2), masked("NULL"), masked(1, other=2)}) == 4


@pytest.mark.parametrize(
    ("digits", "one", "other", "agree"),
    [
        (12, "0.7999999999999999", "0.8", True),
        (12, "0.9999999999999999", "1", True),
        (12, "-9.999999999999999e-06", "-1e-05", True),
        (12, "9.999999999999999e-05", "0.0001", True),
        (12, "{1.50,2.0000000000001}", "{1.5,2.0}", True),
        (2, "0.12499999999999999", "0.125", True),
        (3, "1.50", "1.501", True),
        (12, "0.800000000001", "0.8", False),
        (3, "12345", "12346", False),
        (3, "10.0.0.1234", "10.0.0.1235", False),
        (3, "00:00:12.3456", "00:00:12.3457", False),
        (3, "v1.10", "v1.1", False),
        (0, "1.50", "1.5", False),
    ],
)
def test_fractions_agree_to_so_many_digits(digits, one, other, agree):
    rounding = masker(digits=digits)
    assert (rounding.replace(one.encode()) == rounding.replace(other.encode())) is agree


def test_rounded_numbers_are_stored_as_psql_prints_them(printed):
    def table(*values):
        rows = ", ".join(f"({each}, 108.00, {each})" for each in values)
        return printed(f"SELECT * FROM (VALUES {rows}) t(first, total, last);")

    noisy = table("0.1::float8 + 0.7", 0.9999999999999999, "NULL")
    assert masker(digits=12, for_reading=True).apply(noisy) == table(0.8, 1, "NULL")


def test_values_are_masked_as_their_text_is():
    rows = [(b"x", b"0.7999999999999999"), (None, b"a\ndebug"), (b"y", b"debug")]
    masked = masker("column=at", "drop=debug", digits=12).rows([b"at", b"v"], rows)
    assert masked == [(b"<masked>", b"0.8"), (None, b"a")]
