"""The key that accepts statements which changed in the same way must take nothing more."""

import pytest

from pgregress.judge.table_changes import change_signature
from tests.support.reports import difference, grid

OLD, NEW = ("id", "n"), ("id", "n", "currency")


def signature(old, new, header=NEW, before=""):
    tables = {"expected": grid(*old, header=OLD), "actual": before + grid(*new, header=header)}
    return change_signature(difference(**tables))


ADDED = signature([(1, 5)], [(1, 5, "EUR")])


def test_a_new_column_is_one_change_whatever_the_rows():
    assert signature([(2, 6), (3, 7)], [(2, 6, "USD"), (3, 7, "")]) == signature([], []) == ADDED


@pytest.mark.parametrize(
    "other",
    [
        signature([(1, 5)], [(1, 6, "EUR")]),
        signature([(1, "a")], [(1, " a", "EUR")]),
        signature([(1, 5)], []),
        signature([(1, 5)], [(1, 5, "EUR")] * 2),
        signature([(1, 5), (2, 5)], [(2, 5, "EUR"), (1, 5, "EUR")]),
        signature([(1, 5)], [(1, 5, "EUR")], header=("id", "n", "unit")),
        signature([(1, 5)], [(1, 5, "EUR")], header=("id", "m", "currency")),
        signature([(1, 5)], [(1, 5, "EUR")], before="WARNING:  lost\n"),
    ],
)
def test_any_further_change_is_another(other):
    assert other != ADDED


def test_messages_change_alike_if_the_same_lines_do():
    def reworded(sql, new):
        return change_signature(difference(sql=sql, expected="ERROR:  a\n", actual=f"{new}\n"))

    assert reworded("A;", "ERROR:  b") == reworded("B;", "ERROR:  b") != reworded("A;", "ERROR:  c")
