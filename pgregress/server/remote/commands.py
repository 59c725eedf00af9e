"""This module runs the user's commands that restart an endpoint, or reset it."""

import os
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from pgregress.host.processes import kill_group, wait_until
from pgregress.model.errors import HarnessError, Problem
from pgregress.model.text import shown
from pgregress.server.admin import Admin
from pgregress.wire.errors import WireError

RECOVERY_TIMEOUT = 30.0

_RESET_TIMEOUT = 300.0
_LINGER = 3.0  # An engine that was told to stop may go on answering for this many seconds.


def restart(command: str, folder: Path | None) -> None:
    """Run the command, and raise if it fails. One that does not end is the server itself."""
    if problem := _run("--restart-command", command, folder, RECOVERY_TIMEOUT)[1]:
        raise HarnessError(problem)


def reset(command: str, folder: Path | None, probe: Admin) -> None:
    """Run the command, and raise unless the endpoint is then up and has lost a table of ours."""
    witness = f"pgregress_{os.urandom(4).hex()}"
    has_witness = False
    with suppress(WireError), probe:  # The engine need not be up, nor able to create a table.
        probe.query(f"CREATE TABLE {witness} (n int)")
        has_witness = True
    process, problem = _run("--reset-command", command, folder, _RESET_TIMEOUT)
    if process.poll() is None:
        kill_group(process)
        cause = f"--reset-command did not end within {_RESET_TIMEOUT:g} s"
        problem = Problem(cause, "have it start the engine in the background")

    def is_reset() -> bool:
        with suppress(WireError), probe:
            return probe.answers() and probe.attempt(f"SELECT n FROM {witness}") is None
        return False

    if not problem and wait_until(probe.answers, RECOVERY_TIMEOUT, pause=0.05):
        if not has_witness or wait_until(is_reset, _LINGER, pause=0.1):
            return
        if not probe.answers() and wait_until(is_reset, RECOVERY_TIMEOUT, pause=0.1):
            return
        cause = "--reset-command left the endpoint's tables in place"
        problem = Problem(cause, "it must empty the very server that the DSN names")
    with suppress(WireError), probe:
        probe.attempt(f"DROP TABLE {witness}")
    silent = Problem("the endpoint does not answer after --reset-command", "it must leave it up")
    raise HarnessError(problem or silent)


def _run(
    flag: str, command: str, folder: Path | None, timeout: float
) -> tuple["subprocess.Popen[bytes]", Problem | None]:
    # The output goes to a file, because the new server would keep a pipe open.
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            command,
            shell=True,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        wait_until(lambda: process.poll() is not None, timeout)
        if not process.returncode:
            return process, None
        output.seek(0)
        said = shown(output.read()[-500:]).strip()
        return process, Problem(f"{flag} exited with {process.returncode}: {said}")
