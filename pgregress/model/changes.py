"""What changed between two runs, statement by statement."""

from dataclasses import dataclass, field
from enum import StrEnum

from pgregress.model.report import Difference


class Trend(StrEnum):
    REGRESSION = "regression"  # it matched, and now differs
    UNREACHED = "unreached"  # it ran, and now did not
    UNSURE = "unsure"  # it differs, and may not have been there, or run, before
    OTHER_VERDICT = "other-verdict"
    PROGRESS = "progress"  # it differed or did not run, and now matches


@dataclass(frozen=True, slots=True)
class Change:
    trend: Trend
    file: str
    before: Difference | None
    after: Difference | None
    statements: int


@dataclass(slots=True)
class Changes:
    statements: list[Change] = field(default_factory=list)
    caveats: list[tuple[str, str]] = field(default_factory=list)  # a reason, and a file
