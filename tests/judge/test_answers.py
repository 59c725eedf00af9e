import pytest

from pgregress.model.transcript import Fault
from pgregress.reference.answers import Answer, nearly_equal, symptom_of

A, B, NULL, EMPTY = (b"a",), (b"b",), (None,), (b"",)


@pytest.mark.parametrize(
    ("sql", "reference", "target", "verdict"),
    [
        ("SELECT x", Answer([A, B]), Answer([B, A]), None),
        ("SELECT x ORDER BY 1", Answer([A, B]), Answer([B, A]), "wrong-result"),
        ("SELECT x FROM (SELECT x ORDER BY 1) t", Answer([A, B]), Answer([B, A]), None),
        ("SELECT x[1:n]", Answer([A, B]), Answer([B, A]), None),
        ("SELECT x", Answer([A, A, B]), Answer([A, B, B]), "wrong-result"),
        ("SELECT x", Answer([NULL]), Answer([EMPTY]), "wrong-result"),
        ("DELETE", Answer(count=b"1"), Answer(count=b"2"), "wrong-result"),
        ("DELETE", Answer(table=Answer([A])), Answer(table=Answer([B])), "wrong-result"),
        ("x", Answer(sqlstate="22012", error=b"a"), Answer(sqlstate="22012", error=b"b"), None),
        ("x", Answer(sqlstate="22012"), Answer(sqlstate=""), "other-error"),
        ("x", Answer(sqlstate="22012"), Answer(), "missing-error"),
        ("x", Answer(), Answer(sqlstate=""), "unexpected-error"),
        ("x", Answer(), Answer(sqlstate="XX000"), "internal"),
        ("x", Answer(sqlstate="22012"), Answer(sqlstate="22012", fault=Fault.LOST), "crash"),
        ("x", Answer(), Answer(fault=Fault.TIMEOUT), "timeout"),
    ],
)
def test_verdicts(sql, reference, target, verdict):
    symptom = symptom_of(sql, reference, target)
    assert (symptom and symptom.verdict) == verdict


@pytest.mark.parametrize(
    ("theirs", "near"),
    [(b"0.30000000000000004", True), (b"0.3000001", False), (b"0.30", False), (None, False)],
)
def test_only_a_floats_last_digits_may_differ(theirs, near):
    assert nearly_equal(Answer([(b"0.3",)]), Answer([(theirs,)])) is near
