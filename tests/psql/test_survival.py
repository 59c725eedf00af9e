"""Hangs, floods and lost connections end one statement, and the script goes on."""

import itertools
import os
import shlex
import signal

import pytest

from pgregress.model.transcript import Fault
from pgregress.wire.dsn import format_dsn
from tests.support.client import Watchful, faults, transcript_of
from tests.support.postgres import query
from tests.support.wire_endpoint import ONE_COLUMN, done, message, row, scripted_endpoint

AFTER = b"SELECT 'after' AS c;\n"
RAN_AFTER = AFTER + b"   c   \n-------\n after\n(1 row)\n\n"
DEAF = b"""DO $$ BEGIN LOOP BEGIN PERFORM pg_sleep(9);
EXCEPTION WHEN query_canceled THEN END; END LOOP; END $$;""".replace(b"\n", b" ")
RUNNING = """SELECT query FROM pg_stat_activity WHERE datname = current_database()
AND state = 'active' AND backend_type = 'client backend' AND pid <> pg_backend_pid()"""


@pytest.fixture
def run(conninfo, regress_env, tmp_path):
    return lambda script, **changes: transcript_of(
        script, conninfo, regress_env, cwd=tmp_path, **changes
    )


@pytest.mark.parametrize(
    "line",
    [
        b"SELECT pg_sleep(60);",
        b"COPY (SELECT pg_sleep(60)) TO STDOUT;",
        b"\\copy (SELECT pg_sleep(60)) TO slow.txt",
        b"\\! sleep 60",
        b"\\echo `sleep 60`",
        b"SELECT \\watch 0.01",
        b"SELECT pg_sleep(60) \\watch",
        b"\\startpipeline \\\\ SELECT pg_sleep(60); \\endpipeline",
        DEAF,
    ],
)
def test_a_deadline_stops_the_work_and_the_script_goes_on(run, conninfo, line):
    transcript = run(line + b"\n" + AFTER, timeout=0.3)
    assert faults(transcript) == {1: Fault.TIMEOUT}
    assert transcript.output.endswith(RAN_AFTER)
    assert transcript.exit_status == 0
    assert query(conninfo, RUNNING) == []


def test_a_cancelled_statement_keeps_its_session(run):
    transcript = run(b"SELECT pg_sleep(60);\n" + AFTER, timeout=0.3)
    assert transcript.steps[0].sqlstate == "57014"
    assert len(transcript.backend_pids) == 1


@pytest.mark.parametrize(
    "line",
    [
        b"SELECT generate_series(1, 1e12);",
        b"SELECT repeat('x', 200000);",
        b"COPY (SELECT generate_series(1, 1e12)) TO STDOUT;",
        b"DO $$ BEGIN LOOP RAISE NOTICE 'again'; END LOOP; END $$;",
        b"\\! yes",
    ],
)
def test_endless_output_is_cut_and_the_script_goes_on(run, conninfo, line):
    transcript = run(line + b"\n" + AFTER, output_limit=100_000)
    assert faults(transcript) == {1: Fault.TIMEOUT}
    assert "output limit of 100,000 bytes" in transcript.steps[0].detail
    assert transcript.output.endswith(RAN_AFTER)
    assert len(transcript.output) < 100_000
    assert query(conninfo, RUNNING) == []


def test_only_a_sample_is_kept_of_what_a_statement_printed_before_its_deadline(run):
    flood = b"DO $$ BEGIN RAISE NOTICE '%', repeat(E'x\\n', 600000); PERFORM pg_sleep(99); END $$;"
    transcript = run(flood + b"\n" + AFTER, timeout=1)
    assert faults(transcript) == {1: Fault.TIMEOUT}
    assert transcript.output.endswith(
        b"x\npgregress: the rest of this output was cut\n" + RAN_AFTER
    )
    assert len(transcript.output) < 100_000


def test_a_script_that_includes_itself_ends(run, tmp_path):
    (tmp_path / "loop.sql").write_text("\\i loop.sql\n\\i loop.sql\n")
    transcript = run(b"\\i loop.sql\n" + AFTER)
    assert faults(transcript) == {1: Fault.UNSUPPORTED}
    assert "loop.sql" in transcript.steps[0].detail
    assert transcript.output.endswith(RAN_AFTER)


def test_a_lost_connection_prints_as_in_psql_and_is_replaced(run, real_psql):
    kill = b"\\c template1\nSELECT pg_terminate_backend(pg_backend_pid());\n"
    supervisor = Watchful()
    transcript = run(kill + b"\\echo :DBNAME\n" + AFTER, supervisor=supervisor)
    assert transcript.output == real_psql(kill) + b"\\echo :DBNAME\ntemplate1\n" + RAN_AFTER
    assert faults(transcript) == {2: Fault.LOST}
    assert transcript.steps[1].sqlstate == "57P01"
    assert (supervisor.events, transcript.exit_status) == (["recover"], 0)


