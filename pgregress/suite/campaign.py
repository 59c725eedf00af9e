"""This module holds what a campaign says.

A plain folder is treated as a campaign that has no file and whose tests are all strict.
"""

import re
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from pgregress.model.errors import Problem
from pgregress.model.lines import LineSet
from pgregress.model.masks import Mask
from pgregress.model.options import DEFAULT_TIMEOUT, Options
from pgregress.model.plan import Known, Mode, Skip, Slice
from pgregress.model.verdicts import Verdict
from pgregress.suite.lock import Range
from pgregress.suite.upstream import Upstream

FORMAT = 1

_WILDCARDS = re.compile(r"[*?]|\[.*?\]")


class LineRef(Struct, frozen=True):
    """A LineRef is a place where the campaign names lines of a test. The lock pins those lines."""

    test: str
    owner: str  # "slice ID", "needs ID", "known" or "skip".
    lines: LineSet
    path: tuple[str | int, ...]  # The YAML keys that lead from the test's entry to the lines.
    line: int  # Its own line in the campaign.

    @property
    def ranges(self) -> list[Range]:
        """Return its line ranges in the form by which the lock looks them up."""
        return [Range(self.test, self.owner, *each) for each in self.lines.ranges]

    def __str__(self) -> str:
        kind, _, name = self.owner.partition(" ")
        what = {"slice": f'slice "{name}"', "needs": f'"needs" of slice "{name}"'}
        return f"{self.test}, {what.get(kind, kind)}"


def slice_owner(slice_id: str) -> str:
    return f"slice {slice_id}"


class Entry(Struct, frozen=True):
    """An Entry is what a campaign says about one test, with the campaign's defaults filled in."""

    name: str
    mode: Mode = Mode.STRICT
    kind: str = ""  # Given where the test's file does not tell it.
    command: str = ""  # A test that has one has no file.
    reason: str = ""
    requires: tuple[str, ...] = ()
    slices: tuple[Slice, ...] = ()
    known: tuple[Known, ...] = ()
    skips: tuple[Skip, ...] = ()
    line_refs: tuple[LineRef, ...] = ()
    tolerate: frozenset[Verdict] = frozenset()
    masks: tuple[Mask, ...] = ()
    float_digits: int | None = None
    timeout: float = DEFAULT_TIMEOUT
    blocked_after: float = 0
    budget: float | None = None
    wave: int | None = None
    tags: tuple[str, ...] = ()
    cache: bool = False
    touches: tuple[str, ...] | None = None
    glob: str = ""  # The key that stands for it, if it is not listed by name.
    line: int = 0  # Its line in the campaign.
    names_mode: bool = False  # The campaign gives its mode, and does not leave it to the default.

    @property
    def runs_by_default(self) -> bool:
        return self.mode in (Mode.STRICT, Mode.DISCOVERY)

    @property
    def has_something_to_gate(self) -> bool:
        return self.mode is Mode.STRICT or (self.mode is Mode.DISCOVERY and bool(self.slices))


class Campaign(Struct, frozen=True):
    file: Path | None = None
    text: str = ""
    entries: dict[str, Entry] = {}
    written: tuple[Entry, ...] = ()  # The entries as the file has them, globs and all.
    defaults: Entry = Entry("")  # This stands for a test that is not listed.
    upstream: Upstream | None = None
    suite: str = ""
    workdir: str = ""
    schedule: str = ""
    options: Options = field(default_factory=Options)  # Their paths are still relative.
    internal: tuple[str, ...] = ()
    key_lines: dict[str, int] = {}  # The line of each top-level key.
    # These are kept and not raised, so that `check` can go on and list other problems too.
    problems: tuple[Problem, ...] = ()

    def entry(self, name: str) -> Entry:
        return self.entries.get(name) or replace(self.defaults, name=name)

    def with_globs_expanded(self, tests: Collection[str]) -> "Campaign":
        """Return the campaign with an entry for each of `tests` that a glob stands for.

        An exact name wins over a glob, and a glob with more literal characters over one with fewer.
        A test runs at the place of the first key that covers it.
        """
        globs = [each for each in self.written if is_glob(each.name) and each.name not in tests]
        if not globs:
            return self
        exact = {each.name: each for each in self.written if each not in globs}
        by_precedence = sorted(globs, key=lambda each: -len(_WILDCARDS.sub("", each.name)))
        entries: dict[str, Entry] = {}
        for key in self.written:
            names = [n for n in tests if fnmatchcase(n, key.name)] if key in globs else [key.name]
            for name in names:
                entries[name] = exact.get(name) or _from_glob(name, by_precedence)
        fix = "list the test by its name"
        faults = [
            self.problem(each.line, f'"{each.name}" is a glob, so it cannot name lines', fix)
            for each in globs
            if each.line_refs
        ]
        return replace(self, entries=entries, problems=(*self.problems, *faults))

    def problem(self, line: int, cause: str, fix: str = "") -> Problem:
        return Problem(cause, fix, str(self.file or ""), line)


def is_glob(name: str) -> bool:
    return bool(_WILDCARDS.search(name))


def _from_glob(name: str, globs: Iterable[Entry]) -> Entry:
    model = next(each for each in globs if fnmatchcase(name, each.name))
    requires = tuple(each for each in model.requires if each != name)
    return replace(model, name=name, glob=model.name, requires=requires, line_refs=())
