import os
import subprocess
import sys
from collections import Counter
from itertools import count
from random import Random

import pytest
from msgspec.structs import replace

from pgregress.reference.answers import Answer, symptom_of
from pgregress.reference.generate.samples import Surface, columns_of, sample, statement_of
from pgregress.reference.generate.schema import ITEMS, STOCK, TABLES
from pgregress.reference.generate.shrink import shrink_tree
from pgregress.reference.generate.types import OIDS
from pgregress.wire.connection import connect
from pgregress.wire.errors import QueryError
from tests.support.postgres import query

OTHER_PLANS = "SET enable_hashagg = off; SET enable_hashjoin = off; SET enable_nestloop = off"


def load(connection, backwards):
    for table in TABLES:
        if backwards:
            columns = tuple(replace(each, cells=each.cells[::-1]) for each in table.columns)
            table = replace(table, columns=columns)
        for sql in (table.create(), *table.fill(), f"ANALYZE {table.name}", "SET jit = off"):
            connection.query(sql)


@pytest.fixture(scope="module")
def unlike_servers(server):
    """Two correct servers with another collation, another order on disk, and other plans."""
    query(server.conninfo, "CREATE DATABASE plain TEMPLATE template0")
    query(
        server.conninfo, "CREATE DATABASE icu TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE en"
    )
    with (
        connect({**server.conninfo, "dbname": "plain"}, {}) as plain,
        connect({**server.conninfo, "dbname": "icu"}, {}) as icu,
    ):
        load(plain, backwards=False)
        load(icu, backwards=True)
        icu.query(OTHER_PLANS)
        yield plain, icu
    for name in ("plain", "icu"):
        query(server.conninfo, f"DROP DATABASE {name} (FORCE)")


def answer(connection, statement):
    connection.query("BEGIN")
    values = [each if each is None else each.encode() for each in statement.parameters]
    types = [OIDS[each] for each in statement.types] or None
    try:
        connection.call(connection.pg.send_query_params, statement.sql.encode(), values, types)
        result = connection.last_result()
        table = Answer(connection.execute(STOCK.read()).rows) if statement.writes else None
        return Answer(result.rows, result.tag, table=table)
    except QueryError as error:
        return Answer(sqlstate=error.sqlstate)
    finally:
        connection.query("ROLLBACK")


def agreed_answer(servers, tree):
    statement = statement_of(tree)
    first, second = (answer(each, statement) for each in servers)
    assert symptom_of(statement.sql, first, second) is None, statement
    return first


@pytest.mark.parametrize("surface", Surface)
def test_unlike_correct_servers_agree_and_most_samples_succeed(unlike_servers, surface):
    answers = [agreed_answer(unlike_servers, sample(surface, 7, index)) for index in range(500)]
    states = Counter(each.sqlstate for each in answers)
    assert states[None] >= 0.85 * len(answers)
    assert len(states) > 3
    if surface is not Surface.DML:
        assert sum(bool(each.rows) for each in answers) > 0.6 * len(answers)


@pytest.mark.parametrize("surface", Surface)
def test_every_step_of_shrinking_keeps_one_right_answer(unlike_servers, surface):
    random, steps = Random(3), count()
    for index in range(60):
        tree = sample(surface, 8, index)
        state = agreed_answer(unlike_servers, tree).sqlstate

        def sometimes(candidate, state=state):
            next(steps)
            if random.random() > 0.15:
                return False
            return agreed_answer(unlike_servers, candidate).sqlstate == state

        shrink_tree(tree, sometimes)
    assert next(steps) > 500


def test_a_seed_gives_the_same_samples_in_every_process():
    code = (
        "from pgregress.reference.generate.samples import *\n"
        "print([statement_of(sample(s, 5, i)) for s in Surface for i in range(100)])"
    )
    here = [statement_of(sample(each, 5, index)) for each in Surface for index in range(100)]
    env = os.environ | {"PYTHONHASHSEED": "1", "PYTHONUTF8": "1"}
    there = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, check=True)
    assert there.stdout.decode() == f"{here}\n"
    assert statement_of(sample(Surface.SELECT, 6, 0)) != here[0]


def test_select_covers_every_area():
    sql = " ".join(statement_of(sample(Surface.SELECT, 1, index)).sql for index in range(1000))
    areas = (
        *("IS UNKNOWN", "2147483647", "CAST(", "CASE", "substr(", "date_trunc(", "ARRAY[", "->>"),
        *("GROUP BY", "ROLLUP", "HAVING", "DISTINCT ON", "FULL JOIN", "EXCEPT", "OVER (", "LIMIT"),
        *("WITH w", "WITH RECURSIVE", "EXISTS", "NOT IN (SELECT", "LATERAL"),
    )
    assert [each for each in areas if each not in sql] == []


def test_prepared_samples_have_parameters_of_every_sort():
    statements = [statement_of(sample(Surface.PREPARED, 1, index)) for index in range(200)]
    assert all(each.parameters for each in statements)
    assert {bool(each.types) for each in statements} == {True, False}
    assert {None, "NaN", "", "-2147483648"} <= {v for each in statements for v in each.parameters}


def test_a_lacking_column_changes_only_the_samples_that_used_it():
    lacking = set(ITEMS.columns[1::2])
    unchanged = 0
    for index in range(200):
        whole, narrowed = (sample(Surface.SELECT, 1, index, each) for each in ((), lacking))
        assert not lacking & set(columns_of(narrowed))
        if not lacking & set(columns_of(whole)):
            assert statement_of(whole) == statement_of(narrowed)
            unchanged += 1
    assert 0 < unchanged < 200
