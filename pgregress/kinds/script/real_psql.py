"""`--client psql`: a real psql runs the script, and its text is read back into a transcript."""

import re
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pgregress.kinds.script.layout import Layout, layout
from pgregress.kinds.script.replay import replay
from pgregress.model.errors import harness_error
from pgregress.model.transcript import Fault, Step, Transcript
from pgregress.psql.client import ClientOptions, Supervisor
from pgregress.psql.external import run_external
from pgregress.server.remote.journal import MAY_CREATE

_CONNECTION_FAILED = 2
_TAGS = (b"CREATE ROLE", b"CREATE DATABASE", b"CREATE TABLESPACE")


@dataclass(frozen=True, slots=True)
class RealPsql:
    program: Path
    version: str
    launcher: Sequence[str] = ()

    def run(self, script: bytes, options: ClientOptions, supervisor: Supervisor) -> Transcript:
        run = run_external(script, options, self.program, self.launcher)
        transcript = replay(script, run.output, run.exit_status)
        transcript.seconds = run.seconds
        if run.fault:
            transcript.steps = transcript.steps or [Step(1, 1)]
            transcript.steps[-1].fault, transcript.steps[-1].detail = run.fault, run.detail
        elif run.exit_status == _CONNECTION_FAILED and not supervisor.recover():
            return transcript  # psql cannot go on, but the next test needs the server back
        if MAY_CREATE.search(script) and run.fault is not Fault.INTERRUPTED:
            _tell_creations(layout(script, run.output), supervisor)
        return transcript


def find_psql(named: Path | None, bindir: Path | None) -> RealPsql:
    program = named or (bindir and shutil.which("psql", path=bindir)) or shutil.which("psql")
    if not program:
        raise harness_error("there is no psql on PATH", "name one with --psql")
    answer = subprocess.run(
        [program, "--version"], capture_output=True, text=True, errors="replace"
    )
    version = re.search(r"\) (\S+)", answer.stdout)
    if answer.returncode or not version:
        raise harness_error("this does not answer as psql does", "name one with --psql", program)
    return RealPsql(Path(program), version[1])


def _tell_creations(shown: Layout, supervisor: Supervisor) -> None:
    """Only a CREATE that is echoed, and followed by the next echo with no error, surely worked."""
    for index, block in enumerate(shown.blocks):
        is_parted = all(shown.anchors[index : index + 2])
        if block.counts and is_parted and b"ERROR:" not in shown.expected_output(index):
            for tag in _TAGS if MAY_CREATE.search(block.text) else ():
                supervisor.command_succeeded(tag, block.text)
    supervisor.transaction_ended()
