from pathlib import Path

import pytest

from pgregress.model.errors import HarnessError
from pgregress.reference.sqllogictest import read_logic_test

FILE = b"""\
# a comment
hash-threshold 8

statement ok
CREATE TABLE t (a int);

query I rowsort label-1
SELECT a
FROM t -- all
----
1

skipif postgresql # not ours
statement ok
PRAGMA x

onlyif mysql
halt

control sortmode valuesort

onlyif postgresql
query I
SELECT (1

halt

statement ok
SELECT 2"""


def test_statements_keep_their_lines_and_sort_modes():
    test = read_logic_test(FILE, Path("a.slt"))
    assert {n: line for n, line in enumerate(test.script.split(b"\n"), 1) if line} == {
        5: b"CREATE TABLE t (a int);",
        8: b"SELECT a",
        9: b"FROM t -- all",
        10: b";",
        24: b"SELECT (1",
        25: b"\\g",
    }
    assert (test.sort_modes[8], test.sort_modes[24]) == ("rowsort", "valuesort")


def test_every_record_that_cannot_run_is_named():
    text = b"system ok\nrm x\n\nstatement ok\n\\! rm x\n\nstatement error\nSELECT 'a\n\nquery I\n"
    with pytest.raises(HarnessError) as caught:
        read_logic_test(text, Path("a.slt"))
    assert [each.place for each in caught.value.problems] == [f"a.slt:{n}" for n in (1, 4, 7, 10)]
