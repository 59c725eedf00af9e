import subprocess
import sys

import pytest
from msgspec.structs import replace

from pgregress.model.errors import HarnessError
from pgregress.server.base import Folders
from pgregress.server.environment import regress_environment
from pgregress.server.session_settings import check_session
from pgregress.wire.dsn import parse_dsn
from tests.support.pooler import pooler


def session_of(server, conninfo, *overrides):
    return check_session(conninfo, regress_environment(server, overrides), server.env, ())


def test_tests_see_the_variables_that_pg_regress_sets(server, bindir, tmp_path):
    for name in ("sql/t.sql", "expected/t.out"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text("\\! env > seen\n")
    flags = ["--use-existing", f"--dbname={server.name}", "--dlpath=/lib", f"--bindir={bindir}"]
    command = [*bindir.parent.glob("lib/**/pgxs/src/test/regress/pg_regress"), *flags, "t"]
    subprocess.run(command, cwd=tmp_path, env=server.env, check=True, capture_output=True)
    seen = dict(line.partition("=")[::2] for line in (tmp_path / "seen").read_text().splitlines())
    ours = regress_environment(
        replace(server, folders=Folders(str(tmp_path), str(tmp_path), "/lib"))
    )
    names = {name for name in (*seen, *ours) if name.startswith(("PG", "LC_", "LANG"))}
    names -= {"PGAPPNAME", "PGSYSCONFDIR", "PGLOCALEDIR"}  # each test's own, and psql's
    assert {name: ours[name] for name in names} == {
        name: seen[name].strip().removesuffix("/.") for name in names
    }


def test_values_that_the_server_spells_otherwise_count_as_applied(server):
    overrides = ("PGDATESTYLE", "german"), ("PGOPTIONS", "-c work_mem=8192")
    session = session_of(server, server.conninfo, *overrides)
    assert session.shown == {
        "TimeZone": "America/Los_Angeles",
        "DateStyle": "German, DMY",
        "IntervalStyle": "postgres_verbose",
        "work_mem": "8MB",
    }
    assert not (session.setup_sql or session.not_applied)


@pytest.mark.parametrize("habit", ["drops", "refuses"])
def test_every_lost_setting_is_applied_with_set(server, habit):
    with pooler(server.conninfo, **{habit: ("options", "timezone", "datestyle")}) as dsn:
        session = session_of(server, parse_dsn(dsn), ("PGOPTIONS", r"-c search_path=a,\ b"))
    assert list(session.assignments) == ["IntervalStyle", "search_path", "TimeZone", "DateStyle"]
    assert session.shown["search_path"] == "a, b"
    assert session.shown["DateStyle"] == "Postgres, MDY"


def test_a_value_of_the_users_that_the_server_refuses_is_an_error(server):
    with pytest.raises(HarnessError, match="Mars/Olympus"):
        session_of(server, server.conninfo, ("PGTZ", "Mars/Olympus"))


def test_launching_needs_neither_psycopg_nor_a_posix_module_at_import():
    script = """if True:
        import sys
        sys.modules.update(fcntl=None, pwd=None, grp=None)
        import pgregress.server.factory, pgregress.server.private.kept
        assert "psycopg" not in sys.modules
    """
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
