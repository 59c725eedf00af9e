"""Nothing that an earlier run left behind stands in for a new result."""

import pexpect
import pytest

from tests.support.campaigns import CAMPAIGN, golden, goldens, silent
from tests.support.postgres import VERSION, bindir_of
from tests.support.project import COMMAND
from tests.support.reviewing import wrong

CACHED = f"pg: '{VERSION}'\nfiles: {{setup: {{cache: true}}, q: {{requires: [setup]}}}}\n"
QUIET = "\\set ECHO none\n"
FILL = "CREATE TABLE t AS SELECT 1 AS n;\n"
SRCDIR = "\\getenv src PG_ABS_SRCDIR\n"
COPY = SRCDIR + "\\set f :src '/rows/t.txt'\nCREATE TABLE t (n int);\nCOPY t FROM :'f';\n"


def cached_suite(project, setup, files, keys=""):
    project.write(golden("q", ("TABLE t;", 1)) | silent("setup", QUIET) | files)
    project.write({"sql/setup.sql": QUIET + setup, CAMPAIGN: keys + CACHED})


def was_restored(project):
    return any("restored from the cache" in note for note in project.file("setup")["notes"])


@pytest.mark.parametrize(
    ("setup", "path", "content", "keys"),
    [
        ("\\cd lib\n\\i f.sql\n", "lib/f.sql", FILL, ""),
        ("\\i f.sql\n", "work/f.sql", FILL, "workdir: work\n"),
        ("SELECT 'li' || 'b/f' AS f \\gset\n\\i :f\n", "lib/f", FILL, ""),
        ("CREATE TABLE t (n int);\n\\copy t from 'my rows'\n", "my rows", "1\n", ""),
        (COPY, "rows/t.txt", "1\n", ""),
    ],
)
def test_a_snapshot_is_keyed_by_what_was_read(project, setup, path, content, keys):
    cached_suite(project, setup, {path: content}, keys)
    assert [project.run("run", "q").code for _ in range(2)] == [0, 0]
    assert was_restored(project)
    project.write({path: content.replace("1", "2")})
    assert (project.run("run", "q").code, project.verdicts("q")) == (1, {1: "wrong-result"})


def test_a_snapshot_is_keyed_by_the_variables_that_were_read(project):
    setup = "\\set name MY_ VALUE\n\\getenv n :name\nCREATE TABLE t AS SELECT :n AS n;\n"
    cached_suite(project, setup, {})
    codes = [project.run("run", "q", env={"MY_VALUE": value}).code for value in "112"]
    assert codes == [0, 0, 1]


@pytest.mark.parametrize(
    ("setup", "flags"),
    [
        ("SELECT 1 AS x \\gset \\\\ \\set n `cat n.txt`\nCREATE TABLE t AS SELECT :n AS n;\n", []),
        (SRCDIR + "CREATE TABLE t AS SELECT pg_read_file(:'src' || '/data/n')::int AS n;\n", []),
        ("\\i data/fill.sql\n", ["--client", "psql"]),
    ],
)
def test_there_is_no_snapshot_where_the_reads_cannot_be_known(project, setup, flags):
    files = {"n.txt": "1", "data/n": "1", "data/fill.sql": FILL}
    cached_suite(project, setup, files)
    first = project.run("run", "q", *flags)
    assert (first.code, "setup was not cached" in first.text) == (0, True)
    project.write({path: content.replace("1", "2") for path, content in files.items()})
    assert project.run("run", "q", *flags).code == 1


def test_a_started_server_gives_no_run_an_earlier_runs_cluster(project, own_cache):
    env = {"PGREGRESS_CACHE": str(own_cache)}
    may_set = "SELECT has_parameter_privilege('public', 'log_statement', 'SET')::int AS n;"
    project.write(silent("grants", "GRANT SET ON PARAMETER log_statement TO PUBLIC;\n"))
    project.write(golden("relies", (may_set, 1)))
    flags = ["--bindir", bindir_of(VERSION)]
    assert project.run("server", "start", *flags, env=env).code == 0
    try:
        assert project.run("run", *flags, env=env).code == 0
        assert project.run("run", "relies", *flags, env=env).code == 1
    finally:
        project.run("server", "stop", env=env)


@pytest.mark.parametrize("client", ["builtin", "psql"])
def test_watch_follows_what_a_test_read(desk, client):
    desk.write(silent("t", "\\i migrations/1.sql\n") | {"migrations/1.sql": ""})
    arguments = ["run", "--watch", "--dsn", desk.dsn, "--use-existing", "--client", client]
    with pexpect.spawn(COMMAND[0], COMMAND[1:] + arguments, env=desk.environment()) as child:
        child.expect("Watching for changes", timeout=60)
        desk.write({"migrations/1.sql": "SELECT;\n"})
        child.expect("Watching for changes", timeout=20)
        assert desk.file("t")["status"] == "differs"
        child.sendintr()
        child.expect(pexpect.EOF)


def test_accept_refuses_a_result_whose_included_file_has_changed(desk):
    desk.tested(silent("t", "\\i part.sql\n") | {"part.sql": "SELECT 1;\n"})
    desk.write({"part.sql": "SELECT 2;\n"})
    result = desk.accept("--yes")
    assert (result.code, "part.sql" in result.err) == (2, True)


@pytest.mark.parametrize(
    ("files", "flags"),
    [({CAMPAIGN: "files: ["}, []), ({}, ["--timeout", "soon"]), ({}, ["--no-such-flag"])],
)
def test_a_run_that_fails_to_start_leaves_no_passing_report(desk, files, flags):
    desk.write(goldens("a", "b"))
    for index in (1, 2):
        assert desk.test("--shard", f"{index}/2", "--out", f"s{index}").code == 0
    desk.write(files)
    assert desk.test("--shard", "2/2", *flags, "--out", "s2").code == 2
    assert desk.command("report", "--merge", "s1", "s2").code == 2
    assert "<error" in desk.read("s2/junit.xml")
    assert "passed" not in desk.read("s2/summary.md")


@pytest.mark.parametrize(
    "change",
    [golden("a", 2), {"expected/a.out": "other"}, {"expected/a_1.out": ""}, {"part.sql": "\n"}],
)
def test_shards_of_different_files_do_not_merge(desk, change):
    include = "\\i part.sql\n"
    desk.write(silent("a", include) | silent("b", include) | {"part.sql": ""})
    assert desk.test("--shard", "1/2", "--out", "s1").code == 0
    desk.write(change)
    assert desk.test("--shard", "2/2", "--out", "s2").code == 0
    assert desk.command("report", "--merge", "s1", "s2").code == 2


def test_shards_that_gate_differently_do_not_merge(desk):
    campaign = "files: {a: discovery, b: discovery}"
    desk.write(goldens("a") | golden("b", wrong(1)) | {CAMPAIGN: campaign})
    assert desk.test("--shard", "1/2", "--out", "s1", "--strict").code == 0
    assert desk.test("--shard", "2/2", "--out", "s2").code == 0
    assert desk.command("report", "--merge", "s1", "s2").code == 2
