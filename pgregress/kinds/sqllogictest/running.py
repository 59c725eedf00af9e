"""This module runs a file's records in turn, and checks each as its answer arrives.

The transcript's output is the file itself, with each record that differs written anew.
"""

import time

from msgspec import field

from pgregress.kinds.base import Comparison
from pgregress.kinds.sqllogictest.checking import Checker, Mismatch
from pgregress.kinds.sqllogictest.reader import LogicFile
from pgregress.kinds.sqllogictest.records import Record
from pgregress.kinds.sqllogictest.sessions import Sessions
from pgregress.model.plan import PlannedTest
from pgregress.model.transcript import Fault, Step, Transcript
from pgregress.model.verdicts import Verdict
from pgregress.psql.client import ClientOptions, Supervisor
from pgregress.psql.errors import Exit


class LogicTranscript(Transcript):
    comparison: Comparison = field(default_factory=Comparison)
    answers: dict[int, Step] = field(default_factory=dict)  # By the index of their record.


def run_records(
    test: PlannedTest, text: bytes, file: LogicFile, client: ClientOptions, supervisor: Supervisor
) -> LogicTranscript:
    started = time.perf_counter()
    transcript = LogicTranscript(text, [], [], footprint=supervisor.footprint)
    transcript.footprint.includes |= file.includes
    transcript.footprint.lose_track("it is a sqllogictest file")
    checker, skipped = Checker(test, file), test.skipped_lines
    chosen = [
        (index, record)
        for index, record in enumerate(file.records)
        if test.only is None or test.only.holds(record.line, record.end_line)
    ]
    mismatches = dict.fromkeys((index for index, _ in chosen), Mismatch(Verdict.NOT_RUN, "", True))
    with Sessions(client, supervisor) as sessions:
        try:
            for index, record in chosen:
                if skipped and skipped.holds(record.line, record.end_line):
                    continue
                if mismatch := _attempt(index, record, sessions, checker, transcript):
                    mismatches[index] = mismatch
                    continue
                del mismatches[index]
                if not client.keeps_values:
                    transcript.answers[index].results = ()
        except Exit as error:
            transcript.exit_status = error.status
            _note_fault(transcript, Fault.LOST, "its connection could not be opened")
            if not sessions.backend_pids and sessions.latest:
                return LogicTranscript(bytes(sessions.latest.console.text), [], [], error.status)
        except KeyboardInterrupt:
            _note_fault(transcript, Fault.INTERRUPTED, "interrupted")
    transcript.steps = [*transcript.answers.values()]
    transcript.backend_pids = sessions.backend_pids
    transcript.seconds = time.perf_counter() - started
    transcript.comparison.masked = checker.masked
    transcript.comparison.matched = len(chosen) - len(mismatches)
    if mismatches:
        from pgregress.kinds.sqllogictest.differences import describe_all  # It is slow to import.

        found = [(file.records[n], transcript.answers.get(n), m) for n, m in mismatches.items()]
        transcript.output, transcript.comparison.differences = describe_all(test, text, found)
    return transcript


def _attempt(
    index: int, record: Record, sessions: Sessions, checker: Checker, transcript: LogicTranscript
) -> Mismatch | None:
    """Run a record until it matches, or has had all its attempts."""
    for attempt in range(record.attempts):
        step = transcript.answers[index] = Step(record.line, record.end_line)
        if pause := record.backoff if attempt else record.pause:
            time.sleep(pause)
        sessions.run(record, step)
        mismatch = checker.check(record, step)
        if not mismatch or step.fault:
            break
    return mismatch


def _note_fault(transcript: LogicTranscript, fault: Fault, detail: str) -> None:
    """Give the fault to the record that was running, unless it has one."""
    step = next(reversed(transcript.answers.values()), None)
    if step and not step.fault:
        step.fault, step.detail = fault, detail