def test_without_recovery_the_rest_is_not_reached(run):
    transcript = run(b"SELECT pg_terminate_backend(pg_backend_pid());\n" + AFTER)
    assert (transcript.exit_status, len(transcript.line_ends)) == (2, 1)


def test_a_failed_first_connect_asks_for_recovery(conninfo, regress_env, real_psql):
    absent = {**conninfo, "dbname": conninfo["dbname"] + "_late"}
    transcript = transcript_of(AFTER, absent, regress_env)
    assert (transcript.output, transcript.exit_status) == (real_psql(AFTER, absent), 2)

    class Creating(Watchful):
        def recover(self):
            query(conninfo, f"CREATE DATABASE {absent['dbname']}")
            return True

    assert transcript_of(AFTER, absent, regress_env, Creating()).output == RAN_AFTER
    query(conninfo, f"DROP DATABASE {absent['dbname']} (FORCE)")


def test_a_connect_command_that_meets_an_outage_waits_for_recovery(run, conninfo, server):
    database = conninfo["dbname"]

    class Reopening(Watchful):
        def recover(self):
            query(server.conninfo, f"ALTER DATABASE {database} ALLOW_CONNECTIONS true")
            return True

    outage = (
        f"ALTER DATABASE {database} ALLOW_CONNECTIONS false",
        f"SELECT pg_terminate_backend(pid, 999) FROM pg_stat_activity WHERE datname = '{database}'",
    )
    shell = shlex.join([str(server.bindir / "psql"), "-X", format_dsn(server.conninfo)])
    shell += "".join(f" -c {shlex.quote(sql)}" for sql in outage)
    transcript = run(f"\\! {shell}\n\\c\n".encode() + AFTER, supervisor=Reopening())
    assert faults(transcript) == {2: Fault.LOST}
    assert transcript.output.endswith(b"\\c\n" + RAN_AFTER)


def test_an_interrupt_cancels_the_statement_and_ends_the_script(run, conninfo):
    interrupt = b"\\! (sleep 0.2; kill -INT %d) &\n" % os.getpid()
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        transcript = run(interrupt + b"SELECT pg_sleep(60);\n" + AFTER)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert list(faults(transcript).values()) == [Fault.INTERRUPTED]
    assert AFTER not in transcript.output
    assert query(conninfo, RUNNING) == []


MISBEHAVIOURS = {
    "garbage": ([b"HTTP/1.1 400 Bad Request\r\n\r\n"], Fault.LOST),
    "an unknown message": ([message(b"?", b"what")], Fault.LOST),
    "a row out of turn": ([row(b"x"), done(b"SELECT 1")], Fault.LOST),
    "a short row": ([ONE_COLUMN, message(b"D", b"\0\1\0\0\1\0x"), done(b"SELECT 1")], Fault.LOST),
    "silence": ([], Fault.TIMEOUT),
    "half a message": ([ONE_COLUMN, row(b"whole")[:-2]], Fault.TIMEOUT),
    "endless rows": (
        itertools.chain([ONE_COLUMN], itertools.repeat(row(b"x") * 99)),
        Fault.TIMEOUT,
    ),
    "endless results": (itertools.repeat(message(b"C", b"SET\0") * 99), Fault.TIMEOUT),
    "endless notifications": (itertools.repeat(message(b"A", b"1234c\0\0") * 99), Fault.TIMEOUT),
}


@pytest.mark.parametrize("name", MISBEHAVIOURS)
def test_a_broken_endpoint_costs_one_statement(name):
    parts, fault = MISBEHAVIOURS[name]

    def answer(sql):
        return parts if sql == b"bad;" else [ONE_COLUMN, row(b"after"), done(b"SELECT 1")]

    with scripted_endpoint(answer) as conninfo:
        script = b"bad;\n" + AFTER
        transcript = transcript_of(
            script, conninfo, {}, Watchful(), timeout=0.2, output_limit=10**6
        )
    assert faults(transcript) == {1: fault}
    assert transcript.output.endswith(RAN_AFTER)


@pytest.mark.parametrize("command", [b"\\d t", b"\\dt", b"\\sv v", b"\\lo_export 1 /dev/null"])
def test_a_canned_answer_to_a_commands_query_fails_the_command(command):
    with scripted_endpoint(lambda _: [ONE_COLUMN, row(b"after"), done(b"SELECT 1")]) as conninfo:
        transcript = transcript_of(command + b"\n" + AFTER, conninfo, {})
    assert transcript.output.endswith(b"answer has an unexpected form\n" + RAN_AFTER)


def test_a_connect_has_a_deadline():
    with scripted_endpoint(None, greet=False) as conninfo:
        transcript = transcript_of(AFTER, conninfo, {}, timeout=0.1)
    assert transcript.exit_status == 2
    assert transcript.output.endswith(b"timeout expired\n")
