"""Edits to a campaign, and to its lock with it.

draft = Draft(suite)
draft.add_known("orders", LineSet.parse("12-15"), Verdict.OTHER_ERROR, "our own wording")
save(suite, draft.result())
"""

from codecs import BOM_UTF8
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from typing import Any

from pgregress.host.files import exclusively, make_ignored_folder, write_atomically
from pgregress.model.errors import HarnessError, harness_error
from pgregress.model.lines import LineSet
from pgregress.model.plan import Mode, Slice
from pgregress.model.progress import Progress
from pgregress.model.verdicts import Verdict
from pgregress.review.lock_updates import refreshed
from pgregress.review.yaml_edits import spliced
from pgregress.review.yaml_writer import BlockMapping
from pgregress.script.line_endings import saved_like
from pgregress.suite.campaign import LineRef
from pgregress.suite.campaign_reader import parse_campaign
from pgregress.suite.loader import Suite, assemble
from pgregress.suite.lock import format_lock, lock_file, read_lock
from pgregress.suite.user_input import read_text
from pgregress.suite.yaml_tree import parse_yaml


def editing(root: Path) -> AbstractContextManager[None]:
    """Return the lock that lets one process at a time edit a project's files."""
    return exclusively(make_ignored_folder(root / ".internal" / "edits") / ".lock")


def editable_file(suite: Suite) -> Path:
    """Raises unless the suite has a campaign of the user's own, with no fault in its YAML."""
    file, upstream = suite.campaign.file, suite.campaign.upstream
    if file is None:
        raise harness_error("a plain folder has no campaign", "start one with `pgregress init`")
    if suite.location.built_in:
        command = f"pgregress init --upstream {upstream.tag}" if upstream else "pgregress init"
        cause = "this campaign belongs to the pgregress installation"
        raise harness_error(cause, f"start your own with `{command}`", file)
    if suite.campaign.problems:
        raise HarnessError(*suite.campaign.problems)
    return file


