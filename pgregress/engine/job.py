"""What a worker does with a test: read its files, run it, save its output, judge it."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from pgregress.engine.scheduler import Send
from pgregress.kinds.judging import judge_file
from pgregress.kinds.script.kind import Case
from pgregress.model.errors import Problem
from pgregress.model.plan import Plan, PlannedTest
from pgregress.model.report import FileReport, Status
from pgregress.model.text import digest
from pgregress.model.transcript import Fault, Transcript
from pgregress.runs.folder import result_path
from pgregress.runs.report_file import write_whole
from pgregress.script.output import first_line
from pgregress.server.log import ServerLog
from pgregress.suite.expected import ExpectedFiles

_LOG_LINES = 40


@dataclass(slots=True)
class Examined:
    file: FileReport
    patch: bytes = b""  # its part of regression.diffs
    problems: list[Problem] = field(default_factory=list)
    backend_pids: list[int] = field(default_factory=list)
    transcript: Transcript | None = None  # only of a test that may be cached


@dataclass(frozen=True, slots=True)
class Examiner:
    plan: Plan
    folder: Path
    expected: ExpectedFiles
    major: int | None
    platform: str
    log: ServerLog
    verbatim: bool = False  # files are taken as they are, CRLFs and all

    def __call__(self, test: PlannedTest, send: Send) -> Examined:
        case = self._case(test)
        log = self._log_from_now()
        transcript = send(case.script())
        result = result_path(self.folder, _result_name(test))
        write_whole(result, transcript.output)

        judgement = judge_file(case, transcript, self.plan.internal)
        file = self._with_paths(test, judgement.file)
        file.result_file = result.relative_to(self.folder).as_posix()
        if file.status is not Status.MATCH:
            file.result_digest = digest(transcript.output)
            file.server_log = _telling_lines(log, transcript)
        examined = Examined(file, backend_pids=transcript.backend_pids)
        if judgement.hunks:
            names = self.plan.suite_dir / (file.expected_file or ""), result
            examined.patch = b"--- %b\n+++ %b\n" % tuple(map(bytes, names)) + judgement.hunks
        examined.problems = [
            Problem(step.detail, "", file.sql_file, step.end_line)
            for step in transcript.steps
            if step.fault is Fault.UNSUPPORTED
        ]
        if transcript.exit_status and not transcript.steps and not self.verbatim:
            cause = f"could not open its session: {first_line(transcript.output)}"
            examined.problems.append(
                Problem(cause, "see what the tests before it changed", file.sql_file)
            )
        examined.transcript = transcript if test.cache else None
        return examined

    def reload(self, test: PlannedTest, send: Send) -> None:
        send(self._case(test).script())

    def never_ran(self, test: PlannedTest) -> Examined:
        return Examined(self._with_paths(test, judge_file(self._case(test), None).file))

    def _case(self, test: PlannedTest) -> Case:
        paths = self.expected.candidates(test.name, self.major, self.platform)
        files = [(self._shown(path), path.read_bytes()) for path in paths]
        return Case(test, test.sql_file.read_bytes(), files, self.verbatim)

    def _with_paths(self, test: PlannedTest, file: FileReport) -> FileReport:
        file.sql_file = self._shown(test.sql_file)
        return file

    def _shown(self, path: Path) -> str:
        return path.as_posix().removeprefix(f"{self.plan.suite_dir.as_posix()}/")

    def _log_from_now(self) -> ServerLog:
        return replace(self.log, start=self.log.file.stat().st_size) if self.log.file else self.log


def _result_name(test: PlannedTest) -> str:
    if test.occurrence > 1:
        return f"{test.name}@{test.occurrence}"
    return test.name if test.only is None else f"{test.name}@{test.slices[0].id}"


def _telling_lines(log: ServerLog, transcript: Transcript) -> list[str]:
    """The end of what the test's backends logged; after a crash, up to that crash."""
    pids = transcript.backend_pids
    if any(step.fault is Fault.LOST for step in transcript.steps):
        pids = sorted(log.crashed_pids().intersection(pids)) or pids
    return [line[:500] for line in log.lines_about(pids)[-_LOG_LINES:]]
