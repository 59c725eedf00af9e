"""A job is what a worker does with one test: read its files, run it, save its output, judge it."""

import os
import re
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, field

from pgregress.engine.touches import SchemaGuard
from pgregress.engine.workers import Event, WorkerChannel
from pgregress.host.files import write_atomically
from pgregress.kinds.base import Kind
from pgregress.kinds.judging import blank_report, judge_test
from pgregress.kinds.registry import KINDS
from pgregress.model.errors import Problem
from pgregress.model.lines import LineSet
from pgregress.model.plan import PlannedTest
from pgregress.model.policy import Policy
from pgregress.model.report import FileReport, Status
from pgregress.model.text import digest
from pgregress.model.transcript import Fault, Footprint, Printout, Step, Transcript
from pgregress.psql.client import ClientOptions, Supervisor
from pgregress.runs.folder import result_name
from pgregress.script.effects import server_files
from pgregress.script.output import first_line
from pgregress.server.admin import Admin, identifier
from pgregress.server.base import Database
from pgregress.server.log import ServerLog
from pgregress.server.remote.scratch_database import refuse_if_named

_LOG_LINES = 40
_MAY_DROP_SHARED = re.compile(rb"(?i)\bdrop\s*(?:role|user|group|tablespace)\b").search


class Job(Struct, frozen=True):
    test: PlannedTest
    expected_files: tuple[Path, ...]
    database: Database
    client: ClientOptions
    policy: Policy
    folder: Path  # The run's.
    recorded: Transcript | None = None  # Given if the database already holds the test's work.

    def open(self) -> Kind:
        verbatim = self.policy.like_pg_regress or self.test.text is not None
        return KINDS[self.test.kind].read(self.test, self.expected_files, verbatim)


class Outcome(Struct):
    """An Outcome is all that comes back from one job."""

    test: PlannedTest
    file: FileReport
    hunks: bytes = b""  # From the expected file to the result.
    problems: list[Problem] = []
    warnings: list[Problem] = []
    backend_pids: list[int] = []
    footprint: Footprint = field(default_factory=Footprint)
    printouts: list[Printout] = []  # For tracing causes.
    # If it had a database of its own, these are the only tests that had run there.
    ran_after: tuple[str, ...] | None = None
    transcript: Transcript | None = None  # Only where it is needed, as it can be large.


class Trail(NamedTuple):
    """A Trail says how a test's statements went, so that it can be run again after a restart."""

    fatal: LineSet  # These crashed or hung.
    unreached: LineSet
    failed: frozenset[int]  # The statements that begin on these lines gave errors.
    found_its_objects: bool  # It was told that a table exists already.

    @classmethod
    def of(cls, opened: Kind, steps: Sequence[Step], is_finished: bool) -> "Trail":
        faults = LineSet.of((step.line, step.end_line) for step in steps if step.fault)
        units = opened.units(opened.main_file) if faults else ()  # They include COPY's data.
        spans = ((unit.line, unit.end_line) for unit in units)
        rest = [] if is_finished else [(steps[-1].end_line + 1 if steps else 1, sys.maxsize)]
        errors = [step for step in steps if step.sqlstate is not None]
        return cls(
            LineSet.of(span for span in spans if faults.overlaps(*span)),
            LineSet.of(rest),
            frozenset(step.line for step in errors),
            any(b"already exists" in step.error for step in errors[:1]),
        )


def do_job(message: tuple[Job, bool], channel: WorkerChannel) -> Outcome:
    """Run and judge a test. The flag says whether it must wait for its turn."""
    job, must_wait = message
    opened, log = job.open(), job.database.log.from_here()
    supervisor = _JobSupervisor(job, opened, channel, must_wait)
    with channel.interruptible():
        if job.recorded or job.test.touches is not None or not opened.connects_early:
            supervisor.wait_for_turn()
        touches = None if job.recorded or not job.policy.judges else job.test.touches
        guard = None if touches is None else SchemaGuard(job.database, touches)
        transcript = job.recorded or opened.run(job.client, supervisor)
        trespasses = guard.failures() if guard and transcript.finished else []
    supervisor.test_ended()
    channel.tell(Event.RAN, Trail.of(opened, transcript.steps, is_finished=True))
    if job.policy.judges:
        outcome = _judged(job, opened, transcript, log)
        if job.test.gates:
            outcome.file.failures += trespasses
        else:
            outcome.file.notes += trespasses
    else:
        outcome = Outcome(job.test, blank_report(job.test, Status.NEW))
    outcome.backend_pids, outcome.footprint = transcript.backend_pids, transcript.footprint
    outcome.warnings += (Problem(f"{job.test.name}: {text}") for text in transcript.warnings)
    outcome.problems += _harness_problems(job, transcript)
    if job.policy.keeps_transcripts or job.test.cache or not job.policy.judges:
        outcome.transcript = transcript
    return outcome


