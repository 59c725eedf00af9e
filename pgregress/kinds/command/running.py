"""This module runs a command against a database, and gathers what it reports."""

import os
import subprocess
import time
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO
from urllib.parse import quote, urlencode

from msgspec import field

from pgregress.host.processes import end_group, output_sizes
from pgregress.kinds.command.junit import read_junit
from pgregress.kinds.command.prove import read_streams
from pgregress.kinds.command.secrets import password_hider
from pgregress.kinds.reported import Results
from pgregress.model.text import shown
from pgregress.model.transcript import Fault, Printout, Step, Transcript
from pgregress.model.verdicts import Verdict
from pgregress.psql.client import ClientOptions, Supervisor
from pgregress.psql.errors import Exit, overflow
from pgregress.psql.session import Session
from pgregress.wire.dsn import SECRET_KEYWORDS

_OUTPUT_LIMIT = 256 << 20
_LAST_LINES = 20  # A fault is shown with this many lines from the end of the output.
_NOT_IN_THE_QUERY = SECRET_KEYWORDS | {"host", "port", "user", "dbname", "passfile"}
_BY_SIGNAL = range(129, 160)  # A shell exits with these when a signal ended its program.


class CommandTranscript(Transcript):
    results: Results = field(default_factory=Results)


def run_command(unit: Printout, client: ClientOptions, supervisor: Supervisor) -> Transcript:
    """Run the command. Nothing in the transcript holds a password."""
    started, step = time.perf_counter(), Step(unit.line, unit.end_line)
    supervisor.footprint.lose_track("it runs a shell command")
    supervisor.running_unseen(unit.sql)
    session = Session(b"", client, supervisor)
    try:
        env = _environment(session)
    except Exit as error:
        return CommandTranscript(bytes(session.console.text), [], [], error.status)
    with (
        TemporaryDirectory(prefix="pgregress-", ignore_cleanup_errors=True) as folder,
        TemporaryFile() as stdout,  # Unlike a pipe, a file is not held open by a stray process.
        TemporaryFile() as stderr,
    ):
        file = Path(folder, "results.xml")  # The folder is new, so the file cannot be stale.
        env["PGREGRESS_RESULTS"] = str(file)
        status = _run(unit.sql, env, client, (stdout, stderr), step)
        printed, errors = _content(stdout), _content(stderr)
        results = read_junit(file) if os.path.lexists(file) else read_streams(printed)
    hide = password_hider(client.conninfo, env)
    whole = printed + (b"\n--- standard error\n" + errors if errors else b"")
    output = hide(whole.decode(errors="surrogateescape")).encode(errors="surrogateescape")
    results = results.edited(hide)
    _check_ending(results, status, step)
    for fault in results.faults[:1]:
        last_lines = shown(output[-8000:]).strip().split("\n")[-_LAST_LINES:]
        fault.details = fault.details or "\n".join(last_lines)
    seconds = time.perf_counter() - started
    return CommandTranscript(
        output,
        [],
        [step],
        seconds=seconds,
        footprint=supervisor.footprint,
        results=results,
        command_status=status,
    )


def _environment(session: Session) -> dict[str, str]:
    """Return the command's variables. A connection tells where libpq's defaults lead."""
    session.start()
    pg, client = session.connection.pg, session.options
    host, port, user, name = map(os.fsdecode, (pg.host, pg.port, pg.user, pg.db))
    session.connection.close_and_wait()
    if client.one_connection:
        time.sleep(0.05)  # Such an engine takes a moment to be ready for its next client.
    place = {"PGHOST": host, "PGPORT": port, "PGUSER": user, "PGDATABASE": name}
    return {**client.env, **place, "DATABASE_URL": _url(place, client.conninfo)}


def _url(place: Mapping[str, str], conninfo: Mapping[str, str]) -> str:
    host, port, user, name = (quote(os.fsencode(each), safe="") for each in place.values())
    if "%3A" in host and not host.startswith("%2F"):
        host = f"[{place['PGHOST']}]"
    others = {key: value for key, value in conninfo.items() if key not in _NOT_IN_THE_QUERY}
    if host.startswith("%2F"):  # Some libraries, such as SQLAlchemy, read a socket only here.
        others["host"] = place["PGHOST"]
    query = urlencode(others, quote_via=quote, errors="surrogateescape")
    return f"postgresql://{user}@{host}:{port}/{name}?{query}".removesuffix("?")


def _run(
    command: bytes,
    env: Mapping[str, str],
    client: ClientOptions,
    outputs: tuple[IO[bytes], IO[bytes]],
    step: Step,
) -> int:
    """Return the command's exit status. If it had to be stopped, `step` gets the fault."""
    started = time.monotonic()
    process = subprocess.Popen(
        os.fsdecode(command),
        shell=True,
        stdin=subprocess.DEVNULL,
        stdout=outputs[0],
        stderr=outputs[1],
        cwd=client.cwd,
        env=env,
        start_new_session=True,
    )
    try:
        for size in output_sizes(process, outputs):
            if size > _OUTPUT_LIMIT or 0 < client.timeout < time.monotonic() - started:
                step.fault = Fault.TIMEOUT
                step.detail = f'it was stopped after {client.timeout:g}s, which is its "timeout"'
                break
    except KeyboardInterrupt:
        step.fault, step.detail = Fault.INTERRUPTED, "interrupted"
    finally:
        end_group(process)
    if sum(os.fstat(each.fileno()).st_size for each in outputs) > _OUTPUT_LIMIT:
        step.fault, step.detail = Fault.TIMEOUT, f"it {overflow(_OUTPUT_LIMIT)}"
    return process.returncode


def _content(file: IO[bytes]) -> bytes:
    file.seek(0)
    return file.read(_OUTPUT_LIMIT)


def _check_ending(results: Results, status: int, step: Step) -> None:
    """Add a fault unless the way in which the command ended agrees with its results."""
    ending = f"it exited with status {status}"
    failed = sum(each.verdict is not None for each in results.cases)
    if step.fault:
        results.faults = []
        verdict = Verdict.TIMEOUT if step.fault is Fault.TIMEOUT else Verdict.NOT_RUN
        results.fail(step.detail, verdict=verdict)
    elif status < 0 or (status in _BY_SIGNAL and status != failed):  # mocha exits with that count.
        results.fail(f"a signal ended it, with status {status}")
    elif not results.cases:
        said = [each.message for each in results.faults if "no plan" not in each.message]
        results.faults = []
        cause = said[0] if said else "it wrote no case as JUnit to $PGREGRESS_RESULTS, or as TAP"
        results.fail(f"{cause}; {ending}")
    elif status and not (results.faults or failed):
        results.fail(f"{ending}, though no case failed")
    elif all(each.skipped for each in results.cases):
        results.fail("every one of its cases was skipped")
    results.planned_none = False
