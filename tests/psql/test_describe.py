"""The describe commands print what real psql prints."""

import pytest

from pgregress.wire.connection import Connection
from tests.support.client import transcript_of
from tests.support.describe import ENVIRONMENT, SCRIPTS, assert_same_as_psql, zoo
from tests.support.postgres import VERSION


@pytest.fixture(scope="module")
def database():
    with zoo(VERSION) as conninfo:
        yield conninfo


@pytest.mark.parametrize("name", SCRIPTS)
def test_output_is_psqls(database, name):
    assert_same_as_psql(VERSION, database, SCRIPTS[name])


def test_a_quote_in_a_schema_pattern_stays_in_the_pattern(conninfo):
    # Real psql pastes it into a query as it is, and gets a syntax error.
    script = b'CREATE SCHEMA "it\'s";\n\\t \\a \\dn "it\'s"\n'
    assert transcript_of(script, conninfo, ENVIRONMENT).output == script + b"it's|postgres\n"


def test_a_section_with_nothing_to_show_costs_no_query(conninfo, monkeypatch):
    sent = []
    send = Connection.send
    monkeypatch.setattr(Connection, "send", lambda self, sql: (sent.append(sql), send(self, sql)))
    output = transcript_of(b"CREATE TABLE t (a int);\n\\d+ t\n", conninfo, ENVIRONMENT).output
    assert b'Table "public.t"' in output
    # One finds the table, and one lists its columns.
    assert sum(b"pg_catalog" in sql for sql in sent) == 2
