"""This module defines what a kind of test must do.

Selection, scheduling, modes, `known`, slices, shards, reports and review are written once, against
this interface.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from enum import Enum, auto
from functools import cached_property
from pathlib import Path
from typing import ClassVar, NamedTuple, Self

from msgspec import Struct

from pgregress.host.files import files_under, read_file
from pgregress.model.cases import Case
from pgregress.model.errors import harness_error
from pgregress.model.lines import LineSet, Unit
from pgregress.model.plan import PlannedTest
from pgregress.model.report import Difference
from pgregress.model.transcript import Printout, Timeline, Transcript
from pgregress.psql.client import ClientOptions, Supervisor
from pgregress.script.line_endings import clean_expected, refuse_wide_encoding


class SuiteFolder(NamedTuple):
    """A SuiteFolder is where a kind looks for its tests."""

    directory: Path
    workdir: Path  # Where the tests run.
    has_expected: Callable[[str], bool]  # Whether a test of that name has an expected file.
    is_flat: bool = False  # The tests lie in `directory` itself, and not in their kind's folder.

    def place_of(self, kind: "type[Kind]") -> Path:
        return self.directory if self.is_flat else self.directory / kind.folder

    def files_of(self, kind: "type[Kind]", *suffixes: str) -> dict[str, Path]:
        """Return the files in a kind's folder that have these suffixes.

        A hidden file is left out, unless it has an expected file.
        """
        found: dict[str, Path] = {}
        top = self.place_of(kind)
        for file in files_under(top):
            name = file.rpartition(".")[0]
            if file.lower().endswith(suffixes) and (
                "/." not in f"/{file}" or self.has_expected(name)
            ):
                if name in found:
                    cause = f'"{name}" is also the name of {found[name]}'
                    raise harness_error(cause, "rename one of the two", top / file)
                found[name] = top / file
        return found


class Expectation(Enum):
    """An Expectation says where a kind of test keeps what its output should be."""

    FILE = auto()  # In expected/NAME.out. A test that lacks this file is new.
    INLINE = auto()  # In the test's own file, which serves as its expected file too.
    NONE = auto()  # Nowhere: the test itself reports which of its cases pass.


class ExpectedFile(NamedTuple):
    path: str  # As the report names it.
    raw: bytes
    text: bytes  # Without the BOM and CRLFs that an editor or git gave it.

    @property
    def name(self) -> str:
        return self.path.replace("\\", "/").rpartition("/")[2]


class Comparison(Struct):
    """A Comparison is what a kind finds when it judges a transcript against one expected file."""

    # In order of their lines. Putting each `actual_span` of the output in the place of its
    # `expected_span` must turn the expected file into the output, but for what masks cover.
    differences: list[Difference] = []
    masked: int = 0  # The units that matched only through a mask.
    skipped_itself: bool = False  # The test chose to end while it had units left.
    notes: list[str] = []
    # Given if the units are known by their names: all that the test has, failed ones included.
    # They are then counted, listed as `known` and admitted by name, and not by `Kind.units`.
    cases: list[Case] | None = None
    matched: int | None = None  # Given if units can share their lines, which then cannot tell.


class Kind(ABC):
    """A subclass is a kind of test. An instance is one test of that kind, with its files read."""

    name: ClassVar[str]
    unit: ClassVar[str] = "statement"  # What reports call one of its units.
    folder: ClassVar[str] = "sql"  # Where a suite keeps its tests of this kind.
    expectation: ClassVar[Expectation] = Expectation.FILE
    has_syntax: ClassVar[bool] = False  # `units` raises if the file breaks the rules of its format.
    # True if each test must have a database to itself, even in a run that is not independent.
    needs_own_database: ClassVar[bool] = False
    # True if -j runs its tests at once in one database, though no schedule groups them.
    overlaps_on_request: ClassVar[bool] = False
    # How many independent tests keep one core busy. It is more for a kind that mostly waits.
    tests_per_core: ClassVar[int] = 1
    # The kind whose files are taken for this kind's where a campaign or --kind says so.
    looks_like: ClassVar[str] = ""
    # False if its tests were written for the server's own DateStyle, IntervalStyle and TimeZone.
    has_regress_settings: ClassVar[bool] = True
    # True if `run` calls `supervisor.wait_for_turn()` itself, once it has connected.
    connects_early: ClassVar[bool] = False

    def __init__(
        self,
        test: PlannedTest,
        source: bytes,
        expected_files: Sequence[tuple[str, bytes]] = (),
        verbatim: bool = False,
    ) -> None:
        """`expected_files` has paths and contents, main first. `verbatim` keeps CRLFs and BOMs."""
        self.test, self.source, self.verbatim = test, source, verbatim
        if self.expectation is not Expectation.FILE:
            is_inline = self.expectation is Expectation.INLINE
            expected_files = [(str(test.source), source)] if is_inline else []
        self.expected_files = [
            ExpectedFile(path, raw, raw if verbatim else clean_expected(raw))
            for path, raw in expected_files
        ]

    @classmethod
    def read(
        cls, test: PlannedTest, expected_files: Sequence[Path], verbatim: bool = False
    ) -> Self:
        """Read a test's files from the disk."""
        source = read_file(test.source) if test.text is None else test.text
        expected = [(str(path), read_file(path)) for path in expected_files]
        for path, content in () if verbatim else [(str(test.source), source), *expected]:
            refuse_wide_encoding(content, path)
        return cls(test, source, expected, verbatim)

    @classmethod
    @abstractmethod
    def find(cls, folder: SuiteFolder) -> dict[str, Path]:
        """Return the file of each test of this kind in a suite, by the test's name."""

    @abstractmethod
    def units(self, expected: ExpectedFile | None) -> Sequence[Unit]:
        """Return the units that get verdicts, in order, as that expected file shows them."""

    @abstractmethod
    def run(self, client: ClientOptions, supervisor: Supervisor) -> Transcript:
        """Run the test on the client's database. The transcript has a step for each unit run."""

    @abstractmethod
    def judge(self, transcript: Transcript, expected: ExpectedFile | None) -> Comparison:
        """Find the units that differ. In a new test, only those that met a fault do."""

    def rewrite(self, output: bytes, start: int, end: int) -> bytes:
        """Return the text that `accept` stores for this byte range of the test's output."""
        return output[start:end]

    # The rest have defaults that suit a simple kind.

    @classmethod  # noqa: B027
    def preload(cls, many_workers: bool) -> None:
        """Import what `run` needs, so that each forked worker does not import it again."""

    @classmethod
    def numbered_text(cls, text: bytes, file: Path) -> bytes:
        """Return the text whose lines the units stand on, given that of the test's file."""
        return text

    def printouts(self, output: bytes) -> list[Printout]:
        """Return each unit's SQL with its part of `output`, for tracing causes and for display."""
        return []

    def timelines(self, output: bytes, lines: LineSet) -> dict[int, Timeline]:
        """Return, by first line, who did what in those units on `lines` that have sessions."""
        return {}

    def ends_early(self, expected: ExpectedFile) -> bool:
        """Return whether this expected file records a run that skipped itself."""
        return False

    def outdated_files(self) -> list[ExpectedFile]:
        """Return the expected files that can no longer match, as the test was edited after them."""
        return []

    @property
    def is_new(self) -> bool:
        """Return whether the test needs an expected file, and has none yet."""
        return self.expectation is Expectation.FILE and not self.expected_files

    def expected_file(self, name: str) -> ExpectedFile | None:
        return next((each for each in self.expected_files if each.name == name), None)

    @cached_property
    def admitted_file(self) -> ExpectedFile | None:
        """Return the expected file that an admission matched, if it applies to this server."""
        names = (self.test.admitted_on, *(each.admitted_on for each in self.test.slices))
        return next(filter(None, map(self.expected_file, names)), None)

    @cached_property
    def main_file(self) -> ExpectedFile | None:
        """Return the expected file by which units are counted, whichever one the output fits."""
        whole = (each for each in self.expected_files if not self.ends_early(each))
        return self.admitted_file or next(whole, None) or next(iter(self.expected_files), None)
