import pytest

from pgregress.judge.masks import Masker
from pgregress.model.plan import Mask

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
        ("COPY (VALUES ('id 123'), ('{}')) TO STDOUT;", "-[ RECORD 1 ]", "-[ RECORD 1 ]-"),
    ],
)
def test_a_value_beside_a_masked_one_keeps_its_bytes(real_psql, sql, old, new):
    printed = (real_psql(b"\\set ECHO none\n" + sql.format(each).encode()) for each in (old, new))
    assert len(set(map(MASKER.apply, printed))) == 2
