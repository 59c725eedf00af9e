"""Opens a run for review: what is pending in it, and what has to be refused."""

from fnmatch import fnmatchcase
from pathlib import Path

from pgregress.model.errors import HarnessError, harness_error
from pgregress.model.lines import LineSet
from pgregress.model.options import Selection
from pgregress.model.progress import Progress
from pgregress.model.report import FileReport, Report, Status
from pgregress.model.review import AcceptOptions, History, Item, Review, Target, Variant
from pgregress.model.verdicts import Verdict
from pgregress.review.campaign_edits import editable_file
from pgregress.review.destinations import Destinations
from pgregress.review.judged_files import JudgedFiles, RunPaths
from pgregress.review.pending_changes import PendingChanges, Subject
from pgregress.runs.ledger import load_ledger
from pgregress.suite.campaign import Entry
from pgregress.suite.loader import Suite, open_suite
from pgregress.workflows.past_runs import PastRun, campaign_flag, files_named


def open_review(run: PastRun, options: AcceptOptions, writes: bool = True) -> Review:
    """With `writes` false, as for a dry run, a read-only folder is no obstacle."""
    report, folder = run.report, run.folder
    _check_run(report, folder, options)
    review = Review(report, folder, moved=Path(report.suite.root) != run.root)
    if review.moved:
        _follow_move(report, run.root)
    reviewer = _Reviewer(review, options, writes)
    namings = _namings(report, options.targets)
    # A test that ran more than once is reviewed by its first run that differs.
    chosen: dict[str, FileReport] = {}
    for file in report.files:
        if file.name not in chosen or chosen[file.name].status is Status.MATCH:
            chosen[file.name] = file
    for file in chosen.values():
        try:
            review.items += reviewer.items(file, namings.get(file.name, Target()))
        except HarnessError as error:
            review.refusals += error.problems
    review.passed_over = +reviewer.offers.passed_over
    return review


def paths_of(review: Review) -> RunPaths:
    report, suite = review.report, review.report.suite
    return RunPaths(
        root=Path(suite.root),
        directory=Path(suite.directory),
        expected_dir=Path(suite.directory, suite.expected_dir or "expected"),
        folder=review.folder,
        major=report.endpoint.major,
        moved=review.moved,
        verbatim=report.policy.like_pg_regress,
    )


def campaign_of(report: Report) -> Suite | None:
    """The run's campaign as it is now. Raises unless it is the user's to edit."""
    if not report.suite.campaign:
        return None
    root = Path(report.suite.root)
    suite = open_suite(Selection(campaign=campaign_flag(report, root), cwd=root), Progress())
    editable_file(suite)
    return suite


class _Reviewer:
    def __init__(self, review: Review, options: AcceptOptions, writes: bool) -> None:
        report = review.report
        self.offers = PendingChanges(report, options)
        self._paths = paths_of(review)
        self._suite = campaign_of(report)
        self._as_known = review.as_known
        self._histories = load_ledger(review.folder, report).tests
        self._destinations = Destinations(self._paths, report.files, options.variant, writes)

    def items(self, file: FileReport, naming: Target) -> list[Item]:
        asked = self.offers.asked_for(file, naming)
        if asked is None:
            return []
        if file.blocked_by and not naming:
            self.offers.passed_over[f"kept from running by {file.blocked_by}"] += 1
            return []
        history = self._histories.get(file.name, History())
        _check_finished(file)
        judged = JudgedFiles(self._paths, file, history.revisions)
        _check_lines(file, naming)
        indexes = self.offers.undecided(judged, asked, naming, set(history.rejected))
        if not indexes:
            return []
        campaign = self._suite and self._suite.campaign
        entry = campaign.entry(file.name) if campaign else Entry(file.name)
        listing = campaign.file if campaign and self._as_known else None
        destination = listing or self._destinations.of(judged)
        return self.offers.items(Subject(judged, entry, naming, destination), indexes)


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
    """A project that was copied with its runs, or a run from CI, is about the files here."""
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


def _namings(report: Report, targets: tuple[str, ...]) -> dict[str, Target]:
    whole: set[str] = set()
    spans: dict[str, list[tuple[int, int]]] = {}
    for target in targets:
        matched = [each.name for each in report.files if fnmatchcase(each.name, target)]
        files, lines = ([], None) if matched else files_named(report, target)
        if lines:
            spans.setdefault(files[0].name, []).extend(lines.ranges)
        else:
            whole.update(matched, (each.name for each in files))
    return {
        name: Target(name in whole, LineSet.of(spans.get(name, ()))) for name in whole | set(spans)
    }


def _check_finished(file: FileReport) -> None:
    if file.finished:
        return
    endings = {Verdict.CRASH: "crashed", Verdict.TIMEOUT: "timed out"}
    stop = next((each for each in file.differences if each.verdict in endings), None)
    what = f"{endings[stop.verdict]} at line {stop.line}" if stop else "did not finish"
    raise harness_error(
        f"{file.name} {what}, so none of its output can be accepted",
        "mend that, or `skip` the statement in a campaign, and run again",
    )


def _check_lines(file: FileReport, naming: Target) -> None:
    if naming.lines and file.status is Status.NEW:
        cause = f"{file.name} has no expected file, so its output is accepted whole"
        raise harness_error(cause, "name it without a line")
    idle = [span for span in naming.lines.ranges if not file.differences_at(*span)]
    if idle:
        cause = f"this run has no difference at {file.name}:{LineSet.of(idle)}"
        raise harness_error(cause, f"`pgregress show {file.name}` lists those it has")
