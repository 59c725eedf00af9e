"""This module runs a script with the built-in client, and returns its transcript."""

from time import perf_counter

from pgregress.model.transcript import Fault, Transcript
from pgregress.psql.client import ClientOptions, Supervisor
from pgregress.psql.commands.dispatch import run_command
from pgregress.psql.errors import EXIT_STOPPED_ON_ERROR, Exit
from pgregress.psql.reader import Reader
from pgregress.psql.session import Session


def run_script(script: bytes, options: ClientOptions, supervisor: Supervisor) -> Transcript:
    """Do what `psql -X -a -q < script` does.

    KeyboardInterrupt cancels the running statement and ends the script with an INTERRUPTED step.
    """
    started = perf_counter()
    session = Session(script, options, supervisor)
    recorder, stdin, console = session.recorder, session.stdin, session.console
    status = 0
    try:
        session.start()
        reader = Reader(session, stdin, run_command)
        try:
            status = 0 if reader.run() else EXIT_STOPPED_ON_ERROR
        except Exit as exit_:
            status = exit_.status
        reader.attempt(session.redirect, console)
        session.connection.close_and_wait(supervisor.leaving)
    except Exit as exit_:
        status = exit_.status
    except KeyboardInterrupt:
        line = max(stdin.position, 1)
        recorder.begin(line, line)
        recorder.fault(Fault.INTERRUPTED, "interrupted")
        if session.backend_pids and session.connection.busy:
            session.connection.cancel()
    finally:
        session.disconnect()
    recorder.end_line(stdin.position, len(console.text))
    return Transcript(
        bytes(console.text),
        recorder.line_ends,
        recorder.steps,
        status,
        perf_counter() - started,
        session.backend_pids,
        console.messages,
        supervisor.footprint,
        recorder.null_texts,
    )
