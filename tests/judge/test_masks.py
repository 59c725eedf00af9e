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
