"""`compat` beside the real pg_regress, and what it adds."""

import pytest

from pgregress.host.account import server_account
from tests.support.campaigns import answer, golden, goldens
from tests.support.compat import COMPAT, outcome, pg_regress, pointing_at
from tests.support.pg_regress import isolation_program
from tests.support.postgres import VERSION, open_folder, private_server, query
from tests.support.project import Project

LOST = "SELECT pg_terminate_backend(pg_backend_pid());\nSELECT 1;\n"
STOP = "\\set ON_ERROR_STOP on\nSELECT 1 / 0;\n"
SURROUNDINGS = r"""
\! env | grep -E '^(PG[ACDHOPTU_]|LC_|LANG|TZ)' | sort; pwd
SELECT current_user, datname, encoding, datcollate, datacl FROM pg_database
  WHERE datname LIKE 'compat%' ORDER BY 2;
SELECT setconfig FROM pg_db_role_setting JOIN pg_database d ON d.oid = setdatabase
  WHERE datname = current_database();
SELECT extname FROM pg_extension ORDER BY 1;
SELECT now() - now(), timestamptz '2020-01-02 03:04Z';
"""
FILES = {
    **goldens("a", "c"),
    **golden("wrong", 1, ("SELECT 2 AS n;", 3)),
    "sql/new.sql": "SELECT 1 AS n;\n",
    "expected/no_script.out": "",
    "sql/lost.sql": LOST,
    "expected/lost.out": "",
    "sql/stop.sql": STOP,
    "expected/stop.out": STOP + "ERROR:  division by zero\n",
    "sql/around.sql": SURROUNDINGS,
    "expected/around.out": "",
}
TWO = answer("SELECT 2 AS n;", 2)


@pytest.fixture(scope="module")
def own_server():
    """compat leaves its databases and roles behind."""
    with private_server(dbname="compat") as server:
        yield server


@pytest.fixture
def env(own_server):
    return pointing_at(own_server)


@pytest.fixture
def both(project, env):
    def run(*words, files=None, more_env=None, outputdir="."):
        project.write(FILES | (files or {}))
        how = {"env": env | (more_env or {}), "outputdir": outputdir}
        theirs = outcome(pg_regress(), project, "--dbname=compat", *words, **how)
        ours = outcome(COMPAT, project, "--dbname=compat", *words, **how)
        assert ours == theirs
        return ours

    return run


@pytest.fixture
def compat(project, env):
    project.write(FILES)
    return lambda *words: project.run("compat", "--dbname=compat", *words, env=env)


def test_a_passing_suite(both):
    files = {"one": "# first\r\ntest: a c\r\n  \ntest: a\n", "two": "test: c a a \t"}
    ours = both("c", "--sched", "one", "--max-conn=2", "a", "--schedule=two", files=files)
    assert (ours.code, ours.out[-2]) == (0, "1..8")
    assert sorted(ours.files) == ["results/a.out", "results/c.out"]


def test_specs_beside_pg_isolation_regress(project, env):
    step = "session a step s { SELECT current_database() }"
    printed = "Parsed test spec with 1 sessions\n\nstarting permutation: s\nstep s: "
    stuck = "step {} {{ SELECT pg_advisory_lock(1) }}"
    specs = {
        "right": "session a step s {}",
        "wrong": step,
        "stops": "setup { SELECT nothing } " + step,
        "stuck": f"session a {stuck.format('s')} session b {stuck.format('t')} permutation s t",
    }
    project.write({f"specs/{name}.spec": text for name, text in specs.items()})
    project.write({f"expected/{name}.out": printed + "\n" for name in specs})
    how = {"env": env | {"PG_TEST_TIMEOUT_DEFAULT": "1"}, "outputdir": "output_iso"}
    programs = [isolation_program("pg_isolation_regress", VERSION)], [*COMPAT, "--isolation"]
    theirs, ours = (outcome(p, project, "--outputdir=output_iso", *specs, **how) for p in programs)
    for each in (theirs, ours):  # Diffs can be cut into other hunks.
        assert each.files.pop("regression.diffs")
    assert ours == theirs
    assert (ours.code, ours.out[1].split()[:4]) == (1, ["ok", "1", "-", "right"])


