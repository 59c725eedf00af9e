"""This module is `accept`: it opens a run for review, and carries out the review's decisions."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path

from msgspec.structs import replace

from pgregress.host.files import write_atomically
from pgregress.judge.diff import unified
from pgregress.kinds.registry import KINDS
from pgregress.model.errors import HarnessError, Problem, harness_error
from pgregress.model.lines import LineSet
from pgregress.model.options import Selection
from pgregress.model.plan import PlannedTest
from pgregress.model.progress import Progress
from pgregress.model.report import FileReport, Report, Status
from pgregress.model.review import (
    AcceptOptions,
    AcceptResult,
    Decision,
    History,
    Item,
    Review,
    Rewrite,
    Target,
    Variant,
)
from pgregress.review.campaign_edits import (
    campaign_after,
    changes,
    editable_file,
    editing,
    is_changed,
    save,
)
from pgregress.review.judged_files import JudgedFiles, RunPaths
from pgregress.review.pending_changes import PendingChanges
from pgregress.runs.ledger import Ledger, load_ledger, save_ledger
from pgregress.suite.campaign import Campaign
from pgregress.suite.checks import outdated_expected
from pgregress.suite.loader import Suite, open_suite
from pgregress.workflows.past_runs import PastRun, campaign_flag, files_named

Decisions = Mapping[Item, Decision]


def open_review(run: PastRun, options: AcceptOptions, writes: bool = True) -> Review:
    """Return the review. With `writes` false, as in a dry run, a read-only folder will do."""
    report, folder = run.report, run.folder
    _check_run(report, folder, options)
    review = Review(report, folder, moved=Path(report.suite.root) != run.root)
    if review.moved:
        _follow_move(report, run.root)
    campaign = _campaign_suite(report).campaign if report.suite.campaign else Campaign()
    pending = PendingChanges(review, options, campaign, writes)
    targets = _targets(report, options.targets)
    # A test that ran more than once is reviewed by its first run that differs.
    chosen: dict[str, FileReport] = {}
    for file in report.files:
        if file.name not in chosen or chosen[file.name].status is Status.MATCH:
            chosen[file.name] = file
    for file in chosen.values():
        try:
            review.items += pending.items(file, targets[file.name])
        except HarnessError as error:
            review.refusals += error.problems
    return review


def _campaign_suite(report: Report) -> Suite:
    """Return the run's campaign as it is now. Raise unless it is the user's to edit."""
    root = Path(report.suite.root)
    suite = open_suite(Selection(campaign=campaign_flag(report, root), cwd=root), Progress())
    editable_file(suite)
    return suite


def _check_run(report: Report, folder: Path, options: AcceptOptions) -> None:
    if not report.policy.can_be_accepted:
        cause = f"this is a run of `{report.command}`, whose output is never accepted"
        raise harness_error(cause, "do `pgregress run`, or name such a run with --run", folder)
    if report.problems:
        cause = f"this run is not valid: {report.problems[0].cause}"
        raise harness_error(cause, "run again", folder)
    if report.suite.upstream_tag and options.variant:
        cause = f"{options.variant} would write into the pinned checkout"
        raise harness_error(cause, "leave it out, and the differences are listed as known")
    if options.variant is Variant.PER_VERSION and report.policy.like_pg_regress:
        cause = "compat, like pg_regress, reads no per-version files"
        raise harness_error(cause, "use --alternative")
    if options.variant is Variant.PER_VERSION and report.endpoint.major is None:
        raise harness_error("the endpoint did not tell its version", "use --alternative")


def _follow_move(report: Report, here: Path) -> None:
    """Point the report at the files here, as for a copied project or a run from CI."""
    suite, root = report.suite, Path(report.suite.root)

    def moved(path: str) -> str:
        return str(here / Path(path).relative_to(root)) if Path(path).is_relative_to(root) else path

    suite.root, suite.directory = str(here), moved(suite.directory)
    suite.campaign = suite.campaign and moved(suite.campaign)
    suite.expected_dir = suite.expected_dir and moved(suite.expected_dir)
    for file in report.files:
        file.sql_file = moved(file.sql_file)
        file.includes = {moved(path): digest for path, digest in file.includes.items()}
        file.expected_file = file.expected_file and moved(file.expected_file)


def _targets(report: Report, words: tuple[str, ...]) -> defaultdict[str, Target]:
    """Return how each test is named by the TEST[:LINES] arguments."""
    targets: defaultdict[str, Target] = defaultdict(Target)
    for word in words:
        matched = [each for each in report.files if fnmatchcase(each.name, word)]
        files, lines = (matched, None) if matched else files_named(report, word)
        for name in {file.name for file in files}:
            old = targets[name]
            targets[name] = Target(old.whole or not lines, old.lines | (lines or LineSet()))
    return targets


def accept_safe_items(review: Review, reason: str = "", lines_only: bool = False) -> Decisions:
    """Return the decisions that `accept --yes` makes, or only those for lines that were named."""
    safe = (item for item in review.items if not (item.caution or item.obstacle))
    taken = [item for item in safe if item.line_named or not lines_only]
    if taken and review.as_known and not reason.strip():
        raise harness_error(
            "these files are pinned, so a difference goes into the campaign as known",
            'say why with --reason "TEXT"',
        )
    return dict.fromkeys(taken, Decision(True, reason))


def apply_decisions(review: Review, decisions: Decisions, dry_run: bool = False) -> AcceptResult:
    """Write what was accepted. Files are checked again, as they may be edited during a review."""
    done = AcceptResult(refusals=list(review.refusals))
    accepted: dict[str, list[Item]] = defaultdict(list)
    for item in review.items:
        if item not in decisions:
            done.pending.append(item)
        else:
            (accepted[item.file.name] if decisions[item].accept else done.rejected).append(item)
    done.refusals += (
        Problem(f"{item.place} cannot be accepted", item.obstacle)
        for item in done.pending
        if item.line_named and item.obstacle
    )
    if not decisions:
        return done

    paths = RunPaths(review)
    if dry_run:
        done.rewrites = _prepare(review, load_ledger(review.folder, review.report), accepted, done)
    else:
        with editing(paths.root):
            _write(review, accepted, done)
        done.remarks += _left_behind(paths, done.rewrites)
    if accepted and review.report.suite.campaign:
        with _refusing(done):
            _update_campaign(review, decisions, done, dry_run)
    return done


def as_patch(rewrites: Sequence[Rewrite], root: Path) -> bytes:
    """Return a patch for `git apply` or `patch -p1` in the project root.

    It has no "diff --git" lines, with which git would take paths from the top of the repository. A
    new empty file does need such a line, so those files come last.
    """
    parts, empty_files = [], []
    for each in {each.path.resolve(): each for each in rewrites}.values():
        name = os.fsencode(Path(os.path.relpath(each.path.resolve(), root)).as_posix())
        end = b"\t\n" if b" " in name else b"\n"
        if each.old is None and not each.new:
            empty_files.append(b"diff --git a/%b b/%b\nnew file mode 100644\n" % (name, name))
        elif each.old != each.new:
            source = b"/dev/null\n" if each.old is None else b"a/" + name + end
            parts += [b"--- ", source, b"+++ b/", name, end, unified(each.old or b"", each.new)]
    return b"".join(parts + empty_files)


def _write(review: Review, accepted: Mapping[str, list[Item]], done: AcceptResult) -> None:
    ledger = load_ledger(review.folder, review.report)
    rewrites = _prepare(review, ledger, accepted, done)
    for item in done.rejected:
        ledger.tests.setdefault(item.file.name, History()).rejected.append(item.index)
    # The ledger goes first: it may list a revision that is never written, but must lack none.
    save_ledger(ledger, review.folder)
    for rewrite in rewrites:
        with _refusing(done):
            write_atomically(rewrite.path, rewrite.new)
            done.rewrites.append(rewrite)


def _prepare(
    review: Review, ledger: Ledger, accepted: Mapping[str, list[Item]], done: AcceptResult
) -> list[Rewrite]:
    paths, rewrites = RunPaths(review), []
    contents: dict[Path, bytes] = {}
    for name, items in () if review.as_known else accepted.items():
        history, path = ledger.tests.setdefault(name, History()), items[0].destination
        with _refusing(done):
            judged = JudgedFiles(paths, items[0].file, history.revisions)
            if path != judged.path and path.exists():
                raise judged.stale(path, "it has appeared")
            content, revision = judged.revised([item.index for item in items], path)
            if contents.setdefault(path.resolve(), content) != content:
                cause = f"{name} shares this file with a test of which other parts were accepted"
                raise harness_error(cause, "run both again", path)
            history.revisions.append(revision)
            old = judged.raw if path == judged.path else None
            rewrites.append(Rewrite(path, old, content, tuple(items)))
    return rewrites


def _left_behind(paths: RunPaths, rewrites: Sequence[Rewrite]) -> Iterator[Problem]:
    """Yield a remark for each other expected file of a test whose edited SQL was accepted."""
    for rewrite in rewrites:
        if any(item.difference and item.difference.edit for item in rewrite.items):
            file = rewrite.items[0].file
            test = PlannedTest(file.name, paths.directory / file.sql_file, file.kind)
            expected = paths.expected_files().every(file.name)
            yield from outdated_expected(KINDS[file.kind].read(test, expected, paths.verbatim))


def _update_campaign(
    review: Review, decisions: Decisions, done: AcceptResult, dry_run: bool
) -> None:
    suite = _campaign_suite(review.report)
    if review.as_known:
        taken = [item for item in review.items if item in decisions and decisions[item].accept]
    else:
        taken = [item for rewrite in done.rewrites for item in rewrite.items]
    after = campaign_after(suite, {item: decisions[item] for item in taken}, review.as_known)
    if not is_changed(suite, after):
        return
    rewrites = [
        replace(each, items=tuple(item for item in taken if item.destination == each.path))
        for each in changes(suite, after)
    ]
    if not dry_run:
        save(suite, after)
    done.rewrites += rewrites


@contextmanager
def _refusing(done: AcceptResult) -> Iterator[None]:
    """Record an error as a refusal, so that trouble with one file does not stop the others."""
    try:
        yield
    except HarnessError as error:
        done.refusals += error.problems
    except OSError as error:
        done.refusals.append(Problem.of_os_error(error))
