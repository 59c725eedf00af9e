"""This module is `admit`, the ratchet: what matches today becomes part of the gate."""

import re
from collections import defaultdict
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from pgregress.engine.executor import execute
from pgregress.engine.finish import Run
from pgregress.model.errors import HarnessError, Problem, harness_error, raise_problems
from pgregress.model.lines import LineSet
from pgregress.model.options import Options, Selection
from pgregress.model.plan import Plan, Slice
from pgregress.model.policy import ADMIT, GATE, Policy
from pgregress.model.progress import Progress
from pgregress.model.report import FileReport, Report
from pgregress.model.verdicts import Verdict
from pgregress.review import admission
from pgregress.review.admission import Candidate, suite_with
from pgregress.review.campaign_edits import Draft, editable_file, is_changed, save
from pgregress.suite import checks
from pgregress.suite.loader import Suite, open_suite
from pgregress.suite.planning import plan_for, plan_gate
from pgregress.suite.selection import choose, entries_named

# The most runs beyond those asked for. One is made each time that a run finds a flaky statement.
MAX_EXTRA_RUNS = 6

# The first run stays the latest, for `show` to find: it has every difference in it.
_CONFIRMING = replace(GATE, finds_vacuous_matches=True, becomes_latest=False)
_WITH_LINES = re.compile(r"(.+):([0-9][^:]*)")


class AdmitOptions(Struct, frozen=True):
    slice_id: str | None = None
    needs: LineSet | None = None
    evidence: str = ""
    confirmations: int = 1  # How many clean runs of the gate are needed in a row.
    dry_run: bool = False


class AdmitResult(Struct):
    before: Suite
    after: Suite
    candidates: list[Candidate]
    stable: bool = True  # False if the last run still found flaky statements.
    confirmed: bool = True  # False if there was no fresh database in which to run the gate.
    failing: list[str] = []  # What fails the gate, and did so before.
    written: list[Path] = []


def admit(
    selection: Selection, request: AdmitOptions, options: Options, progress: Progress
) -> AdmitResult:
    """Admit from the selected tests, which may be TEST:LINES, or else from all that run."""
    suite = open_suite(selection, progress)
    editable_file(suite)
    raise_problems(checks.all_problems(suite, needs_lock=False))
    selection, asked = _targets(suite, selection, request)

    can_confirm = not options.over(suite.campaign.options).reuses_database
    if request.confirmations > 1 and not can_confirm:
        cause = "--confirm needs a fresh database for each run, and --use-existing gives none"
        raise harness_error(cause, "give --reset-command")

    candidates = _candidates(suite, selection, asked, options, progress)
    outcome = AdmitResult(suite, suite_with(suite, candidates), candidates)
    outcome.confirmed = can_confirm or not any(candidates)
    if can_confirm and any(candidates):
        _confirm(outcome, request.confirmations, options, progress)
    if is_changed(suite, outcome.after) and not request.dry_run:
        outcome.written = save(suite, outcome.after)
    return outcome


def _targets(
    suite: Suite, selection: Selection, request: AdmitOptions
) -> tuple[Selection, dict[str, Slice]]:
    """Return the tests to run, and the slice that was asked for in each that has one."""
    patterns: list[str] = []
    ranges: dict[str, LineSet] = defaultdict(LineSet)
    for target in selection.tests:
        match = None if target in suite.campaign.entries else _WITH_LINES.fullmatch(target)
        patterns.append(match[1] if match else target)
        for entry in entries_named(suite, [match[1]]) if match else ():
            try:
                ranges[entry.name] |= LineSet.parse(target.rpartition(":")[2])
            except ValueError as error:
                raise harness_error(f"{target}: {error}") from None
    if not ranges and (request.slice_id or request.needs is not None or request.evidence):
        fix = "name its lines, as in `pgregress admit jsonb:210-240 --id containment`"
        raise harness_error("--id, --needs and --evidence describe one slice", fix)
    asked = {}
    for name, lines in ranges.items():
        slice_id = request.slice_id or f"lines-{lines.ranges[0][0]}-{lines.ranges[-1][1]}"
        asked[name] = Slice(slice_id, lines, request.needs, request.evidence)
    _refuse_unsound(suite, asked)
    return replace(selection, tests=tuple(patterns)), asked


