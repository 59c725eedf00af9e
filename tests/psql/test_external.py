"""The real psql as the client."""

import pytest

from pgregress.model.errors import HarnessError
from pgregress.model.transcript import Fault
from pgregress.psql.client import RealPsql
from pgregress.psql.external import run_external
from tests.support.client import client_options
from tests.support.postgres import query


@pytest.fixture
def run(bindir, conninfo, regress_env):
    def run(script, launcher=None, program=bindir / "psql", keywords=None, **changes):
        options = client_options(conninfo | (keywords or {}), regress_env, **changes)
        return run_external(script, options, RealPsql(program, "", launcher))

    return run


def test_it_prints_what_psql_prints(run, real_psql):
    script = b"SELECT now() > '2000-01-01', interval '1 hour';\n\\set ON_ERROR_STOP on\noops;\n"
    done = run(script)
    assert (done.output, done.exit_status, done.fault) == (real_psql(script), 3, None)


def test_setup_sql_leaves_no_trace(run):
    done = run(b"\\t\\a\nSHOW work_mem;\n", setup_sql=[b"SET work_mem = 77", b"nonsense"])
    assert done.output == b"\\t\\a\nSHOW work_mem;\n77kB\n"


def test_the_password_is_neither_on_the_command_line_nor_in_the_environment(run):
    launcher = """sh -c 'echo "$@"; env' launcher"""
    seen = run(b"", launcher, keywords={"password": "canary"}).output
    assert b"psql -X -a -q" in seen
    assert b"canary" not in seen


def test_silence_past_the_timeout_cancels_the_statement(run, conninfo):
    done = run(b"SELECT pg_sleep(60);\nSELECT 1;\n", timeout=0.5)
    assert done.fault is Fault.TIMEOUT
    assert b"SELECT 1" not in done.output
    assert query(conninfo, "SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep'") == []


def test_endless_output_is_cut(run):
    done = run(b"COPY (SELECT generate_series(1, 1e12)) TO STDOUT;\n", output_limit=1000)
    assert (done.fault, len(done.output)) == (Fault.TIMEOUT, 1000)


def test_a_missing_program_is_a_harness_error(run, tmp_path):
    with pytest.raises(HarnessError, match=r"cannot run .*absent"):
        run(b"", program=tmp_path / "absent")
