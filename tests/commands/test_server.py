"""`pgregress server`, and runs on the server that it keeps warm."""

import os
import re
import subprocess

import pytest

from pgregress.host.processes import wait_until
from pgregress.wire.dsn import parse_dsn
from tests.support.postgres import VERSION, query
from tests.support.project import COMMAND

DIRTY = "CREATE TABLE t ();\nCREATE ROLE r;\n"


class Warm:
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

    def run(self, *more):
        """Whether the run, which must pass, was on the warm server."""
        return "warm private server" in self.call("run", *self.flags, *more)

    def started(self):
        return query(self.conninfo, "SELECT pg_postmaster_start_time()")


@pytest.fixture
def warm(project, bindir, own_cache, scratch_place):
    warm = Warm(project, bindir, {"PGREGRESS_CACHE": str(own_cache), "TMPDIR": str(scratch_place)})
    yield warm
    warm.call("server", "stop")
    assert not list(scratch_place.iterdir())


def test_runs_share_one_server_until_it_is_stopped(warm):
    warm.start()
    started = warm.started()
    assert warm.run() and warm.run()
    warm.start()
    assert warm.started() == started
    assert warm.conninfo["host"] in warm.call("server", "list")
    assert warm.call("server", "stop", "--pg", "17") == "No warm server is running.\n"
    assert warm.call("server", "stop") == f"Stopped PostgreSQL {VERSION}.\n"
    assert not warm.run()


def test_it_restarts_on_the_same_address_for_new_settings_or_libraries(warm, bindir, own_cache):
    [source] = bindir.parent.glob("lib/auto_explain.*")
    (library := own_cache / source.name).write_bytes(source.read_bytes())
    assert "127.0.0.1" in warm.start("--port", "0")
    times = [warm.started()]
    for modified in (1, 1, 2):
        os.utime(library, (modified, modified))
        assert warm.run("--preload", library)
        times.append(warm.started())
    assert times[0] != times[1] == times[2] != times[3]


@pytest.mark.parametrize(
    "sql",
    ["ALTER SYSTEM SET geqo = off;\n", "DO 'BEGIN CREATE ROLE r; END';\n"],
)
def test_it_restarts_after_a_change_that_no_journal_can_undo(warm, sql):
    warm.write(taints=sql)
    warm.start()
    started = warm.started()
    assert warm.run("taints") and warm.run("t")
    assert warm.started() != started


def test_a_busy_one_is_passed_over_and_a_killed_run_leaves_no_trace(warm, project):
    warm.write(slow=DIRTY + "\\! touch begun\nSELECT pg_sleep(60);\n")
    warm.start()
    command, env = [*COMMAND, "run", "slow", *warm.flags], project.environment(warm.env)
    with subprocess.Popen(command, cwd=project.root, env=env) as slow:
        assert wait_until((project.root / "begun").exists, 60)
        assert not warm.run("t")
        slow.kill()
    assert warm.run("t")


def test_one_whose_record_is_lost_is_ended_by_the_next_run(warm, own_cache, scratch_place):
    warm.start()
    for record in own_cache.glob("warm/*.json"):
        record.write_text("{")
    assert not warm.run()
    assert not list(scratch_place.iterdir())


def test_one_whose_record_is_cut_short_can_still_be_stopped(warm, own_cache, scratch_place):
    warm.start()
    for record in own_cache.glob("warm/*.json"):
        os.truncate(record, record.stat().st_size - 5)
    warm.call("server", "stop")
    assert not list(scratch_place.iterdir())


def test_install_says_where_a_version_is(project, bindir):
    assert str(bindir) in project.run("server", "install", VERSION).out
    assert re.search(rf"{VERSION} +{bindir}", project.run("server", "list").out)
