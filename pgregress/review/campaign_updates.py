"""What accepted differences mean for a campaign and its lock."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from pgregress.model.lines import LineSet
from pgregress.model.report import Difference
from pgregress.model.review import Decision, Item
from pgregress.model.verdicts import Verdict
from pgregress.review.campaign_edits import Draft
from pgregress.suite.campaign import Entry
from pgregress.suite.loader import Suite


def campaign_after(suite: Suite, accepted: Mapping[Item, Decision], as_known: bool) -> Suite:
    draft = Draft(suite)
    by_test = defaultdict(list)
    for item in accepted:
        by_test[item.file.name].append(item)
    for name, items in by_test.items():
        entry = suite.campaign.entry(name)
        if as_known:
            _list_as_known(draft, entry, {item: accepted[item].reason for item in items})
        else:
            _follow_alternative(draft, items)
        for index in _outdated_known(entry, items):
            draft.drop_known(name, index)
    return draft.result()


def _list_as_known(draft: Draft, entry: Entry, reasons: Mapping[Item, str]) -> None:
    """An entry for each, as an entry is reported only once all of its lines match again."""
    for item, reason in reasons.items():
        if difference := item.difference:
            lines = LineSet.of([(difference.line, difference.end_line)])
            draft.add_known(entry.name, lines, difference.verdict, reason)


def _follow_alternative(draft: Draft, items: Sequence[Item]) -> None:
    """An admission is judged against its own file alone, so it moves to the new one.

    Never to the file of a test that skipped itself or some statements: that is what admissions
    guard against. A per-version file stands alone anyway.
    """
    file, written = items[0].file, items[0].destination
    compared = Path(file.expected_file or written).name
    taken = filter(None, (item.difference for item in items))
    bypassed = any(each.verdict is Verdict.NOT_RUN and each.statements for each in taken)
    if file.skipped_itself or bypassed or not written.stem[:-1].endswith("_"):
        return
    for (test, owner), admitted_on in draft.lock.admissions.items():
        if (test, admitted_on) == (file.name, compared):
            draft.lock.admissions[test, owner] = written.name


def _outdated_known(entry: Entry, items: Sequence[Item]) -> list[int]:
    """The entries whose statements came to differ in another way, all of which was accepted."""
    file = items[0].file
    taken = {id(item.difference) for item in items}

    def touching(lines: LineSet) -> list[Difference]:
        return [each for span in lines.ranges for each in file.differences_at(*span)]

    return [
        index
        for index, known in enumerate(entry.known)
        if known.verdict
        and (found := touching(known.lines))
        and all(id(each) in taken for each in found)
    ]