def test_a_failing_suite(both, project):
    files = {"plan": "test: a wrong lost\ntest: stop\n"}
    ours = both("--use-existing", "--schedule=plan", "wrong", files=files)
    assert ours.code == 1
    assert "# 4 of 5 tests failed." in ours.files["regression.out"]
    assert [file["name"] for file in project.report()["files"]] == [
        "a",
        "wrong",
        "lost",
        "stop",
        "wrong",
    ]


def test_a_failure_with_no_difference_leaves_no_files(both):
    ours = both("--use-existing", "stop")
    assert (ours.code, list(ours.files)) == (1, ["results/stop.out"])


@pytest.mark.parametrize(
    ("schedule", "flag"),
    [
        ("test: wrong\ntest: a new c\ntest: stop\n", "--debug"),
        ("test: a no_script c\n", "--debug"),
        ("test: a\ntest:c\n", "--debug"),
        ("test: a\ntest: a c\n", "--max-concurrent-tests=1"),
        ("test: a\n", "--schedule=absent"),
    ],
    ids=["no expected file", "no script", "syntax", "large group", "no schedule"],
)
def test_an_aborting_suite(both, schedule, flag):
    ours = both("--use-existing", "--schedule=plan", flag, "c", files={"plan": schedule})
    assert (ours.code, ours.out[-1]) == (2, "Bail out!")
    assert "results/a.out" in ours.files


def test_the_database_and_the_environment(both):
    words = ["--dbname=compat_a,compat b", "--create-role=compat_x,compat_y", "--no-locale"]
    words += ["--encoding=LATIN1", "--load-extension=citext", "--dlpath=lib/", "around"]
    personal = {"LANG": "C.UTF-8", "LC_ALL": "C", "TZ": "Asia/Tokyo", "PGOPTIONS": "-c geqo=off"}
    result = both(*words, more_env=personal | {"PGDATABASE": "x"}).files["results/around.out"]
    assert b"compat_y=CTc" in result and b"citext" in result


def test_where_files_are_looked_up(both):
    files = {
        **{f"in/{path}": text for path, text in goldens("made", "near", "mapped", "other").items()},
        "in/resultmap": "mapped:out:.*=elsewhere.out\nother:out:no-such-cpu=elsewhere.out\n",
        "in/sql/mapped.sql": "SELECT 2 AS n;\n",
        "in/expected/elsewhere.out": TWO,
        "out/sql/made.sql": "SELECT 2 AS n;\n",
        "in/expected/made_7.out": TWO,
        "exp/expected/near.out": TWO,
        "in/expected/other.pg18.out": TWO,
        "in/sql/crlf.sql": "SELECT 2 AS n;\n",
        "in/expected/crlf.out": TWO.replace("\n", "\r\n"),
        "in/sql/where.sql": "\\! pwd; echo $PG_ABS_SRCDIR $PG_ABS_BUILDDIR $PG_LIBDIR\n",
        "in/expected/where.out": "",
    }
    words = ["--use-existing", "--inputdir=in/", "--outputdir=out", "--expecteddir=exp"]
    names = ["made", "mapped", "other", "near", "crlf", "where"]
    ours = both(*words, *names, files=files, outputdir="out")
    assert [line.startswith("ok") for line in ours.out[1:7]] == [True] * 3 + [False] * 3


def test_what_needs_a_real_psql(both):
    files = {"sql/help.sql": "\\i inner.sql\n", "inner.sql": "\\h abort\n", "expected/help.out": ""}
    ours = both("--use-existing", "help", files=files, more_env={"PG_REGRESS_DIFF_OPTS": "-n"})
    assert b"abort the current transaction" in ours.files["results/help.out"]
    ours = both("--use-existing", "--launcher=env 'PG_SEEN=a b'", "around")
    assert b"PG_SEEN=a b\n" in ours.files["results/around.out"]


def test_a_real_psql_runs_only_the_tests_that_need_it(project, env, bindir):
    wrapper = f'#!/bin/sh\necho "$PGAPPNAME" >> calls\nexec {bindir}/psql "$@"\n'
    idle = golden("idle", "\\if false", "\\h abort", "\\endif")
    project.write(idle | golden("help", "\\h abort") | {"bin/psql": wrapper})
    (project.root / "bin/psql").chmod(0o755)
    words = ["compat", "--bindir=bin", "--use-existing", "--dbname=compat", "idle", "help"]
    assert "1 of 2 tests failed" in project.run(*words, env=env).err
    assert project.read("calls").split() == ["pg_regress/help"]


