"""A report is the result of a run. These classes are report.json, field for field."""

from collections.abc import Sequence
from enum import StrEnum

from msgspec import Struct, field

from pgregress.model.errors import Problem
from pgregress.model.lines import LineSet, units_touching
from pgregress.model.masks import Mask, MaskKind
from pgregress.model.plan import Mode
from pgregress.model.policy import POLICIES, Policy
from pgregress.model.verdicts import Verdict

FORMAT = 1
FAILED_ON_BOTH = "failed on both"  # A key of `counts` after `compare`.
SENT_AS = "sent as "  # With a protocol, a key of `counts`: the chosen one could not be used.
NEWLY_PASSING = "newly passing"  # A key of `counts`: the cases that pass and are not admitted yet.


class Status(StrEnum):
    MATCH = "match"
    DIFFERS = "differs"
    NEW = "new"
    NOT_RUN = "not-run"


class Edit(StrEnum):
    """An Edit says how the SQL changed after its expected file was written."""

    ADDED = "added"
    REMOVED = "removed"
    EDITED = "edited"


class Excuse(StrEnum):
    """An Excuse is the campaign's reason why a difference does not gate."""

    TOLERATED = "tolerated"
    KNOWN = "known"
    SKIP = "skip"


class Cause(Struct, frozen=True):
    """A Cause is the earlier statement that a difference probably follows from."""

    file: str
    line: int
    reason: str = ""  # "aborted transaction", say


class Difference(Struct):
    line: int
    end_line: int
    verdict: Verdict
    sqlstate: str | None = None
    cause: Cause | None = None
    statements: int = 1  # more where it had to be widened; 0 for removed SQL or a closing comment
    gates: bool = False  # it fails the run
    excuse: Excuse | None = None
    edit: Edit | None = None
    also: list[Verdict] = []  # lesser ways in which it differs too
    message: str = ""  # the first line of the endpoint's error, or what went wrong
    # For `internal`, its signature. Other errors with one thing to fix share it: "type hstore".
    group: str = ""
    unsupported: bool | None = None  # For an error with a group: whether a feature is missing.
    step: str = ""  # In a permutation, the name of the step that differs.
    missing: str = ""  # After `functions`, this is the signature of an overload that is missing.
    sql_line: int = 0  # Where `sql` begins, if the unit has a line of its own before it.
    case: str = ""  # The unit's name, if it is known by one.
    obstacle: str = ""  # Why `accept` cannot record it, if the test's kind knows of a reason.
    # Text for display, cut where very long. Outputs are without the echoed SQL, and masked.
    sql: str = ""
    expected: str = ""
    actual: str = ""
    diff: str = ""  # unified hunks with no file header, numbered as in the two files
    # Byte ranges of the whole statement, echo included: in the expected file (with LF line ends
    # and no BOM) and in results/NAME.out. Putting each `actual_span` in the place of its
    # `expected_span` turns the one file into the other.
    expected_span: tuple[int, int] = (0, 0)
    actual_span: tuple[int, int] = (0, 0)

    @property
    def count(self) -> int:
        """Return what it counts as in every summary. Removed SQL counts as one statement."""
        return self.statements or 1


class Printed(Struct):
    """A Printed is one unit of a new test with its output, masked, and cut where very long."""

    line: int
    end_line: int
    sql: str
    output: str
    error: str = ""  # the first line of its error


class SliceResult(Struct):
    id: str
    passed: bool
    lines: str = ""
    statements: int = 0


class FileReport(Struct):
    name: str
    mode: Mode
    status: Status
    kind: str = "script"
    unit: str = "statement"  # what `statements` and `matched` count
    occurrence: int = 1  # A schedule can name a test more than once.
    seconds: float = 0.0
    statements: int = 0
    matched: int = 0
    masked: int = 0  # of the matched: those that needed a mask
    slices: list[SliceResult] = []
    differences: list[Difference] = []
    printed: list[Printed] = []  # of a new test: its start, and its errors

    passed_cases: list[str] | None = None  # None unless its units are known by their names.
    admitted_cases: int = 0  # How many cases the lock holds it to.

    gates: bool = False  # as a whole
    passed: bool = True  # nothing that gates failed in it
    failures: list[str] = []  # why not, besides differences that gate
    notes: list[str] = []  # for the user: "judged against x_1.out"
    selected: bool = True  # False: it ran only as a prerequisite
    cached: bool = False  # It did not run, as the database was restored with its work in it.
    prerequisite: bool = False  # another test of this run requires it
    requires: list[str] = []
    blocked_by: str | None = None  # The prerequisite that stopped early, so that this did not run.
    only: str | None = None  # the lines that ran, for a slice that stood alone
    finished: bool = True  # it reached its end with no crash, timeout or harness error
    exit_status: int = 0  # psql's
    skipped_itself: bool = False  # it left by \quit with statements still to come
    counts: dict[str, int] = {}  # a command's own: "missing", say
    wave: int | None = None
    tags: list[str] = []
    masks: list[tuple[str, str]] = []  # each a pattern and a replacement
    other_masks: list[tuple[MaskKind, str]] = []
    flaky: list[tuple[int, int]] = []  # lines that varied under --repeat
    server_log: list[str] = []  # its own backends' lines, if it differs
    backtrace: list[str] = []  # Of its first crash, or how to get one.

    # Paths are relative to the report's `suite.directory` where they lie within it.
    sql_file: str = ""
    expected_file: str | None = None  # the one it was judged against
    result_file: str | None = None  # relative to the run folder
    # Digests of the files as they lay on disk.
    sql_digest: str = ""
    expected_digest: str | None = None
    result_digest: str | None = None
    includes: dict[str, str] = {}  # The scripts that it included.
    diff_span: tuple[int, int] = (0, 0)  # Its byte range in regression.diffs.

    @property
    def key(self) -> tuple[object, ...]:
        """Return what identifies this entry in every run. Several entries can share a name."""
        slices = [each.id for each in self.slices] if self.only else []
        return self.name, self.occurrence, *slices

    @property
    def all_masks(self) -> tuple[Mask, ...]:
        others = (Mask(text, kind=kind) for kind, text in self.other_masks)
        return *(Mask(*each) for each in self.masks), *others

    def record_masks(self, masks: Sequence[Mask]) -> None:
        self.masks = [(m.pattern, m.replacement) for m in masks if m.kind is MaskKind.MATCH]
        self.other_masks = [(m.kind, m.pattern) for m in masks if m.kind is not MaskKind.MATCH]

    @property
    def was_judged(self) -> bool:
        return self.status in (Status.MATCH, Status.DIFFERS)

    @property
    def expectation_is_inline(self) -> bool:
        return self.expected_file == self.sql_file

    @property
    def stopped_early(self) -> bool:
        """Return whether the test broke off where its expected file goes on."""
        return bool(self.exit_status) or (self.skipped_itself and self.status is Status.DIFFERS)

    def was_sent(self, first: int, last: int) -> bool:
        """Return False for lines that the campaign skips, or that lie outside a lone slice."""
        skipped = any(each.excuse is Excuse.SKIP for each in self.differences_at(first, last))
        return not skipped and (self.only is None or LineSet.parse(self.only).holds(first, last))

    def differences_at(self, first: int, last: int) -> list[Difference]:
        return differences_at(self.differences, first, last)


