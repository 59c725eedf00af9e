"""What a run removes from a server that is not its own, and what it must leave."""

import os
import pickle
from contextlib import contextmanager

import pytest

from pgregress.model.errors import HarnessError
from pgregress.model.options import Options
from pgregress.model.progress import Progress
from pgregress.server.admin import Admin
from pgregress.server.base import LeaseRequest
from pgregress.server.factory import open_server
from pgregress.server.journal import JournalFile, cluster_objects
from pgregress.wire.dsn import format_dsn
from tests.support.postgres import private_server, query


@pytest.fixture(scope="module")
def theirs():
    with private_server(dbname="theirs", settings=(("allow_in_place_tablespaces", "on"),)) as db:
        query(db.conninfo, "CREATE ROLE old")
        yield db.conninfo


def objects(conninfo):
    with Admin(conninfo, {}) as admin:
        return {each.name for each in cluster_objects(admin)}


@contextmanager
def run_on(conninfo, offline=False, warns=False, **choices):
    """Yield a function that sends SQL and tells the journal, as a test's client does.

    With `offline`, OIDs are looked up only at the end, as under --serial.
    """
    with open_server(Options(dsn=format_dsn(conninfo), **choices), Progress()) as server:
        with server.lease(LeaseRequest()) as lease, Admin(lease.database.conninfo, {}) as session:
            journal = pickle.loads(pickle.dumps(lease.database.journal))

            def send(*statements):
                for sql in statements:
                    journal.about_to_run(sql.encode())
                    tag = session.connect().execute(sql).tag
                    journal.command_succeeded(tag, sql.encode())
                    if session.connect().idle:
                        journal.transaction_ended(committed=tag != b"ROLLBACK")
                        if not offline:
                            journal.look_up()

            yield send
            journal.look_up()
        assert bool(server.warnings) is warns


def die_after(conninfo, *statements, offline=False):
    if not (child := os.fork()):
        try:
            with run_on(conninfo, offline) as send:
                send(*statements)
                os._exit(0)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize("offline", [False, True])
@pytest.mark.parametrize(
    "statements",
    [
        ["CREATE ROLE a", "ALTER ROLE a RENAME TO b", "ALTER USER b RENAME TO c"],
        ["CREATE ROLE a", "BEGIN", "ALTER ROLE a RENAME TO b", "ROLLBACK"],
        ["BEGIN", "CREATE ROLE a", "ALTER ROLE a RENAME TO b", "COMMIT"],
        ["BEGIN", "DROP ROLE old", "CREATE ROLE old", "ROLLBACK"],
        [
            "CREATE ROLE a",
            "DROP ROLE a",
            "ALTER ROLE old RENAME TO a",
            "ALTER ROLE a RENAME TO old",
        ],
        ["CREATE ROLE a", "GRANT ALL ON DATABASE theirs TO a", "GRANT SET ON PARAMETER x.y TO a"],
        [
            "CREATE ROLE a",
            "CREATE TABLESPACE space OWNER a LOCATION ''",
            "CREATE TABLE t () TABLESPACE space",
            "CREATE DATABASE other OWNER a IS_TEMPLATE true",
        ],
        [
            "CREATE SUBSCRIPTION s CONNECTION 'dbname=none' PUBLICATION p WITH (connect = false)",
            *("BEGIN", "CREATE TABLE t ()", "PREPARE TRANSACTION 'left'"),
        ],
    ],
)
def test_the_cluster_ends_as_it_began(theirs, statements, offline):
    before = objects(theirs)
    with run_on(theirs, offline) as send:
        send(*statements)
    assert objects(theirs) == before


def test_what_others_create_during_a_run_stays(theirs):
    with run_on(theirs, warns=True) as send:
        send("BEGIN", "CREATE ROLE rolled_back", "ROLLBACK", "CREATE ROLE replaced")
        query(theirs, "CREATE ROLE rolled_back; DROP ROLE replaced; CREATE ROLE replaced")
    assert {"rolled_back", "replaced"} <= objects(theirs)


def test_a_table_that_was_given_to_our_role_is_not_dropped_with_it(theirs):
    query(theirs, "CREATE TABLE precious AS SELECT 1")
    with run_on(theirs, use_existing=True) as send:
        send("CREATE ROLE heir", "ALTER TABLE precious OWNER TO heir")
    assert "heir" not in objects(theirs)
    assert query(theirs, "TABLE precious") == [("1",)]


def test_the_next_run_clears_up_after_a_dead_one(theirs):
    die_after(theirs, "CREATE ROLE orphan", "CREATE ROLE remade")
    query(theirs, "DROP ROLE remade; CREATE ROLE remade")
    assert {"orphan", "regression"} <= objects(theirs)
    with run_on(theirs):
        assert objects(theirs) & {"orphan", "remade"} == {"remade"}


def test_a_dead_runs_name_without_an_oid_is_left_alone(theirs):
    die_after(theirs, "CREATE ROLE unproven", offline=True)
    with run_on(theirs):
        assert "unproven" in objects(theirs)


@pytest.mark.parametrize("text", ['{"format": 1}', '{"format": 1, "before": [1]}', "\0{"])
def test_a_damaged_journal_claims_nothing(tmp_path, text):
    (path := tmp_path / "journal").write_text(text)
    assert JournalFile(path, lock=-1, alive=False).created(admin=None) == []


def test_a_live_run_is_left_alone(theirs):
    with run_on(theirs) as send:
        send("CREATE ROLE in_use")
        with pytest.raises(HarnessError, match="already exists"), run_on(theirs):
            pass
        with run_on(theirs, dbname="second"):
            pass
        assert {"in_use", "regression"} <= objects(theirs)


def test_one_server_gives_a_clean_database_each_time(theirs):
    with open_server(Options(dsn=format_dsn(theirs)), Progress()) as server:
        for _ in range(2):
            with server.lease(LeaseRequest()) as lease:
                assert query(lease.database.conninfo, "CREATE TABLE t (); SHOW lc_time") == [("C",)]
