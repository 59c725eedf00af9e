"""`compare`: SQL files on the target and a reference server, with no expected files."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from pgregress.engine.executor import Groups
from pgregress.engine.finish import Run
from pgregress.engine.job import Outcome
from pgregress.host.files import write_atomically
from pgregress.kinds.script.kind import ScriptTest
from pgregress.kinds.script.layout import layout
from pgregress.model.errors import Problem, harness_error
from pgregress.model.options import Options, Selection
from pgregress.model.plan import Plan, PlannedTest
from pgregress.model.policy import COMPARE
from pgregress.model.progress import Progress
from pgregress.model.report import Difference
from pgregress.model.text import digest
from pgregress.model.transcript import Transcript
from pgregress.reference.agreement import Pairing
from pgregress.reference.servers import (
    Servers,
    both_servers,
    of_reference,
    plan_with_no_tests,
)
from pgregress.reference.sqllogictest import SUFFIXES, read_logic_test
from pgregress.reference.ties import TieQuestion
from pgregress.runs.folder import RESULTS, result_name
from pgregress.script.line_endings import clean_sql, refuse_wide_encoding
from pgregress.suite.locate import campaign_in
from pgregress.suite.planning import plan_run
from pgregress.suite.user_input import is_safe_name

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
    loose = [
        PlannedTest(_name_of(path, cwd, folder), path, internal=plan.internal)
        for path in dict.fromkeys(paths)
    ]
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
    return test.source.suffix.lower() in SUFFIXES


def compare(plan: Plan, options: Options, reference: Options, progress: Progress) -> Run:
    sources = {test.name: _read(test) for test in plan.tests()}
    with both_servers(COMPARE, plan, options, reference, progress) as servers:
        comparer = _Comparer(servers, sources)
        report, outcomes = servers.report, servers.run.outcomes
        try:
            for groups in filter(None, [plan.groups, *([(each,)] for each in plan.standalone)]):
                if not report.problems:
                    comparer.run(groups)
        finally:
            if outcomes:
                progress.run_ended()
        if not (report.problems or any(each.file.statements for each in outcomes)):
            report.problems.append(Problem("there was no statement to compare"))
        return servers.record()


@dataclass(frozen=True, slots=True)
class _Script:
    raw: bytes
    script: bytes
    sort_modes: dict[int, str] = field(default_factory=dict)


def _read(test: PlannedTest) -> _Script:
    raw = test.source.read_bytes()
    refuse_wide_encoding(raw, test.source)
    if not _is_logic_test(test):
        return _Script(raw, ScriptTest(test, raw).script())
    logic_test = read_logic_test(clean_sql(raw, ()), test.source)
    return _Script(logic_test.script, logic_test.script, logic_test.sort_modes)


class _Comparer:
    def __init__(self, servers: Servers, sources: dict[str, _Script]) -> None:
        self._servers = servers
        self._sources = sources

    def run(self, groups: Groups) -> None:
        """The tests of one database."""
        servers, report = self._servers, self._servers.report
        tests = [test for group in groups for test in group]
        scripts = {test.name: self._sources[test.name].script for test in tests}
        reference, problems = servers.transcripts(servers.reference, groups, scripts)
        report.problems += problems
        if problems:
            return
        target, problems = servers.transcripts(servers.target, groups, scripts)
        report.problems += problems
        pairings = [
            Pairing(
                test,
                scripts[test.name],
                reference[test.key],
                target.get(test.key),
                self._sources[test.name].sort_modes,
            )
            for test in tests
        ]
        tied = {} if problems else self._settle_ties(groups, pairings)
        if not servers.run.outcomes:
            servers.progress.run_started(servers.plan, report)
        for pairing in pairings:
            self._judge(pairing, tied.get(pairing.test.key, ()))

    def _settle_ties(self, groups: Groups, pairings: list[Pairing]) -> dict[object, set[int]]:
        """Runs the reference again, with each query in doubt replaced by the one that ranks it."""
        asked = {each.test.name: each.tie_questions() for each in reversed(pairings)}
        wanted = [i for i, group in enumerate(groups) if any(asked[test.name] for test in group)]
        if not wanted:
            return {}
        scripts = {each.test.name: _asking(each.script, asked[each.test.name]) for each in pairings}
        servers = self._servers
        answers, problems = servers.transcripts(
            servers.reference, groups[: wanted[-1] + 1], scripts
        )
        servers.report.problems += problems
        tests = (each.test for each in pairings if each.test.occurrence == 1)
        return {t.key: _settled(asked[t.name], answers[t.key]) for t in tests if t.key in answers}

    def _judge(self, pairing: Pairing, tied: Iterable[int]) -> None:
        servers, test = self._servers, pairing.test
        name = result_name(test)
        expected_path = servers.folder / RESULTS / "reference" / Path(name).relative_to(RESULTS)
        file, expected, patch = pairing.by_agreement(set(tied), str(expected_path))
        write_atomically(expected_path, expected.text if expected else b"", durable=False)
        file.sql_digest = digest(self._sources[test.name].raw)
        if _is_logic_test(test):
            file.sql_file = str((servers.folder / name).with_suffix(".sql"))
            write_atomically(Path(file.sql_file), pairing.script, durable=False)
        if test.skips:
            file.notes.append(f"lines {test.skipped_lines} were skipped")
        outcome = Outcome(test, file)
        if pairing.target:
            write_atomically(servers.folder / name, pairing.target.output, durable=False)
            file.result_file, outcome.hunks = name, patch.text
        if expected and file.differences:
            outcome.printouts = layout(pairing.script, expected.text).printouts()
        servers.report.problems += _unanswered(pairing.reference, file.sql_file)
        servers.run.outcomes.append(outcome)
        servers.progress.test_judged(file)


def _unanswered(reference: Transcript, sql_file: str) -> Iterator[Problem]:
    """Yield a problem for each statement with no answer from the reference to agree with."""
    for step in reference.steps:
        if step.fault:
            cause = step.detail or "its connection was lost"
            yield of_reference(Problem(cause, "", sql_file, step.line))


def _asking(script: bytes, questions: _Questions) -> bytes:
    """The script with each question in the place of its query."""
    lines = script.split(b"\n")
    for difference, question in reversed(questions):
        lines[difference.line - 1 : difference.end_line] = [question.sql]
    return b"\n".join(lines)


def _settled(questions: _Questions, transcript: Transcript) -> set[int]:
    """The lines whose rows only tie, by what that script printed."""
    settled, shift = set(), 0
    results = {step.end_line: step.results for step in transcript.steps}
    for difference, question in questions:
        last = difference.line + shift + question.sql.count(b"\n")
        shift = last - difference.end_line
        if any(question.is_settled_by(each.values) for each in results.get(last, ())):
            settled.add(difference.line)
    return settled