def differences_at(differences: Sequence[Difference], first: int, last: int) -> list[Difference]:
    """Return those with a line from `first` to `last`. Differences are in order of their lines."""
    return [differences[index] for index in units_touching(differences, first, last)]


class Category(StrEnum):
    """A Category says what sort of trouble a group is. The summary has them in this order."""

    GRAVE = "grave"
    WRONG = "wrong"
    TYPE = "type"
    UNSUPPORTED = "unsupported"
    ERROR = "error"
    LESSER = "lesser"
    NOT_RUN = "not-run"


Member = tuple[int, int]  # An index in a report's `files`, and one in that file's `differences`.


class Group(Struct):
    """A Group is the differences that have one thing to fix, with all that follow from them."""

    name: str  # No other group of the run has it.
    category: Category
    count: int  # Its statements, or other units.
    followers: int  # So many of them follow from another difference.
    gating: int  # So many of them fail the run.
    example: Member  # The cause that holds back most. It is no member if the campaign excuses it.
    members: list[Member]  # The causes, by how much they hold back, and then the followers.


class SuiteInfo(Struct):
    directory: str = ""
    root: str = ""
    expected_dir: str | None = None  # where new expected files go, if not in directory/expected
    campaign: str | None = None
    upstream_tag: str | None = None
    shard: tuple[int, int] | None = None
    whole: list[str] = []  # with `shard`: the tests of all shards
    digest: str = ""  # with `shard`: the same for the shards of one plan


class EndpointInfo(Struct):
    description: str = ""  # never holds a password
    private: bool = False
    server_version: str = ""
    major: int | None = None
    database: str = ""
    client: str = ""  # "builtin" or "psql"
    psql_version: str = ""
    protocol: str = "simple"
    settings: dict[str, str] = {}  # as the session showed them
    applied_with_set: list[str] = []  # startup values that did not take
    not_applied: list[str] = []  # nor did SET
    # These are sent after each connect, if a session outlives its connection.
    session_resets: list[str] = []


class MigrationsInfo(Struct):
    files: int = 0  # It is 0 for a command.
    cached: bool = False
    seconds: float = 0.0
    error: Problem | None = None  # It stopped the run, and makes the exit code 1.


class KeptDatabase(Struct):
    test: str  # The one that failed.
    command: str  # The psql command that reaches its database.


class Report(Struct):
    format: int = FORMAT
    exit_code: int = 0
    command: str = "run"
    started: str = ""  # ISO 8601, UTC
    seconds: float = 0.0
    suite: SuiteInfo = field(default_factory=SuiteInfo)
    endpoint: EndpointInfo = field(default_factory=EndpointInfo)
    reference: EndpointInfo | None = None  # the server that stood in for expected files
    seed: int | None = None  # of generated statements
    migrations: MigrationsInfo | None = None
    stopped_by: str | None = None  # The test whose failure ended the run, under -x.
    kept: KeptDatabase | None = None
    problems: list[Problem] = []  # any makes the run invalid: exit code 2
    warnings: list[Problem] = []
    files: list[FileReport] = []
    groups: list[Group] | None = None  # Read it through `groups_of`, as older reports lack it.

    def at(self, member: Member) -> tuple[FileReport, Difference]:
        file = self.files[member[0]]
        return file, file.differences[member[1]]

    @property
    def policy(self) -> Policy:
        return POLICIES.get(self.command) or Policy(self.command)

    @property
    def migration_error(self) -> Problem | None:
        return self.migrations.error if self.migrations else None

    @property
    def was_cut_short(self) -> bool:
        """Return whether a failed migration, or -x, kept the rest of the tests from running."""
        return bool(self.stopped_by or self.migration_error)

    def kept_from_running(self, file: FileReport) -> bool:
        """Return whether the file never started because the whole run stopped."""
        return file.status is Status.NOT_RUN and bool(self.was_cut_short or self.problems)

    @property
    def anything_gates(self) -> bool:
        return any(file.gates or file.slices or file.admitted_cases for file in self.files)