def _refuse_unsound(suite: Suite, asked: dict[str, Slice]) -> None:
    """Raise what `check` would say of these slices, before any server starts."""
    if asked:
        draft = Draft(suite)
        for name, each in asked.items():
            draft.put_slice(name, each)
        problems = checks.all_problems(draft.result(), needs_lock=False)
        raise_problems(Problem(problem.cause, problem.fix) for problem in problems)


def _candidates(
    suite: Suite,
    selection: Selection,
    asked: dict[str, Slice],
    options: Options,
    progress: Progress,
) -> list[Candidate]:
    plan = plan_for(suite, selection)
    run = _valid_run(plan, options, progress, ADMIT)
    files, vacuous = {file.name: file for file in reversed(run.report.files)}, run.vacuous
    in_parallel = {test.name for group in plan.groups if len(group) > 1 for test in group}
    candidates = []
    for entry in choose(suite, selection):
        file = files[entry.name]
        statements = suite.source(entry.name).units(admission.expected_name(file))
        if entry.name in asked:
            candidate = admission.one_slice(entry, file, statements, asked[entry.name], suite.lock)
        else:
            lines = vacuous.get(entry.name, LineSet())
            candidate = admission.whole_file(entry, file, statements, lines, suite.lock)
        crash = _crash(file) if entry.name in in_parallel else ""
        if why := admission.why_inadmissible(file) or crash:
            candidate.refuse(why)
        candidates.append(candidate)
    return candidates


def _crash(file: FileReport) -> str:
    """Describe the test's crash, if any. In the gate it would hit its group at random places."""
    crash = next((each for each in file.differences if each.verdict is Verdict.CRASH), None)
    return f'the connection was lost at line {crash.line}; "skip" the cause first' if crash else ""


def _confirm(outcome: AdmitResult, wanted: int, options: Options, progress: Progress) -> None:
    """Run the gate as it would be, until `wanted` runs in a row take nothing away."""
    clean = 0
    for done in range(wanted + MAX_EXTRA_RUNS):
        progress.announce("Confirming again" if done else "Confirming with the gate as it would be")
        plan = plan_gate(outcome.after, Selection())
        run = _valid_run(plan, options, progress, _CONFIRMING)
        report, files, vacuous = run.report, defaultdict(list), run.vacuous
        for file in report.files:
            files[file.name].append(file)
        held = [
            admission.confirm(each, files[each.entry.name], vacuous.get(each.entry.name, LineSet()))
            for each in outcome.candidates
            if each
        ]
        clean = clean + 1 if all(held) else 0
        if not clean:
            outcome.after = suite_with(outcome.before, outcome.candidates)
        if clean == wanted or not any(outcome.candidates):
            break
    else:
        outcome.stable = False
    if clean:
        outcome.failing = _failing(report)
        _refuse_harm(outcome, plan, options, progress)


def _refuse_harm(outcome: AdmitResult, plan: Plan, options: Options, progress: Progress) -> None:
    """Admit nothing if the tests that join the gate, and so share its database, break others."""
    entries = outcome.before.campaign.entries.values()
    if not outcome.failing or not any(map(outcome.before.has_something_to_gate, entries)):
        return
    old_plan = plan_gate(outcome.before, Selection())
    joining = _in_one_database(plan) - _in_one_database(old_plan)
    if not joining:
        return
    progress.announce("Running the gate as it is, to see whether it fails already")
    failed_before = _failing(_valid_run(old_plan, options, progress, _CONFIRMING).report)
    if broken := [name for name in outcome.failing if name not in failed_before]:
        names = ", ".join(broken)
        why = f"{names} would then fail the gate, by running after the files that join it"
        for candidate in filter(None, outcome.candidates):
            candidate.refuse(why)
        outcome.after, outcome.failing = suite_with(outcome.before, []), failed_before


def _in_one_database(plan: Plan) -> set[str]:
    return {test.name for group in plan.groups for test in group}


def _failing(report: Report) -> list[str]:
    return list(dict.fromkeys(file.name for file in report.files if not file.passed))


def _valid_run(plan: Plan, options: Options, progress: Progress, policy: Policy) -> Run:
    run = execute(plan, options, progress, policy)
    if problems := run.report.problems:
        raise HarnessError(*problems, Problem("the run is not valid, so nothing was admitted"))
    return run
