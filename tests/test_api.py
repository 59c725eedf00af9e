"""`import pgregress`."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import pgregress
from pgregress.cli.parsing import as_flags
from pgregress.wire.dsn import format_dsn
from tests.support.campaigns import golden, goldens
from tests.support.postgres import VERSION, query


@pytest.fixture(autouse=True)
def no_inherited_dsn(monkeypatch):
    monkeypatch.delenv("PGREGRESS_DSN", raising=False)


DOCUMENTED_KEYWORDS = """
    dsn server_srcdir pg bindir port dbname encoding locale extensions extension_dir preload
    settings config_files env dlpath timeout serial client psql psql_version client_copy
    client_inserts campaign suite schedules waves modes shard strict use_existing
    restart_command valgrind jobs out
"""


def test_run_returns_the_report_and_prints_nothing(project, dsn, capfd):
    files = goldens("a", "unasked") | golden("b", 1, ("SELECT 2 AS n;", 3))
    project.write({f"test/{path}": text for path, text in files.items()})
    report = pgregress.run("a", "b", cwd=project.root, suite="test", dsn=dsn, timeout=5)
    assert report.exit_code == project.report()["exit_code"] == 1
    assert [file.passed for file in report.files] == [True, False]
    assert report.files[1].differences[0].verdict is pgregress.Verdict.WRONG_RESULT
    assert "b:2" in pgregress.failure_text(report.files[1])
    assert capfd.readouterr() == ("", "")


def test_threads_may_call_it_at_once(project, dsn):
    project.write(goldens("a"))
    with ThreadPoolExecutor() as pool:
        calls = [pool.submit(pgregress.run, cwd=project.root, dsn=dsn) for _ in range(3)]
    assert [call.result().exit_code for call in calls] == [0, 0, 0]


def test_a_script_needs_no_main_guard_and_pays_for_nothing_before_it_calls(project):
    script = f"""
import sys, pgregress
print([name for name in sys.modules if name.startswith(("pgregress.", "click"))])
print(pgregress.run(pg="{VERSION}").exit_code)
print(pgregress.render_script("SHOW work_mem", pg="{VERSION}", settings={{"work_mem": "7MB"}}))
"""
    project.write(goldens("a") | {"script.py": script})
    printed = subprocess.check_output([sys.executable, "script.py"], cwd=project.root, text=True)
    assert printed.startswith("[]\n0\nSHOW work_mem\n") and " 7MB\n" in printed


@pytest.mark.parametrize(
    ("tests", "keywords", "cause"),
    [
        (["absent"], {}, 'there is no test "absent"'),
        ([], {"suite": "nowhere"}, "does not exist"),
        ([], {"timeout": "soon"}, "is not a duration"),
        (["help"], {}, "cannot do"),
    ],
)
def test_what_the_harness_cannot_do_raises(project, dsn, tests, keywords, cause):
    project.write(golden("help", "\\h"))
    with pytest.raises(pgregress.HarnessError, match=cause):
        pgregress.run(*tests, cwd=project.root, dsn=dsn, **keywords)


def test_every_documented_keyword_is_a_flag(tmp_path):
    keywords = dict.fromkeys(DOCUMENTED_KEYWORDS.split(), "x")
    assert len(list(as_flags(keywords, tmp_path))) == len(keywords)
    with pytest.raises(TypeError, match="dns"):
        pgregress.run(dns="x")


def test_a_script_is_rendered_as_psql_would(conninfo, real_psql):
    script = "SELECT 'é' AS e, timestamptz '2020-01-02Z';\n\\x\nSELECT 1 / 0;\nSELECT 1 \\g\n"
    dsn = format_dsn(conninfo)
    assert pgregress.render_script(script, dsn=dsn).encode() == real_psql(script.encode())
    assert pgregress.render_script(b"CREATE TABLE t ();", dsn=dsn) == b"CREATE TABLE t ();\n"
    assert query(conninfo, "TABLE t") == []
    with pytest.raises(pgregress.HarnessError, match="cannot do"):
        pgregress.render_script("\\h", dsn=dsn)
