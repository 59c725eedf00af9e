"""This module is `status`: it works out how much of a suite its campaign covers."""

from enum import StrEnum

from msgspec import Struct

from pgregress.model.errors import raise_problems
from pgregress.model.options import Selection
from pgregress.model.plan import Mode
from pgregress.model.progress import Progress
from pgregress.render.words import common_unit
from pgregress.suite import checks
from pgregress.suite.campaign import Entry
from pgregress.suite.loader import Suite, open_suite
from pgregress.suite.ranges import count_statements, range_problems

FORMAT = 1


class Coverage(StrEnum):
    """Coverage says how well a test or a tag is covered. The best comes first."""

    GATE = "gate"
    DISCOVERY = "discovery"
    UNCOVERED = "uncovered"


class FileStatus(Struct, frozen=True):
    name: str
    mode: Mode
    coverage: Coverage
    wave: int | None
    tags: tuple[str, ...]
    reason: str
    slices: int
    statements: int
    admitted: int  # The number of statements that the gate checks.


class Tally(Struct, frozen=True):
    files: int
    statements: int
    admitted: int
    modes: dict[str, int]  # The number of files in each mode.


class TagStatus(Struct, frozen=True):
    coverage: Coverage  # The best coverage of any of its files.
    files: dict[Coverage, list[str]]  # Its files, by their own coverage.


class CampaignStatus(Struct, frozen=True):
    """A CampaignStatus has exactly the fields that `status --json` prints."""

    format: int
    unit: str  # What the counts called `statements` are of.
    total: Tally
    in_scope: Tally
    modes: dict[str, Tally]
    waves: dict[str, Tally]  # Only of the files in scope. Those with no wave are under "none".
    tags: dict[str, TagStatus]
    gaps: list[str]  # The uncovered tags.
    files: list[FileStatus]


def status(selection: Selection, progress: Progress) -> CampaignStatus:
    suite = open_suite(selection, progress)
    raise_problems(checks.structure_problems(suite))
    entries = suite.campaign.entries.values()
    raise_problems(filter(None, (checks.missing_sql(suite, entry.name) for entry in entries)))
    raise_problems(p for entry in entries for p in range_problems(suite, entry))

    files = [_file_status(suite, entry) for entry in entries]
    in_scope = [file for file in files if file.mode is not Mode.OUT_OF_SCOPE]
    waves = sorted({file.wave for file in in_scope}, key=lambda wave: (wave is None, wave))
    tags = {tag: _tag_status(tag, files) for tag in sorted({t for f in files for t in f.tags})}
    return CampaignStatus(
        format=FORMAT,
        unit=common_unit(suite.unit(entry.name) for entry in entries),
        total=_tally(files),
        in_scope=_tally(in_scope),
        modes={mode: _tally([file for file in files if file.mode is mode]) for mode in Mode},
        waves={
            "none" if wave is None else str(wave): _tally([f for f in in_scope if f.wave == wave])
            for wave in waves
        },
        tags=tags,
        gaps=[tag for tag, each in tags.items() if each.coverage is Coverage.UNCOVERED],
        files=files,
    )


def _file_status(suite: Suite, entry: Entry) -> FileStatus:
    statements, admitted = count_statements(suite, entry)
    coverage = Coverage.DISCOVERY if entry.runs_by_default else Coverage.UNCOVERED
    return FileStatus(
        name=entry.name,
        mode=entry.mode,
        coverage=Coverage.GATE if admitted else coverage,
        wave=entry.wave,
        tags=entry.tags,
        reason=entry.reason,
        slices=len(entry.slices),
        statements=statements,
        admitted=admitted,
    )


def _tally(files: list[FileStatus]) -> Tally:
    return Tally(
        files=len(files),
        statements=sum(file.statements for file in files),
        admitted=sum(file.admitted for file in files),
        modes={mode: sum(file.mode is mode for file in files) for mode in Mode},
    )


def _tag_status(tag: str, files: list[FileStatus]) -> TagStatus:
    tagged = [file for file in files if tag in file.tags]
    names = {kind: [file.name for file in tagged if file.coverage is kind] for kind in Coverage}
    return TagStatus(next(kind for kind in Coverage if names[kind]), names)
