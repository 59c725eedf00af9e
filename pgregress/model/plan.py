"""A plan says which tests to run, in which order, and what gates."""

from collections.abc import Iterator, Mapping
from enum import StrEnum
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from pgregress.model.errors import Problem
from pgregress.model.lines import LineSet
from pgregress.model.masks import Mask, with_digits
from pgregress.model.options import DEFAULT_TIMEOUT, Options
from pgregress.model.verdicts import Verdict


class Mode(StrEnum):
    STRICT = "strict"
    DISCOVERY = "discovery"
    BACKLOG = "backlog"
    OUT_OF_SCOPE = "out-of-scope"


class Slice(Struct, frozen=True):
    id: str
    lines: LineSet
    needs: LineSet | None = None  # not None: the slice can stand alone after these lines
    evidence: str = ""
    admitted_on: str = ""  # the name of the expected file it matched, from the lock


class Known(Struct, frozen=True):
    lines: LineSet
    verdict: Verdict | None  # None excuses every verdict.
    reason: str
    cases: tuple[str, ...] = ()  # Globs over the names of cases, in the place of `lines`.
    must_differ: bool = True  # False for `verdict: any`, which also lets the units match.


class Skip(Struct, frozen=True):
    lines: LineSet
    reason: str


class PlannedTest(Struct, frozen=True):
    name: str
    source: Path
    kind: str = "script"
    text: bytes | None = None  # What to run in place of the content of `source`.
    line: int = 1  # Where in `source` the test begins.
    mode: Mode = Mode.STRICT
    gates: bool = True  # as a whole; slices gate either way
    selected: bool = True  # False: it runs only as a prerequisite
    requires: tuple[str, ...] = ()
    slices: tuple[Slice, ...] = ()
    known: tuple[Known, ...] = ()
    skips: tuple[Skip, ...] = ()
    only: LineSet | None = None  # run just these lines: a slice that stands alone
    admitted_on: str = ""  # for a strict file, as on a slice
    admitted_cases: frozenset[str] = frozenset()  # From the lock. They gate in every mode.
    tolerate: frozenset[Verdict] = frozenset()
    masks: tuple[Mask, ...] = ()
    internal: tuple[str, ...] = ()  # Patterns for errors that are the engine's own bugs.
    timeout: float = DEFAULT_TIMEOUT  # per statement; 0 for none
    blocked_after: float = 0  # A step of a spec that is silent this long is waiting.
    budget: float | None = None  # the gate fails if the file takes longer
    wave: int | None = None
    tags: tuple[str, ...] = ()
    cache: bool = False
    touches: tuple[str, ...] | None = None  # Globs for the schema objects that it may change.
    position: int = 0  # Its place in the whole suite's order, whichever tests are selected.
    in_second_database: bool = False  # It runs under the plan's `second_options`.
    occurrence: int = 1  # pg_regress lets a schedule name a test more than once

    @property
    def key(self) -> tuple[object, ...]:
        """Return what tells it from the plan's other entries, some of which may share its name."""
        return self.name, self.occurrence, None if self.only is None else self.slices[0].id

    @property
    def label(self) -> str:
        """Return its name, with the slice's id if it is a slice that runs alone."""
        return f"{self.name}[{self.slices[0].id}]" if self.only and self.slices else self.name

    def masked_by(self, options: Options) -> "PlannedTest":
        """Return the test with the masks that flags add to the campaign's."""
        return replace(self, masks=with_digits(self.masks + options.masks, options.float_digits))

    @property
    def skipped_lines(self) -> LineSet:
        return LineSet.union(skip.lines for skip in self.skips)


class Plan(Struct, frozen=True):
    root: Path  # the project root, which holds .internal/
    suite_dir: Path  # holds sql/, expected/, data/ and resultmap
    # The tests of a group run at the same time; groups run in turn, all in one database.
    groups: tuple[tuple[PlannedTest, ...], ...]
    # Slices that stand alone, each in a fresh database where one can be made. `only` is set.
    standalone: tuple[PlannedTest, ...] = ()
    workdir: Path | None = None  # where the tests run, if not in suite_dir
    campaign_file: Path | None = None
    upstream_tag: str | None = None  # set when suite_dir is a pinned checkout, never to be edited
    options: Options = field(default_factory=Options)  # The campaign's keys.
    internal: tuple[str, ...] = ()  # As on each test, for statements that belong to none.
    timeout: float = DEFAULT_TIMEOUT  # Likewise.
    tolerate: frozenset[Verdict] = frozenset()  # Likewise.
    durations: Mapping[str, int] = {}  # As recorded, in milliseconds.
    expected_dirs: tuple[Path, ...] = ()  # Where to look before suite_dir/expected.
    new_expected_dir: Path | None = None  # Where new expected files go, if not there.
    makefile: Path | None = None  # The PGXS Makefile that named the tests.
    makefile_major: int | None = None  # The version of PostgreSQL for which it did.
    # make gives its ISOLATION tests another database. These are `options` as they are for that one.
    second_options: Options | None = None
    shard: tuple[int, int] | None = None
    whole: tuple[str, ...] = ()  # with `shard`: the tests of all shards together, in order
    digest: str = ""  # With `shard`: the same for all shards of one plan.
    built_in: bool = False  # the campaign is the installed package's own, never to be edited
    warnings: tuple[Problem, ...] = ()  # For the report.
    problems: tuple[Problem, ...] = ()  # They make the run invalid, though its tests still run.

    def tests(self) -> Iterator[PlannedTest]:
        for group in self.groups:
            yield from group
        yield from self.standalone
