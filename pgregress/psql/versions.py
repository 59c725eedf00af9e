"""The one table of differences between psql's versions."""

import re
from dataclasses import dataclass
from typing import NamedTuple


class Version(NamedTuple):
    major: int
    minor: int

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}"


OLDEST_MAJOR = 15
NEWEST = Version(18, 6)
_LATEST_MINOR = 99


def parse_version(text: str) -> Version | None:
    """Reads `17`, `18.3 (Debian)` or `REL_18_3`; None unless it is a psql that we know."""
    match = re.match(r"(?:REL_)?(\d+)(?:[._](\d+))?", text)
    if not match or not OLDEST_MAJOR <= int(match[1]) <= NEWEST.major:
        return None
    return Version(int(match[1]), int(match[2] or _LATEST_MINOR))


@dataclass(frozen=True, slots=True)
class Behaviour:
    """What one version of psql does where versions disagree."""

    version: Version
    checks_pager_min_lines: bool
    expanded_fills_record_line: bool  # the aligned format pads values to the record line's end
    has_xheader_width: bool
    unicode_version: str  # of the display widths


def behaviour(version: Version) -> Behaviour:
    return Behaviour(
        version,
        checks_pager_min_lines=version.major >= 16,
        expanded_fills_record_line=version >= (18, 4),
        has_xheader_width=version.major >= 16,
        unicode_version={15: "14.0", 16: "15.0", 17: "15.1"}.get(version.major, "16.0"),
    )
