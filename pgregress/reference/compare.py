"""`compare`: SQL files on the target and a reference server, with no expected files."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from pgregress.engine.finish import Run, conclude
from pgregress.engine.scheduler import Groups
from pgregress.kinds.script.kind import Case
from pgregress.model.errors import Problem, harness_error
from pgregress.model.options import EndpointSpec, RunOptions, Selection
from pgregress.model.plan import Plan, PlannedTest
from pgregress.model.progress import Progress
from pgregress.model.report import Difference
from pgregress.model.text import digest
from pgregress.model.transcript import Fault, Transcript
from pgregress.reference.agreement import Pairing
from pgregress.reference.servers import (
    NULL,
    Servers,
    both_servers,
    of_reference,
    plan_with_no_tests,
)
from pgregress.reference.sqllogictest import SUFFIXES, read_logic_test
from pgregress.reference.ties import TieQuestion
from pgregress.runs.folder import result_path
from pgregress.script.line_endings import clean_sql
from pgregress.suite.files import is_safe_name
from pgregress.suite.locate import campaign_in
from pgregress.suite.planning import plan_run

_Questions = list[tuple[Difference, TieQuestion]]


def plan_comparison(selection: Selection, progress: Progress) -> Plan:
    """The suite's tests, then SQL files named by path; sqllogictest files each stand alone."""
    cwd = selection.cwd.resolve()
    folder = (cwd / (selection.suite or "")) / "sql"
    files = {name: _loose_file(name, cwd, folder) for name in selection.tests}
    paths = [path for path in files.values() if path]
    named = tuple(name for name, path in files.items() if not path)
    whole = not (selection.tests or selection.waves or selection.modes or selection.shard)
    if whole and not selection.campaign:
        paths = sorted(path for path in folder.glob("*") if path.suffix in SUFFIXES)
    has_suite = any(folder.glob("*.sql")) or (not selection.suite and campaign_in(cwd, "default"))
    if named or not paths or (whole and has_suite):
        plan = plan_run(replace(selection, tests=named, strict=True), progress)
    else:
        plan = plan_with_no_tests(selection, progress)
    loose = [PlannedTest(_name_of(path, cwd, folder), path) for path in dict.fromkeys(paths)]
    return _with_loose_files(plan, loose)


def _with_loose_files(plan: Plan, loose: list[PlannedTest]) -> Plan:
    plan = replace(
        plan,
        groups=plan.groups + tuple((each,) for each in loose if not _is_logic_test(each)),
        standalone=tuple(filter(_is_logic_test, loose)),
    )
    names = Counter(test.name for test in plan.tests())
    if twice := next((each for each in loose if names[each.name] > 1), None):
        raise harness_error(f'two files are called "{twice.name}"', "compare them one at a time")
    return plan


def _loose_file(name: str, cwd: Path, folder: Path) -> Path | None:
    """The file that `name` means, unless it is a test of the suite."""
    path = cwd / name
    if path.suffix.lower() in SUFFIXES and path.is_file():
        return path.resolve()
    if path.suffix.lower() == ".sql" and path.is_file() and path.resolve().parent.name != "sql":
        return path.resolve()
    if (folder / f"{name}.sql").exists() or not is_safe_name(name):
        return None
    return next(filter(Path.is_file, (folder / (name + each) for each in SUFFIXES)), None)


def _name_of(path: Path, cwd: Path, folder: Path) -> str:
    start = next((each for each in (folder, cwd) if path.is_relative_to(each)), path.parent)
    return path.relative_to(start).with_suffix("").as_posix()


def _is_logic_test(test: PlannedTest) -> bool:
    return test.sql_file.suffix.lower() in SUFFIXES


def compare(plan: Plan, options: RunOptions, reference: EndpointSpec, progress: Progress) -> Run:
    sources = {test.name: _read(test) for test in plan.tests()}
    with both_servers("compare", plan, options, reference, progress) as servers:
        servers.null = NULL
        comparison = _Comparison(servers, sources)
        report = servers.report
        try:
            for groups in filter(None, [plan.groups, *([(each,)] for each in plan.standalone)]):
                if not report.problems:
                    comparison.run(groups)
        finally:
            if report.files:
                progress.run_ended()
        if not (report.problems or any(file.statements for file in report.files)):
            report.problems.append(Problem("there was no statement to compare"))
        conclude(report)
        return servers.record(b"".join(comparison.patches))


@dataclass(frozen=True, slots=True)
class _Source:
    raw: bytes
    script: bytes
    sort_modes: dict[int, str] = field(default_factory=dict)


