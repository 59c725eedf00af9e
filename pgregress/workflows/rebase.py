"""This module is `rebase`: it writes the lock, and moves ranges to follow their statements."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from pgregress.model.errors import Problem, harness_error, raise_problems
from pgregress.model.options import Selection
from pgregress.model.progress import Progress
from pgregress.render.style import plural
from pgregress.review.campaign_edits import Draft, editable_file, save
from pgregress.review.lock_updates import Move, moves
from pgregress.suite import checks
from pgregress.suite.campaign import Entry
from pgregress.suite.fetch import fetch
from pgregress.suite.loader import Suite, open_suite
from pgregress.suite.ranges import in_words, range_problems
from pgregress.suite.selection import entries_named
from pgregress.suite.upstream import version_of


class RebaseOptions(Struct, frozen=True):
    to: str | None = None  # A new upstream tag.
    source: str = ""  # Where to fetch that tag from.
    keep: tuple[str, ...] = ()  # The tests whose changed ranges are right as they stand.
    drop_changed: bool = False
    dry_run: bool = False


class RebaseResult(Struct):
    changes: list[str] = []
    new_files: list[str] = []
    removed_files: list[str] = []
    unresolved: list[Problem] = []  # `check` goes on failing on these.
    written: list[Path] = []


def rebase(selection: Selection, options: RebaseOptions, progress: Progress) -> RebaseResult:
    before = open_suite(selection, progress)
    editable_file(before)
    suite = _at_tag(before, options.to, options.source, progress) if options.to else before
    # The lock of a pinned tag is never made to fit a checkout that someone has edited.
    raise_problems(checks.upstream_problems(suite, suite.campaign.entries))

    outcome, draft = RebaseResult(new_files=checks.unlisted(suite)), Draft(suite)
    kept = {entry.name for entry in entries_named(suite, options.keep)}
    followed, drop = [], options.drop_changed
    for entry in suite.campaign.entries.values():
        if not suite.test(entry.name).source.is_file():
            outcome.removed_files.append(entry.name)
        elif stuck := _follow(suite, entry, draft, outcome, entry.name in kept, drop):
            outcome.unresolved += stuck
        else:
            followed.append(entry.name)
    _forget_lost_expected_files(suite, draft, outcome)

    after = draft.result()
    for name in followed:  # A range that holds no whole statements could not be locked.
        outcome.unresolved += range_problems(after, after.campaign.entries[name])
    if not options.dry_run:
        outcome.written = save(before, after)
    return outcome


def _at_tag(suite: Suite, tag: str, source: str, progress: Progress) -> Suite:
    upstream = suite.campaign.upstream
    if upstream is None:
        fix = "leave out --to to follow edits to your own files"
        raise harness_error("this campaign pins no upstream tag", fix, suite.campaign.file)
    moved = replace(upstream, tag=tag, source=source or upstream.source)
    fetch(suite.location.root, moved, suite.lock, progress, bool(source))
    draft = Draft(Draft(suite).result())  # First lock any new ranges, against the old files.
    follows_tag = suite.campaign.options.pg == version_of(upstream.tag)
    draft.set_tag(tag, version_of(tag) if follows_tag and suite.campaign.options.pg else None)
    return draft.result()


def _follow(
    suite: Suite, entry: Entry, draft: Draft, outcome: RebaseResult, keep: bool, drop: bool
) -> list[Problem]:
    """Move the entry's ranges and have them locked anew. Return why some must stay behind."""
    stuck = []
    for move in moves(entry, suite.source(entry.name), suite.lock) if entry.line_refs else ():
        ref, lost = move.ref, plural(move.lost, "statement")
        if move.lost and keep:
            outcome.changes.append(f"{ref}: {in_words(ref.lines)} locked as they stand")
        elif move.lost and not drop:
            stuck.append(_changed(suite, move))
            continue
        elif move.lost or move.lines != ref.lines:
            draft.move(ref, move.lines)
            now = f"-> {in_words(move.lines)}" if move.lines else "removed"
            without = f", without {lost} that changed" if move.lost else ""
            outcome.changes.append(f"{ref}: {in_words(ref.lines)} {now}{without}")
        for key in ref.ranges:
            draft.lock.pins.pop(key, None)
    return stuck


def _changed(suite: Suite, move: Move) -> Problem:
    which = f"{plural(move.lost, 'statement')} of {in_words(move.changed)}"
    cause = f"{move.ref}: {which} changed, or cannot be told from a copy"
    if move.lines:
        cause += f"; the others are now on {in_words(move.lines)}"
    fix = (
        "correct the lines and rebase again; or use --drop-changed to let those statements go, "
        f"or --keep {move.ref.test} if the lines are right as they stand"
    )
    return suite.campaign.problem(move.ref.line, cause, fix)


def _forget_lost_expected_files(suite: Suite, draft: Draft, outcome: RebaseResult) -> None:
    for (name, owner), file in suite.lock.admissions.items():
        if name not in outcome.removed_files and checks.admission_is_lost(suite, name, file):
            del draft.lock.admissions[name, owner]
            outcome.changes.append(f"{name}, {owner}: no longer tied to {file}, which is gone")