def test_a_database_that_is_not_there_fails_each_test(both):
    assert both("--use-existing", "--dbname=absent", "a").code == 1


def test_a_temporary_instance():
    script = "SHOW work_mem; SHOW server_encoding; SHOW data_checksums; SHOW geqo;\n"
    files = {"sql/a.sql": script, "expected/a.out": "", "more.conf": "work_mem = 5MB\n"}
    words = ["--temp-instance=tmp", "--temp-config=more.conf", "--no-locale", "a"]
    env = {"PG_TEST_INITDB_EXTRA_OPTS": "--no-data-checksums", "PGOPTIONS": "-c geqo=off"}
    with open_folder() as folder:
        project, account = Project(folder), server_account()
        project.write(files)
        account.give(folder)
        theirs = outcome(pg_regress(), project, *words, env=env, **account.popen_options)
        ours = outcome(COMPAT, project, *words, env=env | {"PGHOST": str(folder)})
        assert ours == theirs
        assert b"SQL_ASCII" in ours.files["results/a.out"]
        assert "ready to accept connections" in project.read("log/postmaster.log")


def test_a_temporary_instance_is_in_its_folder_and_stays_after_a_failure(project, bindir):
    words = "compat", f"--bindir={bindir}", "--temp-instance=tmp", "t"
    look = "\\! cat tmp/data/PG_VERSION\n"
    project.write({"sql/t.sql": look, "expected/t.out": look, "tmp/mine": ""})
    data = project.root / "tmp/data"
    assert project.run(*words).code == 1
    assert (data.is_symlink(), (data / "base/1").is_dir()) == (False, True)
    assert "include '" not in project.read("tmp/data/postgresql.conf").splitlines()[-1]
    project.write({"expected/t.out": look + "18\n"})
    assert project.run(*words).code == 0
    assert [each.name for each in data.parent.iterdir()] == ["mine"]
    project.write({"tmp/data/precious": ""})
    assert (project.run(*words).code, (data / "precious").exists()) == (2, True)


def test_accept_and_show_follow_it(compat, project):
    assert compat("--use-existing", "wrong", "new").code == 2
    assert "wrong-result" in project.run("show", "wrong:2").out
    assert project.run("accept", "--yes").code == 0
    assert compat("--use-existing", "wrong", "new").code == 0


def test_it_drops_the_database_first_and_leaves_it_after(compat, project, own_server):
    project.write(golden("make", "CREATE TABLE kept ();"))
    assert [compat("make").code, compat("make").code] == [0, 0]
    assert query(own_server.conninfo, "TABLE kept") == []


def test_there_is_a_timeout_when_asked(compat, project):
    project.write(golden("slow", "SELECT pg_sleep(60);"))
    assert compat("--use-existing", "--timeout=50ms", "slow").code == 1
    assert project.verdicts("slow") == {1: "timeout"}


def test_with_no_host_it_goes_where_the_users_psql_goes(project, env, bindir):
    script = f'#!/bin/sh\nPGHOST={env.pop("PGHOST")} exec {bindir}/psql "$@"\n'
    project.write(goldens("a") | {"bin/psql": script})
    (project.root / "bin/psql").chmod(0o755)
    result = project.run("compat", "--bindir=bin", "--dbname=compat", "a", env=env | {"PGHOST": ""})
    assert result.code == 0, result.text


def test_with_no_psql_a_command_that_is_lacking_aborts(project, env):
    project.write(goldens("a") | golden("help", "\\h abort") | {"bin/keep": ""})
    words = ["compat", "--bindir=", "--use-existing", "--dbname=compat", "a", "help"]
    result = project.run(*words, env=env | {"PATH": str(project.root / "bin")})
    assert result.code == 2
    assert "ok 1" in result.out and "cannot do \\h" in result.err


@pytest.mark.parametrize(
    ("word", "cause"),
    [
        ("--d=x", "not a unique prefix"),
        ("--dbname=", "no database name"),
        ("--load-extension=absent", 'extension "absent" is not available'),
        ("--port=1", ".s.PGSQL.1"),
    ],
)
def test_what_cannot_start_exits_with_2(compat, project, word, cause):
    result = compat(word, "a")
    assert result.code == 2 and cause in result.err
    assert not (project.root / "results/a.out").exists()