def _read(test: PlannedTest) -> _Source:
    raw = test.sql_file.read_bytes()
    if not _is_logic_test(test):
        return _Source(raw, Case(test, raw, ()).script())
    logic_test = read_logic_test(clean_sql(raw, ()), test.sql_file)
    return _Source(logic_test.script, logic_test.script, logic_test.sort_modes)


class _Comparison:
    def __init__(self, servers: Servers, sources: dict[str, _Source]) -> None:
        self._servers = servers
        self._sources = sources
        self._required = {name for test in servers.plan.tests() for name in test.requires}
        self.patches: list[bytes] = []

    def run(self, groups: Groups) -> None:
        """The tests of one database."""
        servers, report = self._servers, self._servers.report
        tests = [test for group in groups for test in group]
        scripts = {test.name: self._sources[test.name].script for test in tests}
        reference = servers.run(servers.reference, groups, scripts)
        report.problems += map(of_reference, reference.problems)
        if report.problems:
            return
        target = servers.run(servers.target, groups, scripts)
        report.problems += target.problems
        pairings = [
            Pairing(
                test,
                scripts[test.name],
                reference.by_test[test.name],
                target.by_test.get(test.name),
                servers.plan.internal,
                self._sources[test.name].sort_modes,
            )
            for test in tests
        ]
        tied = {} if report.problems else self._settle_ties(groups, pairings)
        if not report.files:
            servers.progress.run_started(servers.plan, report)
        for pairing in pairings:
            self._judge(pairing, tied.get(pairing.test.name, ()))

    def _settle_ties(self, groups: Groups, pairings: list[Pairing]) -> dict[str, set[int]]:
        """Runs the reference again, with each query in doubt replaced by the one that ranks it."""
        asked = {each.test.name: each.tie_questions() for each in pairings}
        wanted = [i for i, group in enumerate(groups) if any(asked[test.name] for test in group)]
        if not wanted:
            return {}
        scripts = {each.test.name: _asking(each.script, asked[each.test.name]) for each in pairings}
        answers = self._servers.run(self._servers.reference, groups[: wanted[-1] + 1], scripts)
        self._servers.report.problems += map(of_reference, answers.problems)
        return {
            name: _settled(asked[name], transcript) for name, transcript in answers.by_test.items()
        }

    def _judge(self, pairing: Pairing, tied: Iterable[int]) -> None:
        servers, test = self._servers, pairing.test
        expected_path = result_path(servers.folder, f"reference/{test.name}")
        judgement, expected = pairing.by_agreement(set(tied), str(expected_path))
        expected_path.write_bytes(expected)
        file, source = judgement.file, self._sources[test.name]
        sql_path = test.sql_file
        if _is_logic_test(test):
            sql_path = result_path(servers.folder, test.name).with_suffix(".sql")
            sql_path.write_bytes(source.script)
        file.sql_file = sql_path.as_posix().removeprefix(f"{servers.plan.suite_dir.as_posix()}/")
        file.sql_digest = digest(source.raw)
        file.prerequisite = test.name in self._required
        if test.skips:
            file.notes.append(f"lines {test.skipped_lines} were skipped")
        if pairing.target:
            result = result_path(servers.folder, test.name)
            result.write_bytes(pairing.target.output)
            file.result_file = result.relative_to(servers.folder).as_posix()
            if judgement.hunks:
                heading = b"--- %b\n+++ %b\n" % (bytes(expected_path), bytes(result))
                self.patches.append(heading + judgement.hunks)
        servers.report.problems += _unanswered(pairing.reference, file.sql_file)
        servers.report.files.append(file)
        servers.progress.test_judged(file)


def _unanswered(reference: Transcript, sql_file: str) -> list[Problem]:
    """With no answer from the reference there is nothing to agree with."""
    problems = []
    for step in reference.steps:
        if step.fault:
            cause = step.detail or "its connection was lost"
            problem = Problem(cause, "", sql_file, step.line)
            problems.append(problem if step.fault is Fault.UNSUPPORTED else of_reference(problem))
    return problems


def _asking(script: bytes, questions: _Questions) -> bytes:
    """The script with each question in the place of its query."""
    lines = script.split(b"\n")
    for difference, question in reversed(questions):
        lines[difference.line - 1 : difference.end_line] = [question.sql]
    return b"\n".join(lines)


def _settled(questions: _Questions, transcript: Transcript) -> set[int]:
    """The lines whose rows only tie, by what that script printed."""
    settled, shift, ends = set(), 0, transcript.line_ends
    for difference, question in questions:
        last = difference.line + shift + question.sql.count(b"\n")
        shift = last - difference.end_line
        if last <= len(ends):
            printed = transcript.output[ends[last - 2] if last > 1 else 0 : ends[last - 1]]
            if question.is_settled_by(printed.partition(b"\n")[2]):
                settled.add(difference.line)
    return settled
