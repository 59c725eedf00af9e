"""This module implements `compare`, which runs SQL files on the target and on a reference."""

from collections import Counter
from collections.abc import Collection, Mapping
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from pgregress.engine.finish import Run
from pgregress.engine.job import Outcome
from pgregress.engine.parts import Groups
from pgregress.kinds.base import Kind
from pgregress.kinds.isolation.kind import IsolationTest
from pgregress.kinds.registry import KINDS, built_in_test
from pgregress.kinds.script.kind import ScriptTest
from pgregress.kinds.script.layout import layout
from pgregress.kinds.sqllogictest.kind import SUFFIXES, LogicTest
from pgregress.kinds.verify.dump import FOR_ANOTHER_SERVER
from pgregress.model.errors import Problem, harness_error
from pgregress.model.options import Options, Selection
from pgregress.model.plan import Plan, PlannedTest
from pgregress.model.policy import COMPARE
from pgregress.model.progress import Progress
from pgregress.model.report import Difference
from pgregress.model.text import digest
from pgregress.model.transcript import Transcript
from pgregress.reference.agreement import Pairing
from pgregress.reference.permutations import judge_permutations
from pgregress.reference.records import judge_records
from pgregress.reference.servers import Servers, both_servers, of_reference
from pgregress.reference.ties import TieQuestion
from pgregress.render.words import some
from pgregress.runs.folder import RESULTS, result_name
from pgregress.suite.planning import plan_run, plan_with_no_tests
from pgregress.suite.schedule import with_prerequisites

_COMPARABLE = (ScriptTest.name, LogicTest.name, IsolationTest.name)

_DUMP = "verify-dump"

_Questions = list[tuple[Difference, TieQuestion]]


def plan_comparison(selection: Selection, progress: Progress) -> Plan:
    """Plan the suite's tests, then files named by path."""
    cwd = selection.cwd.resolve()
    folder = (cwd / (selection.suite or "")) / "sql"
    files = {name: _loose_file(name, cwd, folder) for name in selection.tests}
    paths = [path for path in files.values() if path]
    named = tuple(name for name, path in files.items() if not path)
    if named or not paths:
        plan = _only_comparable(plan_run(replace(selection, tests=named, strict=True), progress))
    else:
        plan = plan_with_no_tests(selection, progress)
    loose = [
        PlannedTest(
            _name_of(path, cwd, folder),
            path,
            _kind_of(path),
            internal=plan.internal,
            tolerate=plan.tolerate,
        )
        for path in dict.fromkeys(paths)
    ]
    plan = replace(plan, groups=plan.groups + tuple((each,) for each in loose))
    names = Counter(test.name for test in plan.tests())
    if twice := next((each for each in loose if names[each.name] > 1), None):
        raise harness_error(f'two files are called "{twice.name}"', "compare them one at a time")
    return plan


def _only_comparable(plan: Plan) -> Plan:
    """Leave out the tests of other kinds, but for those that the rest require."""
    tests = list(plan.tests())
    others = [test.name for test in tests if test.kind not in _COMPARABLE]
    if not others:
        return plan
    wanted = (test.name for test in tests if test.selected and test.kind in _COMPARABLE)
    kept = with_prerequisites(wanted, {test.name: test.requires for test in tests})
    groups = (tuple(test for test in group if test.name in kept) for group in plan.groups)
    others = [name for name in others if name != _DUMP]  # `compare` has its own way with that one.
    warning = Problem(
        f"only scripts, specs and sqllogictest files are compared, and not {some(others)}"
    )
    warnings = [warning] if others else []
    return replace(plan, groups=tuple(filter(None, groups)), warnings=(*plan.warnings, *warnings))


def _loose_file(name: str, cwd: Path, folder: Path) -> Path | None:
    """Return the file that `name` refers to, or None if it is a test of the suite."""
    path = cwd / name
    if path.suffix.lower() in SUFFIXES and path.is_file() and path.resolve().parent != folder:
        return path.resolve()
    if path.suffix.lower() == ".sql" and path.is_file() and path.resolve().parent.name != "sql":
        return path.resolve()
    return None


def _name_of(path: Path, cwd: Path, folder: Path) -> str:
    start = next((each for each in (folder, cwd) if path.is_relative_to(each)), path.parent)
    return path.relative_to(start).with_suffix("").as_posix()


def _kind_of(path: Path) -> str:
    return (LogicTest if path.suffix.lower() in SUFFIXES else ScriptTest).name


def compare(plan: Plan, options: Options, reference: Options, progress: Progress) -> Run:
    opened = {t.name: KINDS[t.kind].read(t, ()) for t in plan.tests() if t.kind in _COMPARABLE}
    for each in opened.values():
        if not isinstance(each, ScriptTest):
            each.units(None)  # A file that cannot be read is refused before any server starts.
    checks_dump = "dump" in options.over(plan.options).verify
    if checks_dump and options.use_existing:
        fix = "leave out --use-existing"
        raise harness_error("--verify dump needs an empty database to restore the dump in", fix)
    with both_servers(COMPARE, plan, options, reference, progress) as servers:
        report, outcomes = servers.report, servers.run.outcomes
        try:
            if opened:
                _compare_all(servers, plan.groups, opened)
            if checks_dump and not report.problems:
                _compare_dump(servers)
        finally:
            if outcomes:
                progress.run_ended()
        if not (report.problems or any(each.file.statements for each in outcomes)):
            report.problems.append(Problem("there was no statement to compare"))
        return servers.record()


