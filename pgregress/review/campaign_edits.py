"""This module edits a campaign, and keeps its lock in step. For example:

draft = Draft(suite)
draft.add_known("orders", LineSet.parse("12-15"), Verdict.OTHER_ERROR, "our own wording")
save(suite, draft.result())
"""

from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from copy import deepcopy
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from pgregress.host.files import exclusively, make_ignored_folder, write_atomically
from pgregress.model.errors import harness_error, raise_problems
from pgregress.model.lines import LineSet
from pgregress.model.plan import Mode, Slice
from pgregress.model.progress import Progress
from pgregress.model.review import Decision, Item, Rewrite
from pgregress.model.verdicts import Verdict
from pgregress.review.lock_updates import refreshed
from pgregress.review.yaml_edits import spliced
from pgregress.review.yaml_writer import BlockMapping
from pgregress.script.line_endings import saved_like
from pgregress.suite.campaign import Entry, LineRef
from pgregress.suite.campaign_reader import parse_campaign
from pgregress.suite.loader import Suite, suite_of_campaign
from pgregress.suite.lock import format_lock, lock_file, read_lock
from pgregress.suite.user_input import read_text
from pgregress.suite.yaml_tree import parse_yaml


def editing(root: Path) -> AbstractContextManager[None]:
    """Return the lock that lets one process at a time edit a project's files."""
    return exclusively(make_ignored_folder(root / ".internal" / "edits") / ".lock")


def editable_file(suite: Suite) -> Path:
    """Return the campaign's file. Raise unless it is the user's own and its YAML is sound."""
    file, upstream = suite.campaign.file, suite.campaign.upstream
    if file is None:
        raise harness_error("a plain folder has no campaign", "start one with `pgregress init`")
    if suite.location.built_in:
        command = f"pgregress init --upstream {upstream.tag}" if upstream else "pgregress init"
        cause = "this campaign belongs to the pgregress installation"
        raise harness_error(cause, f"start your own with `{command}`", file)
    raise_problems(suite.campaign.problems)
    return file


class Draft:
    """A Draft holds changes to a campaign and its lock that are not written yet."""

    def __init__(self, suite: Suite) -> None:
        self._suite, self._file = suite, editable_file(suite)
        self._root = parse_yaml(suite.campaign.text, self._file)
        self._data: Any = self._root.data()
        old = suite.lock
        self.lock = replace(
            old, pins=dict(old.pins), admissions=dict(old.admissions), cases=dict(old.cases)
        )

    def result(self) -> Suite:
        """Return the suite as it would be with these changes, and with its lock up to date."""
        text = spliced(self._suite.campaign.text, self._root, self._data, self._file)
        campaign = parse_campaign(text, self._file)
        raise_problems(campaign.problems)
        location, flags = self._suite.location, self._suite.flags
        suite = suite_of_campaign(location, campaign, self.lock, Progress(), flags)
        return replace(suite, lock=refreshed(suite))

    def add_file(self, name: str, mode: Mode, issue: str) -> None:
        self.set_mode(name, mode)
        if issue:
            self._entry(name)["issue"] = issue

    def set_mode(self, name: str, mode: Mode) -> None:
        """Set a test's mode. One that is not listed yet is added at the end."""
        files = self._files(name)
        if isinstance(files.get(name), dict):
            files[name]["mode"] = mode.value
        else:
            files[name] = mode.value

    def set_tag(self, tag: str, pg: str | None) -> None:
        upstream = self._data["upstream"]
        self._data["upstream"] = upstream | {"tag": tag} if isinstance(upstream, dict) else tag
        if pg:
            self._data["pg"] = pg

    def add_known(self, name: str, units: LineSet | str, verdict: Verdict, reason: str) -> None:
        """Add a `known` entry for these lines, or for the case of this name."""
        entry = {"case" if isinstance(units, str) else "lines": str(units)}
        entry["verdict"] = verdict.value
        self._known(name).append(entry | {"reason": reason} if reason else entry)

    def drop_known(self, name: str, index: int) -> None:
        """Remove a `known` entry. Dropping one does not change the indexes of the others."""
        known = self._known(name)
        known[index] = None
        if not any(known):
            del self._entry(name)["known"]

    def narrow_known(self, name: str, index: int, lines: LineSet) -> None:
        """Leave a `known` entry with these lines, or drop it if there are none."""
        if lines:
            known = self._known(name)[index]
            known["lines"] = _written_like(known["lines"], lines)
        else:
            self.drop_known(name, index)

    def narrow_known_cases(self, name: str, index: int, cases: list[str]) -> None:
        """Leave a `known` entry with these cases, or drop it if there are none."""
        if cases:
            self._known(name)[index]["case"] = cases if len(cases) > 1 else cases[0]
        else:
            self.drop_known(name, index)

    def put_slice(self, name: str, new: Slice) -> None:
        entry = self._entry(name)
        slices = entry["slices"] = entry.get("slices") or BlockMapping()
        old = slices.get(new.id)
        keys: dict[str, Any] = {"lines": str(new.lines)}
        if new.needs is not None:
            keys["needs"] = str(new.needs) or []
        if new.evidence:
            keys["evidence"] = new.evidence
        if isinstance(old, dict):
            old |= keys
        else:
            slices[new.id] = keys if len(keys) > 1 else keys["lines"]

    def move(self, ref: LineRef, lines: LineSet) -> None:
        """Put `lines` in place of the old ones. With none, the slice, `known` or `skip` goes."""
        entry, path = self._entry(ref.test), ref.path
        keeps_entry = bool(lines) or ref.owner.startswith("needs")
        if not keeps_entry:
            path = path[:1] if path[:2] == (ref.owner, "lines") else path[:2]
        holder: Any = entry
        for key in path[:-1]:
            holder = holder[key]
        if keeps_entry:
            holder[path[-1]] = _written_like(holder[path[-1]], lines)
        elif isinstance(holder, list):
            holder[int(path[-1])] = None
        else:
            del holder[path[-1]]
        if len(path) > 1 and not any(holder):
            del entry[str(path[0])]

    def _files(self, name: str) -> dict[str, Any]:
        """Return the `files` mapping. A test that a glob stood for gets a copy of its entry."""
        files: dict[str, Any] = self._data.get("files") or BlockMapping()
        self._data["files"] = files
        entry = self._suite.campaign.entry(name)
        if entry.glob and name not in files:
            files[name] = deepcopy(files[entry.glob])
            if isinstance(files[name], dict) and "requires" in files[name]:
                files[name]["requires"] = list(entry.requires)
        return files

    def _entry(self, name: str) -> dict[str, Any]:
        """Return a test's entry, after turning `name: strict` into `name: {mode: strict}`."""
        files = self._files(name)
        if not isinstance(files.get(name), dict):
            files[name] = {"mode": files[name]} if files.get(name) else {}
        entry: dict[str, Any] = files[name]
        return entry

    def _known(self, name: str) -> list[Any]:
        entry = self._entry(name)
        known = entry.get("known") or []
        entry["known"] = listed = known if isinstance(known, list) else [known]
        return listed