def _judged(job: Job, opened: Kind, transcript: Transcript, log: ServerLog) -> Outcome:
    test, policy = job.test, job.policy
    file, expected, patch = judge_test(opened, transcript)
    file.result_file = result_name(test)
    write_atomically(job.folder / file.result_file, transcript.output, durable=False)
    if not transcript.footprint.untracked:  # A shell command may have written them.
        file.includes = {str(path): text for path, text in transcript.footprint.includes.items()}
    if file.status is not Status.MATCH:
        file.result_digest = digest(transcript.output)
        file.server_log = _own_log_lines(log, transcript)
    if job.recorded:
        file.seconds, file.cached = 0, True
        file.notes.append("restored from the cache")
    if policy.enforces_budgets and test.budget and file.seconds > test.budget:
        file.failures.append(f"it took {file.seconds:.2f} s, over its budget of {test.budget:g} s")
    outcome = Outcome(test, file, patch.text)
    if file.differences or policy.finds_vacuous_matches:
        outcome.printouts = opened.printouts(expected.text if expected else b"")
    return outcome


def _harness_problems(job: Job, transcript: Transcript) -> list[Problem]:
    source = str(job.test.source)
    problems = [
        Problem(step.detail, "", source, step.end_line)
        for step in transcript.steps
        if step.fault is Fault.UNSUPPORTED
    ]
    if transcript.exit_status and not transcript.steps and not job.policy.like_pg_regress:
        cause = f"could not open its session: {first_line(transcript.output)}"
        problems.append(Problem(cause, "see what the tests before it changed", source))
    return problems


def _own_log_lines(log: ServerLog, transcript: Transcript) -> list[str]:
    """Return the end of what the test's backends logged, or after a crash what led up to it."""
    pids = transcript.backend_pids
    if any(step.fault is Fault.LOST for step in transcript.steps):
        pids = sorted(log.crashed_pids().intersection(pids)) or pids
    return [line[:500] for line in log.lines_about(pids)[-_LOG_LINES:]]


class _JobSupervisor(Supervisor):
    """This passes what a client does on to the main process, the journal and the footprint."""

    def __init__(self, job: Job, opened: Kind, channel: WorkerChannel, must_wait: bool) -> None:
        super().__init__()
        self._opened = opened
        self._job, self._channel, self._must_wait = job, channel, must_wait
        self._database, self._journal = job.database, job.database.journal
        self._tracks_server_reads = job.test.cache or job.policy.tracks_server_reads

    def wait_for_turn(self) -> None:
        if self._must_wait:
            self._must_wait = False
            if not self._channel.listen():
                raise KeyboardInterrupt

    def leaving(self) -> None:
        self._channel.tell(Event.LEAVING)

    def recover(self) -> bool:
        self._channel.tell(Event.LOST_CONNECTION, Trail.of(self._opened, self.steps, False))
        is_up = self._channel.listen()
        self._database.log.set_cores_aside()
        return is_up and not self._job.policy.like_pg_regress

    def sending(self, sql: bytes) -> AbstractContextManager[object]:
        self.running_unseen(sql)
        if self._tracks_server_reads:
            self._track_server_reads(sql)
        # If its answer went unread, the server would keep an object that no journal names.
        is_shielded = self._journal and self._journal.may_record(sql)
        return self._channel.shielded() if is_shielded else nullcontext()

    def running_unseen(self, text: bytes) -> None:
        if self._database.protected:
            refuse_if_named(text, self._database.protected)
        if (template := self._database.template_in_the_way) and _MAY_DROP_SHARED(text):
            with Admin(self._database.conninfo, self._database.env) as admin:
                admin.attempt(f"DROP DATABASE IF EXISTS {identifier(template)}")
        if self._database.mirror:
            self._database.mirror.expose(text)
        if self._journal:
            self._journal.about_to_run(text)

    def command_succeeded(self, tag: bytes, sql: bytes) -> None:
        if self._journal:
            self._journal.command_succeeded(tag, sql)

    def transaction_ended(self, committed: bool) -> None:
        client = self._job.client
        if self._journal:
            self._journal.transaction_ended(committed)
            if not (client.one_connection or client.psql):
                with self._channel.shielded():
                    self._journal.look_up()

    def test_ended(self) -> None:
        if self._journal:
            self._journal.look_up()
        if mirror := self._database.mirror:
            used = self.footprint
            used.includes = {mirror.original(path): each for path, each in used.includes.items()}
            for path in [each for each in used.files if mirror.original(each) != each]:
                del used.files[path]
                used.read(mirror.original(path))

    def _track_server_reads(self, sql: bytes) -> None:
        files, mirror = server_files(sql), self._database.mirror
        if files is None:
            self.footprint.lose_track("it may have the server read or write files")
        for path in (Path(os.fsdecode(file)) for file in files or ()):
            self.footprint.read(mirror.original(path) if mirror else path)
