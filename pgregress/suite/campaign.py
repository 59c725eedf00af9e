"""What a campaign says. A plain folder is a campaign with no file, whose tests are all strict."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from pgregress.model.errors import Problem
from pgregress.model.lines import LineSet
from pgregress.model.options import DEFAULT_TIMEOUT, Options
from pgregress.model.plan import Known, Mask, Mode, Skip, Slice
from pgregress.model.verdicts import Verdict

FORMAT = 1


@dataclass(frozen=True, slots=True)
class LineRef:
    """Lines of a SQL file that the campaign names, and that the lock therefore pins."""

    owner: str  # "slice ID", "needs ID", "known" or "skip"
    lines: LineSet
    path: tuple[str | int, ...]  # the keys that lead to the lines, from the file's entry
    line: int  # in the campaign


def slice_owner(slice_id: str) -> str:
    return f"slice {slice_id}"


@dataclass(frozen=True, slots=True)
class Entry:
    """One test file. The campaign's own `tolerate`, `masks` and `timeout` are folded in."""

    name: str
    mode: Mode = Mode.STRICT
    reason: str = ""
    requires: tuple[str, ...] = ()
    slices: tuple[Slice, ...] = ()
    known: tuple[Known, ...] = ()
    skips: tuple[Skip, ...] = ()
    line_refs: tuple[LineRef, ...] = ()
    tolerate: frozenset[Verdict] = frozenset()
    masks: tuple[Mask, ...] = ()
    timeout: float = DEFAULT_TIMEOUT
    budget: float | None = None
    wave: int | None = None
    tags: tuple[str, ...] = ()
    cache: bool = False
    line: int = 0  # in the campaign

    @property
    def runs_by_default(self) -> bool:
        return self.mode in (Mode.STRICT, Mode.DISCOVERY)

    @property
    def has_something_to_gate(self) -> bool:
        return self.mode is Mode.STRICT or (self.mode is Mode.DISCOVERY and bool(self.slices))


@dataclass(frozen=True, slots=True)
class Upstream:
    tag: str
    source: str = ""  # where to fetch it from, if not PostgreSQL's own repository


@dataclass(frozen=True, slots=True)
class Campaign:
    file: Path | None = None
    text: str = ""
    entries: dict[str, Entry] = field(default_factory=dict)
    defaults: Entry = Entry("")  # for a test that is not listed
    upstream: Upstream | None = None
    suite: str = ""
    workdir: str = ""
    schedule: str = ""
    options: Options = field(default_factory=Options)  # its paths are still relative
    internal: tuple[str, ...] = ()
    key_lines: dict[str, int] = field(default_factory=dict)  # of the top-level keys
    # Kept, not raised, so that `check` can go on and list the others too.
    problems: tuple[Problem, ...] = ()

    def entry(self, name: str) -> Entry:
        return self.entries.get(name) or replace(self.defaults, name=name)

    def problem(self, line: int, cause: str, fix: str = "") -> Problem:
        return Problem(cause, fix, str(self.file or ""), line)
