"""What the client records beside its output."""

from contextlib import contextmanager
from itertools import pairwise

import pytest

from pgregress.host.account import server_account
from pgregress.model.transcript import Fault
from pgregress.psql.versions import Version
from tests.support.client import Watchful, faults, transcript_of


@pytest.fixture
def run(conninfo, regress_env, tmp_path):
    return lambda script, **changes: transcript_of(
        script, conninfo, regress_env, cwd=tmp_path, **changes
    )


def by_line(transcript):
    starts = [0, *transcript.line_ends]
    return [transcript.output[a:b] for a, b in pairwise(starts)]


def spans(transcript):
    return [(step.line, step.end_line) for step in transcript.steps]


@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/2", "/proc/self/fd/1"])
def test_the_standard_streams_by_name_are_the_result(run, name):
    assert run(f"\\copy (SELECT 6 * 7) TO {name}\n".encode()).output.endswith(b"\n42\n")


def test_the_supervisor_surrounds_a_statement_until_it_has_been_told_of_it(run):
    class Surrounding(Watchful):
        @contextmanager
        def sending(self, sql):
            self.events.append("enter")
            yield
            self.events.append("leave")

    supervisor, sql = Surrounding(), b"ALTER ROLE CURRENT_USER RESET work_mem;"
    run(sql, supervisor=supervisor)
    assert supervisor.events == ["enter", (b"ALTER ROLE", sql), "idle", "leave"]


def test_output_and_steps_belong_to_their_lines(run):
    transcript = run(
        b"-- a comment\n\nCREATE TABLE t\n  (n int); COPY t\nFROM STDIN;\n1\n\\.\n"
        b"\\if false\nSELECT 1;\n\\echo no\n\\endif\n"
        b"SELECT\n\\echo -n a\n 1/0 \\g\n\\q\nSELECT 2;\n"
    )
    assert by_line(transcript) == [
        *(b"-- a comment\n", b"", b"CREATE TABLE t\n", b"  (n int); COPY t\n", b"FROM STDIN;\n"),
        *(b"", b"", b"\\if false\n", b"SELECT 1;\n", b"\\echo no\n", b"\\endif\n", b"SELECT\n"),
        *(b"\\echo -n a\na", b" 1/0 \\g\nERROR:  division by zero\n", b"\\q\n"),
    ]
    assert spans(transcript) == [(3, 4), (4, 5), (8, 8), (11, 11), (13, 13), (12, 14), (15, 15)]
    assert [(step.sqlstate, step.error) for step in transcript.steps if step.error] == [
        ("22012", b"ERROR:  division by zero\n")
    ]


def test_an_included_file_is_one_step(run, tmp_path):
    (tmp_path / "part.sql").write_text("SELECT 1;\nSELECT oops;\nSELECT 1/0;\n")
    transcript = run(b"\\i part.sql\n\\echo after\n")
    assert spans(transcript) == [(1, 1), (2, 2)]
    assert transcript.steps[0].sqlstate == "42703"
    assert by_line(transcript)[1] == b"\\echo after\nafter\n"


def test_a_statement_left_open_belongs_to_the_last_line(run):
    transcript = run(b"\\echo a\nSELECT\n1/0\n")
    assert spans(transcript) == [(1, 1), (2, 3)]
    assert by_line(transcript)[-1] == b"1/0\nERROR:  division by zero\n"


def test_each_connection_is_listed(run):
    transcript = run(b"\\t\nSELECT pg_backend_pid();\n\\c\nSELECT pg_backend_pid();\n")
    printed = [int(word) for word in transcript.output.split() if word.isdigit()]
    assert transcript.backend_pids == printed
    assert len(set(printed)) == 2


@pytest.mark.parametrize("command", [r"\h select", r"\e", r"\password", r"\prompt x", r"\!", r"\?"])
def test_an_interactive_command_is_a_fault_and_prints_nothing(run, command):
    script = f"\\set ON_ERROR_STOP on\n{command}\n\\echo on\n".encode()
    transcript = run(script)
    assert transcript.output == script + b"on\n"
    assert faults(transcript) == {2: Fault.UNSUPPORTED}
    assert command.split()[0] in transcript.steps[1].detail


def test_a_command_is_invalid_in_a_psql_that_lacks_it(run):
    assert b"invalid command \\bind" in run(b"\\bind\n", version=Version(15, 18)).output
    assert b"invalid" not in run(b"\\bind\n", version=Version(16, 0)).output


def test_setup_sql_follows_every_connect_and_prints_nothing(run):
    setup = [b"SET work_mem = 77", b"nonsense", b"DROP TABLE IF EXISTS absent"]
    transcript = run(b"\\t\\a\nSHOW work_mem;\n\\c\nSHOW work_mem;\n", setup_sql=setup)
    assert transcript.output == b"\\t\\a\nSHOW work_mem;\n77kB\n\\c\nSHOW work_mem;\n77kB\n"


def test_the_supervisor_hears_of_roles_and_then_of_the_commit(run):
    supervisor = Watchful()
    create = b"CREATE ROLE transcript_role;"
    run(
        b"BEGIN;\n%b\nCREATE TABLE t ();\n%b\nROLLBACK;\nSELECT;" % (create, create),
        supervisor=supervisor,
    )
    assert supervisor.events == [(b"CREATE ROLE", create), "idle"]


def test_one_connection_closes_the_old_session_first(run, conninfo):
    script = b"CREATE ROLE lone LOGIN CONNECTION LIMIT 1;\n\\c - lone\n\\c\n\\echo on\n"
    assert run(script, one_connection=True).output == script + b"on\n"
    assert b"too many connections" in run(b"\\c - lone\n\\c\n").output
    run(b"DROP ROLE lone;")


def test_a_new_file_belongs_to_the_owner_of_its_folder(run, tmp_path):
    server_account().give(tmp_path)
    run(b"SELECT 1 \\g result.txt\n")
    assert (tmp_path / "result.txt").stat().st_uid == tmp_path.stat().st_uid


def test_a_scripts_temporary_tables_are_gone_when_it_returns(run):
    run(b"SELECT format('CREATE TEMP TABLE t%s (s text)', generate_series(1, 200)) \\gexec\n")
    left = run(b"SELECT count(*) FROM pg_class WHERE relpersistence = 't' \\gset\n\\echo :count\n")
    assert left.output.endswith(b"\n0\n")