class Draft:
    """Changes that are not written yet."""

    def __init__(self, suite: Suite) -> None:
        self._suite, self._file = suite, editable_file(suite)
        self._root = parse_yaml(suite.campaign.text, self._file)
        self._data: Any = self._root.data()
        old = suite.lock
        self.lock = replace(old, pins=dict(old.pins), admissions=dict(old.admissions))

    def result(self) -> Suite:
        """The suite as it would be, its lock refreshed. With no change, just the latter."""
        text = spliced(self._suite.campaign.text, self._root, self._data, self._file)
        campaign = parse_campaign(text, self._file)
        if campaign.problems:
            raise HarnessError(*campaign.problems)
        suite = assemble(self._suite.location, campaign, self.lock, Progress())
        return replace(suite, lock=refreshed(suite))

    def add_file(self, name: str, mode: Mode, reason: str = "", issue: str = "") -> None:
        """At the end of the list. A file that is listed takes these values and keeps its others."""
        self.set_mode(name, mode)
        for key, value in {"reason": reason, "issue": issue}.items():
            if value:
                self._entry(name)[key] = value

    def set_mode(self, name: str, mode: Mode) -> None:
        files = self._files()
        if isinstance(files.get(name), dict):
            files[name]["mode"] = mode.value
        else:
            files[name] = mode.value

    def set_tag(self, tag: str, pg: str | None) -> None:
        upstream = self._data["upstream"]
        self._data["upstream"] = upstream | {"tag": tag} if isinstance(upstream, dict) else tag
        if pg:
            self._data["pg"] = pg

    def add_known(self, name: str, lines: LineSet, verdict: Verdict, reason: str) -> None:
        entry = {"lines": str(lines), "verdict": verdict.value}
        self._known(name).append(entry | {"reason": reason} if reason else entry)

    def drop_known(self, name: str, index: int) -> None:
        """`index` is the place in `Entry.known`, whatever has been dropped before."""
        known = self._known(name)
        known[index] = None
        if not any(known):
            del self._entry(name)["known"]

    def narrow_known(self, name: str, index: int, lines: LineSet) -> None:
        """Leave a `known` entry with these lines, or drop it if there are none."""
        if lines:
            self._known(name)[index]["lines"] = _like(self._known(name)[index]["lines"], lines)
        else:
            self.drop_known(name, index)

    def put_slice(self, name: str, piece: Slice) -> None:
        entry = self._entry(name)
        slices = entry["slices"] = entry.get("slices") or BlockMapping()
        old = slices.get(piece.id)
        keys: dict[str, Any] = {"lines": str(piece.lines)}
        if piece.needs is not None:
            keys["needs"] = str(piece.needs) or []
        if piece.evidence:
            keys["evidence"] = piece.evidence
        if isinstance(old, dict):
            old |= keys
        else:
            slices[piece.id] = keys if len(keys) > 1 else keys["lines"]

    def move(self, name: str, ref: LineRef, lines: LineSet) -> None:
        """With no lines left, the slice, `known` or `skip` entry goes."""
        path = ref.path
        if lines or ref.owner.startswith("needs"):
            self._at(name, path[:-1])[path[-1]] = _like(self._at(name, path), lines)
            return
        path = path[:1] if path[:2] == (ref.owner, "lines") else path[:2]
        holder: Any = self._at(name, path[:-1])
        if isinstance(holder, list):
            holder[int(path[-1])] = None
        else:
            del holder[path[-1]]
        if len(path) > 1 and not any(holder):
            del self._entry(name)[str(path[0])]

    def _at(self, name: str, path: tuple[str | int, ...]) -> Any:
        value: Any = self._entry(name)
        for key in path:
            value = value[key]
        return value

    def _files(self) -> dict[str, Any]:
        files: dict[str, Any] = self._data.get("files") or BlockMapping()
        self._data["files"] = files
        return files

    def _entry(self, name: str) -> dict[str, Any]:
        """In its long form, with its mode spelled out."""
        files = self._files()
        if not isinstance(files.get(name), dict):
            files[name] = {"mode": files.get(name) or Mode.STRICT.value}
        entry: dict[str, Any] = files[name]
        return entry

    def _known(self, name: str) -> list[Any]:
        entry = self._entry(name)
        known = entry.get("known") or []
        entry["known"] = listed = known if isinstance(known, list) else [known]
        return listed


def _like(old: Any, lines: LineSet) -> Any:
    if isinstance(old, list) and len(old) <= len(lines.ranges):
        return str(lines).split(", ")
    return str(lines) or []


def changes(before: Suite, after: Suite) -> dict[Path, bytes]:
    """The new content of each file that differs, with its BOM and line ends as they were."""
    assert after.campaign.file
    file, lock = after.campaign.file, lock_file(after.campaign.file)
    found = {}
    if after.campaign.text != before.campaign.text:
        has_bom = file.exists() and file.read_bytes().startswith(BOM_UTF8)
        found[file] = (BOM_UTF8 if has_bom else b"") + after.campaign.text.encode()
    if after.lock != before.lock or before.lock.conflict_line or not lock.exists():
        old = lock.read_bytes() if lock.exists() else b""
        found[lock] = saved_like(format_lock(after.lock).encode(), old)
    return found


def save(before: Suite, after: Suite) -> list[Path]:
    """Returns the files written. Refuses if either has changed since `before` was read."""
    file = editable_file(before)
    with editing(before.location.root):
        if read_text(file) != before.campaign.text or read_lock(lock_file(file)) != before.lock:
            cause = "the campaign or its lock changed meanwhile, so nothing was written"
            raise harness_error(cause, "run the command again", file)
        written = changes(before, after)
        # The campaign goes first: if only it is written, `check` says that the lock lacks ranges,
        # and they are the right ones to lock.
        for path, content in written.items():
            write_atomically(path, content)
    return list(written)