def _compare_all(servers: Servers, groups: Groups, opened: Mapping[str, Kind]) -> None:
    scripts = {name: each.script() for name, each in opened.items() if isinstance(each, ScriptTest)}
    reference, problems = servers.transcripts(servers.reference, groups, scripts)
    servers.report.problems += problems
    if problems:
        return
    target, problems = servers.transcripts(servers.target, groups, scripts)
    servers.report.problems += problems
    tests = [each.masked_by(servers.options) for each in chain(*groups) if each.name in opened]
    pairings = {
        test.key: Pairing(test, scripts[test.name], reference[test.key], target.get(test.key))
        for test in tests
        if test.name in scripts
    }
    tied = {} if problems else _prove_ties(servers, groups, list(pairings.values()))
    servers.progress.run_started(servers.plan, servers.report)
    for test in tests:
        theirs, ours = reference[test.key], target.get(test.key)
        if pairing := pairings.get(test.key):
            outcome = _judge_script(servers, pairing, tied.get(test.key, ()))
        elif test.kind == IsolationTest.name:
            outcome = _judge_spec(servers, test, opened[test.name], theirs, ours)
        else:
            outcome = _judge_logic_test(servers, test, theirs, ours)
        outcome.file.sql_digest = digest(opened[test.name].source)
        _record(servers, outcome, theirs, ours)


def _compare_dump(servers: Servers) -> None:
    """Dump what the tests leave on the reference, and compare the script that restores it."""
    export = built_in_test("dump", FOR_ANOTHER_SERVER)
    scripts = {
        t.name: ScriptTest.read(t, ()).script()
        for t in servers.plan.tests()
        if t.skips and t.kind == ScriptTest.name
    }
    dumped, problems = servers.transcripts(
        servers.reference, [*servers.plan.groups, [export]], scripts
    )
    servers.report.problems += problems
    if problems:
        return
    path = servers.save(f"{_DUMP}.sql", dumped[export.key].output)
    test = PlannedTest(_DUMP, path, internal=servers.plan.internal, tolerate=servers.plan.tolerate)
    # The dump has all that the migrations made.
    servers.options = replace(servers.options, migrations=(), migration_command=None)
    _compare_all(servers, [[test]], {_DUMP: ScriptTest.read(test, (), verbatim=True)})


def _prove_ties(
    servers: Servers, groups: Groups, pairings: list[Pairing]
) -> dict[object, set[int]]:
    """Return, by test key, the first lines of the queries whose results differ only in ties.

    The tests run on the reference again, with each doubtful query replaced by one that ranks rows.
    """
    asked = {each.test.name: each.tie_questions() for each in reversed(pairings)}
    wanted = [i for i, group in enumerate(groups) if any(asked.get(t.name) for t in group)]
    if not wanted:
        return {}
    scripts = {
        each.test.name: _with_questions(each.script, asked[each.test.name]) for each in pairings
    }
    answers, problems = servers.transcripts(servers.reference, groups[: wanted[-1] + 1], scripts)
    servers.report.problems += problems
    tests = (each.test for each in pairings if each.test.occurrence == 1)
    return {t.key: _proved_lines(asked[t.name], answers[t.key]) for t in tests if t.key in answers}


def _judge_script(servers: Servers, pairing: Pairing, tied: Collection[int]) -> Outcome:
    name = _reference_name(pairing.test)
    file, expected, patch = pairing.by_agreement(tied, str(servers.run.folder / RESULTS / name))
    servers.save(name, expected.text if expected else b"")
    outcome = Outcome(pairing.test, file, patch.text)
    if expected and file.differences:
        outcome.printouts = layout(pairing.script, expected.text).printouts()
    return outcome


def _judge_spec(
    servers: Servers,
    test: PlannedTest,
    opened: Kind,
    reference: Transcript,
    target: Transcript | None,
) -> Outcome:
    name = _reference_name(test)
    path = str(servers.run.folder / RESULTS / name)
    file, expected, patch = judge_permutations(test, opened.source, reference, target, path)
    text = expected.text if expected else b""
    servers.save(name, text)
    if reference.exit_status and not any(step.fault for step in reference.steps):
        failed = Problem("a setup failed", f"see {path}", file.sql_file, reference.steps[-1].line)
        servers.report.problems.append(of_reference(failed))
    return Outcome(test, file, patch.text, printouts=opened.printouts(text))


def _judge_logic_test(
    servers: Servers, test: PlannedTest, reference: Transcript, target: Transcript | None
) -> Outcome:
    file, printouts = judge_records(test, reference, target)
    servers.save(_reference_name(test), reference.output)
    hunks = "".join(each.diff for each in file.differences).encode()
    return Outcome(test, file, hunks, printouts=printouts)


def _reference_name(test: PlannedTest) -> str:
    return result_name(test).replace(RESULTS, "reference", 1)


def _record(
    servers: Servers, outcome: Outcome, reference: Transcript, target: Transcript | None
) -> None:
    """Save the target's output, and add the outcome to the run."""
    test, file = outcome.test, outcome.file
    if test.skips:
        file.notes.append(f"lines {test.skipped_lines} were skipped")
    if target:
        file.result_file = result_name(test)
        servers.save(file.result_file.removeprefix(f"{RESULTS}/"), target.output)
    for step in reference.steps:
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
