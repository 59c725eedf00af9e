import os

import pytest

from pgregress.model.errors import HarnessError
from pgregress.wire.connection import connect
from pgregress.wire.dsn import format_dsn, parse_dsn
from pgregress.wire.errors import ConnectionLost, QueryError


def test_libpq_sees_only_the_given_environment(server, monkeypatch):
    monkeypatch.setenv("PGOPTIONS", "-c work_mem=77")
    monkeypatch.setenv("PGTZ", "Asia/Tokyo")
    with connect(server.conninfo, {"PGTZ": "Africa/Lagos"}) as connection:
        settings = connection.query(
            "SELECT current_setting('timezone'), current_setting('work_mem')"
        )
    assert settings == [("Africa/Lagos", "4MB")]
    with os.popen("echo $PGTZ $PGOPTIONS") as child:
        assert child.read() == "Asia/Tokyo -c work_mem=77\n"


@pytest.mark.parametrize("count", [0, 1, 127, 128, 129, 256])
def test_rows_and_tag_survive_chunking(server, count):
    with connect(server.conninfo, {}) as connection:
        result = connection.execute("SELECT generate_series(1, $1::int), NULL", [b"%d" % count])
    assert result.rows == [(b"%d" % n, None) for n in range(1, count + 1)]
    assert result.tag == b"SELECT %d" % count


def test_a_refusal_keeps_the_connection_and_a_termination_does_not(server):
    with connect(server.conninfo, {}) as connection:
        with pytest.raises(QueryError) as refusal:
            connection.query("SELECT 1/0")
        assert (refusal.value.sqlstate, refusal.value.message) == ("22012", "division by zero")
        with pytest.raises(ConnectionLost, match="administrator command"):
            connection.query("SELECT pg_terminate_backend(pg_backend_pid())")


def test_keywords_round_trip():
    keywords = {"host": "/a b", "password": "it's \\ odd", "dbname": "x=y"}
    assert parse_dsn(format_dsn(keywords)) == keywords
    assert parse_dsn(" postgresql://u:a%40b@h:5/d\n")["password"] == "a@b"


@pytest.mark.parametrize(
    "dsn",
    [
        "canary",
        "host=h password=two canary",
        "host=h password=two canary=x",
        "password='canary",
        "postgresql://u:canary%zz@h/d",
        "postgresql://u:a@canary@h/d",
        "postgresql://u:canary/x@h/d",
        "postgresql://u:12/canary@h/d",
        "postgresql://u:canary@[::1/d",
        "postgresql://h/d?password=a&canary",
        "jdbc:postgresql://h/d?password=canary",
    ],
)
def test_a_bad_dsn_is_refused_without_being_quoted(dsn):
    with pytest.raises(HarnessError, match="the DSN is not valid") as refusal:
        parse_dsn(dsn)
    assert "canary" not in str(refusal.value)


def test_a_copy_goes_on_when_the_socket_drains_between_two_looks(conninfo):
    class FullOnce:
        """This is libpq's connection, whose socket seems full the first time."""

        def __init__(self, pg):
            self.pg, self.answers = pg, [1]

        def __getattr__(self, name):
            return getattr(self.pg, name)

        def flush(self):
            return self.pg.flush() or (self.answers.pop() if self.answers else 0)

    with connect(conninfo, {}, 5) as connection:
        connection.query("CREATE TABLE t (n int)")
        connection.send(b"COPY t FROM STDIN")
        connection.next_result()
        connection.pg = FullOnce(connection.pg)
        connection.put_copy_data(b"1\n")
        connection.end_copy()
        assert connection.last_result().tag == b"COPY 1"
