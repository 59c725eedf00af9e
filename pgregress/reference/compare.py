"""This module implements `compare`, which runs SQL files on the target and on a reference."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

from pgregress.engine.finish import Run
from pgregress.engine.job import Outcome
from pgregress.engine.parts import Groups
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
from pgregress.reference.servers import Servers, both_servers, of_reference
from pgregress.reference.sqllogictest import SUFFIXES, read_logic_test
from pgregress.reference.ties import TieQuestion
from pgregress.runs.folder import RESULTS, result_name
from pgregress.script.line_endings import clean_sql, refuse_wide_encoding
from pgregress.suite.locate import campaign_in
from pgregress.suite.planning import plan_run, plan_with_no_tests
from pgregress.suite.user_input import is_safe_name

_Questions = list[tuple[Difference, TieQuestion]]


def plan_comparison(selection: Selection, progress: Progress) -> Plan:
    """Plan the suite's tests, then files named by path. A sqllogictest file runs by itself."""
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
        PlannedTest(
            _name_of(path, cwd, folder), path, internal=plan.internal, tolerate=plan.tolerate
        )
        for path in dict.fromkeys(paths)
    ]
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
    """Return the file that `name` refers to, or None if it is a test of the suite."""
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
        report, outcomes = servers.report, servers.run.outcomes
        try:
            for groups in filter(None, [plan.groups, *([(each,)] for each in plan.standalone)]):
                if not report.problems:
                    _compare_in_one_database(servers, groups, sources)
        finally:
            if outcomes:
                progress.run_ended()
        if not (report.problems or any(each.file.statements for each in outcomes)):
            report.problems.append(Problem("there was no statement to compare"))
        return servers.record()


@dataclass(frozen=True, slots=True)
class _ComparedFile:
    raw: bytes  # This is the file as it is on disk.
    script: bytes  # This is what runs.
    sort_modes: dict[int, str] = field(default_factory=dict)


def _read(test: PlannedTest) -> _ComparedFile:
    raw = test.source.read_bytes()
    refuse_wide_encoding(raw, test.source)
    if not _is_logic_test(test):
        return _ComparedFile(raw, ScriptTest(test, raw).script())
    logic_test = read_logic_test(clean_sql(raw, ()), test.source)
    return _ComparedFile(logic_test.script, logic_test.script, logic_test.sort_modes)


def _compare_in_one_database(
    servers: Servers, groups: Groups, sources: Mapping[str, _ComparedFile]
) -> None:
    scripts = {name: source.script for name, source in sources.items()}
    reference, problems = servers.transcripts(servers.reference, groups, scripts)
    servers.report.problems += problems
    if problems:
        return
    target, problems = servers.transcripts(servers.target, groups, scripts)
    servers.report.problems += problems
    pairings = [
        Pairing(t, scripts[t.name], reference[t.key], target.get(t.key), sources[t.name].sort_modes)
        for t in (each.masked_by(servers.options) for each in chain(*groups))
    ]
    tied = {} if problems else _prove_ties(servers, groups, pairings)
    if not servers.run.outcomes:
        servers.progress.run_started(servers.plan, servers.report)
    for each in pairings:
        _judge(servers, each, sources[each.test.name].raw, tied.get(each.test.key, ()))


def _prove_ties(
    servers: Servers, groups: Groups, pairings: list[Pairing]
) -> dict[object, set[int]]:
    """Return, by test key, the first lines of the queries whose results differ only in ties.

    The tests run on the reference again, with each doubtful query replaced by one that ranks rows.
    """
    asked = {each.test.name: each.tie_questions() for each in reversed(pairings)}
    wanted = [i for i, group in enumerate(groups) if any(asked[test.name] for test in group)]
    if not wanted:
        return {}
    scripts = {
        each.test.name: _with_questions(each.script, asked[each.test.name]) for each in pairings
    }
    answers, problems = servers.transcripts(servers.reference, groups[: wanted[-1] + 1], scripts)
    servers.report.problems += problems
    tests = (each.test for each in pairings if each.test.occurrence == 1)
    return {t.key: _proved_lines(asked[t.name], answers[t.key]) for t in tests if t.key in answers}


def _judge(servers: Servers, pairing: Pairing, source: bytes, tied: Collection[int]) -> None:
    """Judge one test, save its files, and add its outcome to the run."""
    test = pairing.test
    name = result_name(test).removeprefix(f"{RESULTS}/")
    expected_path = servers.run.folder / RESULTS / "reference" / name
    file, expected, patch = pairing.by_agreement(tied, str(expected_path))
    servers.save(f"reference/{name}", expected.text if expected else b"")
    file.sql_digest = digest(source)
    if _is_logic_test(test):
        file.sql_file = str(servers.save(name.removesuffix(".out") + ".sql", pairing.script))
    if test.skips:
        file.notes.append(f"lines {test.skipped_lines} were skipped")
    outcome = Outcome(test, file)
    if pairing.target:
        servers.save(name, pairing.target.output)
        file.result_file, outcome.hunks = result_name(test), patch.text
    if expected and file.differences:
        outcome.printouts = layout(pairing.script, expected.text).printouts()
    for step in pairing.reference.steps:
        if step.fault:  # The reference gave no answer that the target could agree with.
            lost = Problem(step.detail or "its connection was lost", "", file.sql_file, step.line)
            servers.report.problems.append(of_reference(lost))
    servers.run.outcomes.append(outcome)
    servers.progress.test_judged(file)


def _with_questions(script: bytes, questions: _Questions) -> bytes:
    """Return the script with each question in the place of its query."""
    lines = script.split(b"\n")
    for difference, question in reversed(questions):
        lines[difference.line - 1 : difference.end_line] = [question.sql]
    return b"\n".join(lines)


def _proved_lines(questions: _Questions, transcript: Transcript) -> set[int]:
    """Return the first line of each query whose question, in `transcript`, proved the ties."""
    proved, shift = set(), 0
    results = {step.end_line: step.results for step in transcript.steps}
    for difference, question in questions:
        last = difference.line + shift + question.sql.count(b"\n")
        shift = last - difference.end_line
        if any(question.is_proved_by(each.values) for each in results.get(last, ())):
            proved.add(difference.line)
    return proved