def _written_like(old: Any, lines: LineSet) -> Any:
    """Return the lines as a YAML list if the old ones were a list, and otherwise as text."""
    if isinstance(old, list) and len(old) <= len(lines.ranges):
        return str(lines).split(", ")
    return str(lines) or []


def changes(before: Suite, after: Suite) -> Iterator[Rewrite]:
    """Yield the campaign and then the lock, if they differ, with their old BOMs and line ends."""
    assert after.campaign.file
    file, lock = after.campaign.file, lock_file(after.campaign.file)
    old_text, old_lock = (path.read_bytes() if path.exists() else None for path in (file, lock))
    if after.campaign.text != before.campaign.text:
        bom = BOM_UTF8 if old_text and old_text.startswith(BOM_UTF8) else b""
        yield Rewrite(file, old_text, bom + after.campaign.text.encode())
    if after.lock != before.lock or before.lock.conflict_line or old_lock is None:
        yield Rewrite(lock, old_lock, saved_like(format_lock(after.lock).encode(), old_lock or b""))


def is_changed(before: Suite, after: Suite) -> bool:
    return (before.campaign.text, before.lock) != (after.campaign.text, after.lock)


def save(before: Suite, after: Suite) -> list[Path]:
    """Write the changes and return the files. Raise if either was edited since `before`."""
    file = editable_file(before)
    with editing(before.location.root):
        if read_text(file) != before.campaign.text or read_lock(lock_file(file)) != before.lock:
            cause = "the campaign or its lock changed meanwhile, so nothing was written"
            raise harness_error(cause, "run the command again", file)
        written = list(changes(before, after))
        # The campaign goes first: if only it is written, `check` says that the lock lacks ranges,
        # and they are the right ones to lock.
        for each in written:
            write_atomically(each.path, each.new)
    return [each.path for each in written]


def campaign_after(suite: Suite, accepted: Mapping[Item, Decision], as_known: bool) -> Suite:
    draft = Draft(suite)
    by_test = defaultdict(list)
    for item, decision in accepted.items():
        by_test[item.file.name].append(item)
        if as_known and (difference := item.difference):
            # Each gets an entry of its own, so that it can be dropped once it matches again.
            units = difference.case or LineSet.of([(difference.line, difference.end_line)])
            draft.add_known(item.file.name, units, difference.verdict, decision.reason)
    for name, items in by_test.items():
        if not as_known:
            _follow_alternative(draft, items)
        for index in _outdated_known(suite.campaign.entry(name), items):
            draft.drop_known(name, index)
    return draft.result()


def _follow_alternative(draft: Draft, items: Sequence[Item]) -> None:
    """Tie a test's admissions to its new alternative, as each is judged against one file alone.

    They never move to the output of a test that skipped itself or some statements: that is what
    admissions guard against. A per-version file is the only candidate anyway.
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


def _outdated_known(entry: Entry, items: Sequence[Item]) -> Iterator[int]:
    """Yield the index of each `known` entry whose differences have all just been accepted."""
    accepted = {id(item.difference) for item in items}
    for index, known in enumerate(entry.known):
        found = {id(d) for span in known.lines.ranges for d in items[0].file.differences_at(*span)}
        if known.verdict and found and found <= accepted:
            yield index
