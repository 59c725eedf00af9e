from contextlib import nullcontext

import pytest

from pgregress.model.errors import HarnessError
from pgregress.script.effects import Action, effects
from pgregress.server.remote.scratch_database import refuse_if_named


@pytest.mark.parametrize(
    ("tag", "sql", "changes"),
    [
        ("CREATE ROLE", "CREATE ROLE Reader LOGIN;", [("role", "reader", None)]),
        ("CREATE ROLE", 'create user "A ""b"";"', [("role", 'A "b";', None)]),
        ("CREATE ROLE", "/* a /* b */ c */ CREATE -- x\nGROUP/**/g", [("role", "g", None)]),
        ("CREATE ROLE", "CREATE ROLE Élan", [("role", "Élan", None)]),
        ("CREATE ROLE", "CREATE ROLE " + "é" * 40, [("role", "é" * 31, None)]),
        ("CREATE ROLE", "CREATE ROLE IF NOT EXISTS r", [("role", "r", None)]),
        ("CREATE ROLE", "SELECT ';CREATE ROLE x'; CREATE ROLE y", [("role", "y", None)]),
        ("CREATE ROLE", r"SELECT E'\';CREATE ROLE x', $a$;CREATE ROLE z$a$", []),
        ("CREATE ROLE", "CREATE USER MAPPING FOR r SERVER s; CREATE DATABASE d", []),
        ("CREATE TABLESPACE", "CREATE TABLESPACE t LOCATION ''", [("tablespace", "t", None)]),
        ("ALTER DATABASE", "ALTER DATABASE a RENAME TO b;", [("database", "b", "a")]),
        ("ALTER ROLE", "ALTER ROLE a SET work_mem TO b", []),
    ],
)
def test_names_are_read_as_the_server_reads_them(tag, sql, changes):
    noun = tag.split()[1].lower()
    created = [e for e in effects(sql.encode()) if (e.action, e.noun) == (Action.CREATE, noun)]
    assert [(each.noun, each.name, each.was) for each in created] == changes


@pytest.mark.parametrize(
    ("sql", "named"),
    [
        ("ALTER DATABASE regression SET x = 1;", True),
        ('drop database if exists "regression";', True),
        ("\\c regression", True),
        ("SELECT dblink_connect('dbname=regression');", True),
        ("UPDATE pg_database SET datacl = NULL WHERE datname = 'regression';", True),
        ("SELECT * FROM regression.public.t;", True),
        ("-- the database regression is not meant", False),
        ("SELECT 'a regression test' AS regression;", False),
        ("CREATE DATABASE regression_other;", False),
    ],
)
def test_a_database_is_named_only_where_sql_can_reach_it(sql, named):
    with pytest.raises(HarnessError, match="the tests name it") if named else nullcontext():
        refuse_if_named(sql.encode(), "regression")
