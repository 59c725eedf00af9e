"""A run's differences as things to decide on, and what came of the decisions."""

from collections import Counter
from enum import StrEnum
from pathlib import Path

from msgspec import Struct, field

from pgregress.model.errors import Problem
from pgregress.model.lines import LineSet
from pgregress.model.report import Difference, Edit, FileReport, Report
from pgregress.model.transcript import Printout
from pgregress.model.verdicts import Verdict

WHOLE = -1  # in the place of a difference's index: all of a test's output

_SAYS_LITTLE = (Verdict.WRONG_RESULT, Verdict.NOT_RUN)


class Variant(StrEnum):
    """A file to write in the place of the one that was compared. The values are flags."""

    PER_VERSION = "--per-version"
    ALTERNATIVE = "--alternative"


class AcceptOptions(Struct, frozen=True):
    targets: tuple[str, ...] = ()  # TEST or TEST:LINES
    only: tuple[Verdict, ...] = ()
    new: bool = False  # only tests with no expected file
    errors: bool = False  # statements that now fail need no naming
    variant: Variant | None = None


class NewError(Struct):
    line: int
    message: str
    aborted: list[int] = []  # where the statements that it aborted begin


class Item(Struct, eq=False):
    """One thing to accept or reject: a difference, or a test's whole output."""

    file: FileReport
    index: int  # in file.differences, or WHOLE
    destination: Path  # what accepting it would write
    printouts: list[Printout] = []  # of a whole output
    errors: list[NewError] = []
    line_named: bool = False
    caution: str = ""  # why it is not taken along with others
    obstacle: str = ""  # why it cannot be accepted at all

    @property
    def difference(self) -> Difference | None:
        return None if self.index == WHOLE else self.file.differences[self.index]

    @property
    def place(self) -> str:
        return f"{self.file.name}:{self.difference.line}" if self.difference else self.file.name

    @property
    def kind(self) -> str:
        """Its verdict; or, where that says little, what became of the SQL."""
        if not (difference := self.difference):
            return "skipped itself" if self.file.expected_file else "new test"
        only_sql = difference.edit is not Edit.EDITED or difference.expected == difference.actual
        if difference.edit and only_sql and difference.verdict in _SAYS_LITTLE:
            return f"{difference.edit} SQL"
        return difference.verdict


class Decision(Struct, frozen=True):
    accept: bool
    reason: str = ""  # for a `known` entry


class Review(Struct):
    report: Report
    folder: Path
    moved: bool = False  # The run was made in a project with another root.
    items: list[Item] = []
    refusals: list[Problem] = []
    passed_over: Counter[str] = field(default_factory=Counter)  # by the reason

    @property
    def as_known(self) -> bool:
        """A pinned checkout is never edited: what is accepted goes into the campaign."""
        return self.report.suite.upstream_tag is not None


class Rewrite(Struct, frozen=True):
    path: Path
    old: bytes | None  # None: there was no such file
    new: bytes
    items: tuple[Item, ...] = ()  # those accepted into it


class AcceptResult(Struct):
    rewrites: list[Rewrite] = []
    remarks: list[Problem] = []
    rejected: list[Item] = []
    pending: list[Item] = []
    refusals: list[Problem] = []

    @property
    def exit_code(self) -> int:
        return 2 if self.refusals else int(bool(self.pending))


class Target(Struct, frozen=True):
    """How the command line names a test."""

    whole: bool = False
    lines: LineSet = field(default_factory=LineSet)

    def __bool__(self) -> bool:
        return self.whole or bool(self.lines)

    def has_line_of(self, difference: Difference) -> bool:
        return self.lines.overlaps(difference.line, difference.end_line)


class Revision(Struct, frozen=True):
    """An expected file as an `accept` left it."""

    path: str  # as a report names it
    digest: str
    # Each difference that it has taken in: its index, and the length of the text put in.
    sizes: list[tuple[int, int]] = []


class History(Struct):
    """What earlier reviews of a run did about one test."""

    revisions: list[Revision] = []
    rejected: list[int] = []
