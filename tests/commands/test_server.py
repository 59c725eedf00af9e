"""`pgregress server`, and the server that it keeps for the user."""

import os
import re

import pytest

from pgregress.wire.dsn import parse_dsn
from tests.support.postgres import VERSION, query

DIRTY = "CREATE TABLE t ();\nCREATE ROLE r;\n"


class Kept:
    def __init__(self, project, bindir, env):
        self.project, self.env, self.flags = project, env, ["--bindir", str(bindir)]
        self.write(t=DIRTY)

    def write(self, **tests):
        for name, sql in tests.items():
            self.project.write({f"sql/{name}.sql": sql, f"expected/{name}.out": sql})

    def call(self, *args):
        result = self.project.run(*args, env=self.env)
        assert result.code == 0, result.text
        return result.out

    def start(self, *more):
        said = self.call("server", "start", *self.flags, *more)
        self.conninfo = parse_dsn(re.search("psql '(.*)'", said)[1])
        return said

    def started(self):
        return query(self.conninfo, "SELECT pg_postmaster_start_time()")


@pytest.fixture
def kept(project, bindir, own_cache, scratch_place):
    kept = Kept(project, bindir, {"PGREGRESS_CACHE": str(own_cache), "TMPDIR": str(scratch_place)})
    yield kept
    kept.call("server", "stop")
    assert not list(scratch_place.iterdir())


def test_it_stays_until_it_is_stopped(kept):
    kept.start()
    started = kept.started()
    kept.start()
    assert kept.started() == started
    assert kept.conninfo["host"] in kept.call("server", "list")
    assert kept.call("server", "stop", "--pg", "17") == "No kept server is running.\n"
    assert kept.call("server", "stop") == f"Stopped PostgreSQL {VERSION}.\n"


def test_a_run_neither_sees_nor_changes_what_the_user_did_there(kept):
    kept.start()
    query(kept.conninfo, "CREATE TABLE t AS SELECT 1; CREATE ROLE r")
    kept.call("run", *kept.flags)
    assert query(kept.conninfo, "TABLE t") == [("1",)]


def test_it_restarts_for_other_options(kept):
    kept.start()
    assert "127.0.0.1" in kept.start("--port", "0", "--set", "work_mem=7MB")
    assert query(kept.conninfo, "SHOW work_mem") == [("7MB",)]


def test_one_whose_record_is_lost_is_ended_by_the_next_run(kept, own_cache, scratch_place):
    kept.start()
    for record in own_cache.glob("warm/*.json"):
        record.write_text("{")
    kept.call("run", *kept.flags)
    assert not list(scratch_place.iterdir())


def test_one_whose_record_is_cut_short_can_still_be_stopped(kept, own_cache, scratch_place):
    kept.start()
    for record in own_cache.glob("warm/*.json"):
        os.truncate(record, record.stat().st_size - 5)
    kept.call("server", "stop")
    assert not list(scratch_place.iterdir())


def test_install_says_where_a_version_is(project, bindir):
    assert str(bindir) in project.run("server", "install", VERSION).out
    assert re.search(rf"{VERSION} +{bindir}", project.run("server", "list").out)
