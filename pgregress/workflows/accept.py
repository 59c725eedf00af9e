"""Carries out a review's decisions: expected files first, then the campaign and its lock."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from pgregress.host.files import write_atomically
from pgregress.judge.diff import unified
from pgregress.kinds.registry import KINDS
from pgregress.model.errors import HarnessError, Problem, harness_error
from pgregress.model.plan import PlannedTest
from pgregress.model.review import AcceptResult, Decision, History, Item, Review, Rewrite
from pgregress.review.campaign_edits import editing
from pgregress.review.campaign_updates import campaign_after
from pgregress.review.judged_files import JudgedFiles
from pgregress.runs.ledger import Ledger, load_ledger, save_ledger
from pgregress.suite.checks import outdated_expected
from pgregress.suite.expected import ExpectedFiles
from pgregress.workflows.pending import campaign_of, paths_of

Decisions = Mapping[Item, Decision]


def accept_safe_items(review: Review, reason: str = "", lines_only: bool = False) -> Decisions:
    """The decisions of someone who has not looked."""
    safe = (item for item in review.items if not (item.caution or item.obstacle))
    taken = [item for item in safe if item.line_named or not lines_only]
    if taken and review.as_known and not reason.strip():
        raise harness_error(
            "these files are pinned, so a difference goes into the campaign as known",
            'say why with --reason "TEXT"',
        )
    return dict.fromkeys(taken, Decision(True, reason))


def apply_decisions(review: Review, decisions: Decisions, dry_run: bool = False) -> AcceptResult:
    """Files are checked once more: a review can take long, and an editor may be open beside it."""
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

    paths = paths_of(review)
    if dry_run:
        done.rewrites = _prepare(review, load_ledger(paths.folder, review.report), accepted, done)
    else:
        with editing(paths.root):
            _write(review, accepted, done)
        done.remarks += _left_behind(review, done.rewrites)
    if accepted and review.report.suite.campaign:
        with _refusing(done):
            _update_campaign(review, decisions, done, dry_run)
    return done


def as_patch(rewrites: Sequence[Rewrite], root: Path) -> bytes:
    """For `git apply` or `patch -p1` in the project root.

    It has no "diff --git" lines, with which git would take paths from the top of the repository.
    """
    parts, empty_files = [], []
    for each in {each.path.resolve(): each for each in rewrites}.values():
        name = os.fsencode(Path(os.path.relpath(each.path.resolve(), root)).as_posix())
        end = b"\t\n" if b" " in name else b"\n"
        if each.old is None and not each.new:  # takes such a line, and no plain part after it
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
    paths, rewrites = paths_of(review), []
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


def _left_behind(review: Review, rewrites: Sequence[Rewrite]) -> Iterator[Problem]:
    """Yield a remark for each other expected file of a test whose edited SQL was accepted."""
    paths = paths_of(review)
    edited = (
        r.items[0].file
        for r in rewrites
        if any(i.difference and i.difference.edit for i in r.items)
    )
    for file in edited:
        listed = ExpectedFiles.within([paths.expected_dir], paths.directory / "resultmap")
        test = PlannedTest(file.name, paths.directory / file.sql_file, file.kind)
        yield from outdated_expected(
            KINDS[file.kind].read(test, listed.every(file.name), paths.verbatim)
        )


def _update_campaign(
    review: Review, decisions: Decisions, done: AcceptResult, dry_run: bool
) -> None:
    from pgregress.review.campaign_edits import changes, save

    suite = campaign_of(review.report)
    assert suite
    if review.as_known:
        taken = [item for item in review.items if item in decisions and decisions[item].accept]
    else:
        taken = [item for rewrite in done.rewrites for item in rewrite.items]
    after = campaign_after(suite, {item: decisions[item] for item in taken}, review.as_known)
    if after.campaign.text == suite.campaign.text and after.lock == suite.lock:
        return
    rewrites = [
        Rewrite(
            path,
            path.read_bytes() if path.exists() else None,
            content,
            tuple(item for item in taken if item.destination == path),
        )
        for path, content in changes(suite, after).items()
    ]
    if not dry_run:
        save(suite, after)
    done.rewrites += rewrites


@contextmanager
def _refusing(done: AcceptResult) -> Iterator[None]:
    """One file's trouble does not cost the others their decisions."""
    try:
        yield
    except HarnessError as error:
        done.refusals += error.problems
    except OSError as error:
        done.refusals.append(Problem.of_os_error(error))
