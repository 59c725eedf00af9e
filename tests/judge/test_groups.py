"""Errors are grouped by what they have in common, in the words of an invented engine."""

from pgregress.judge.groups import group_errors
from pgregress.model.plan import Mode
from pgregress.model.report import Difference, FileReport, Status
from pgregress.model.transcript import Printout
from pgregress.model.verdicts import Verdict


def grouped(*statements):
    """Each statement is its SQL alone if it worked, or else its SQL, SQLSTATE and message."""
    file, printouts = FileReport("t", Mode.STRICT, Status.DIFFERS), []
    for line, each in enumerate(statements, 1):
        sql, *error = (each,) if isinstance(each, str) else each
        printouts.append(Printout(line, line, sql.encode(), b""))
        if error:
            text = f"ERROR:  {error[1]}\n"
            difference = Difference(line, line, Verdict.UNEXPECTED_ERROR, error[0], sql=sql)
            difference.actual, difference.message = text, text.partition("\n")[0]
            file.differences.append(difference)
    group_errors([(file, printouts)])
    return [(each.group, each.unsupported) for each in file.differences]


def names(*statements):
    return [name for name, _ in grouped(*statements)]


def refused(sql):
    return sql, "0A000", f"unsupported statement: {sql.upper()}"


ALTERS = [
    refused("alter table pets add constraint c check (legs > 0)"),
    refused("alter table only farm.cows add primary key (id)"),
    refused("alter table pets drop legs"),
]


def test_a_statement_that_never_works_is_one_group():
    assert set(names(*ALTERS)) == {"ALTER TABLE: unsupported statement"}


def test_a_syntax_error_has_a_group_of_its_own_only_once_its_statement_works():
    unread = "alter table pets inherit beasts", "42601", 'syntax error at or near "inherit"'
    assert set(names(unread, *ALTERS)) == {"ALTER TABLE: unsupported statement"}
    assert "syntax at INHERIT" in names("alter table pets rename to beasts", unread, *ALTERS)[0]


def test_a_statement_that_sometimes_works_is_grouped_by_its_action():
    assert names("alter table pets rename to beasts", *ALTERS) == [
        "ALTER TABLE ADD CONSTRAINT: unsupported statement",
        "ALTER TABLE ADD CONSTRAINT: unsupported statement",
        "ALTER TABLE DROP COLUMN: unsupported statement",
    ]


def test_a_shared_opening_is_dropped_for_the_reason_behind_it():
    reasons = ["the year is too large", "there are too many digits", "it is not a JSON object"]
    errors = [("SELECT 1", "22000", f"step 'fold' broke\nbecause\n{each}") for each in reasons]
    assert names(*errors) == reasons


def test_a_chain_of_causes_is_grouped_by_its_end_even_when_it_is_alone():
    assert names(("SELECT 1", "22000", "step 7 broke\ncaused by\nthe year is odd")) == [
        "the year is odd"
    ]


def test_names_that_vary_are_learnt():
    errors = [(f"SELECT {n} FROM t", "42000", f"cannot bind {n} here") for n in ("ab", "cd", "ef")]
    assert set(names(*errors)) == {"cannot bind … here"}


def test_a_vague_error_is_grouped_by_the_function_that_never_worked():
    errors = [(f"SELECT abs({f}(1))", "0A000", "not supported") for f in ("cbrt", "sind")]
    assert names("SELECT abs(1)", *errors) == ["cbrt(): not supported", "sind(): not supported"]


def test_equal_words_with_another_sqlstate_are_another_group():
    errors = [("SELECT 1", state, "it went badly") for state in ("22003", "22012")]
    assert names(*errors) == ["it went badly (22003)", "it went badly (22012)"]


def test_only_a_missing_feature_is_unsupported():
    assert grouped(
        ("CREATE TABLE t ()", "42501", "permission denied for schema public"),
        ("CREATE VIEW v AS SELECT", "42501", "permission denied for schema public"),
        ("TABLE pets", "42P01", 'relation "pets" does not exist'),
        ("TABLE pg_am", "42P01", 'relation "pg_am" does not exist'),
        ("SELECT 1::money", "42704", 'type "money" does not exist'),
        ("SELECT ctid FROM pets", "42703", 'column "ctid" does not exist'),
        ("SELECT FROM ONLY pets", "42P01", "table 'main.only' not found"),
    ) == [
        ("permission denied for schema public", False),
        ("permission denied for schema public", False),
        ("relation … does not exist", False),
        ("relation pg_am", True),
        ("type money", True),
        ("column ctid", True),
        ("keyword ONLY", True),
    ]
