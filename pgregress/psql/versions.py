"""The differences between psql's versions.

`behaviour` tells how a version acts, and `has` which commands and variables it knows. The rest is
data in describe/, where a column, footer or command gives its versions in `since` and `before`.
"""

import re
from dataclasses import dataclass
from typing import NamedTuple

from pgregress.model.errors import harness_error


class Version(NamedTuple):
    major: int
    minor: int

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}"


OLDEST_MAJOR = 15
NEWEST = Version(18, 6)
_LATEST_MINOR = 99
# The first releases that keep data and variables from being run as commands.
_HARDENED = {15: (15, 19), 16: (16, 15), 17: (17, 11), 18: (18, 6)}


def parse_version(text: str) -> Version | None:
    """Reads `17`, `18.3 (Debian)` or `REL_18_3`; None unless it is a psql that we know."""
    match = re.match(r"(?:REL_)?(\d+)(?:[._](\d+))?", text)
    if not match or not OLDEST_MAJOR <= int(match[1]) <= NEWEST.major:
        return None
    return Version(int(match[1]), int(match[2] or _LATEST_MINOR))


def choose_version(asked: str | None, upstream_tag: str | None, server_version: str) -> Version:
    """Return the known psql that is nearest to the one that wrote the expected files."""
    if asked and not parse_version(asked):
        raise harness_error(
            f'pgregress cannot stand in for psql "{asked}"',
            f"name a version from {OLDEST_MAJOR} to {NEWEST}, or use --client psql",
        )
    for text in filter(None, (asked, upstream_tag, server_version)):
        if known := parse_version(text):
            return known
        # A number below 10 is not taken at its word: engines such as H2 announce 8.2.
        if re.match(r"(?:REL_)?1[0-4](?![0-9])", text):
            return Version(OLDEST_MAJOR, _LATEST_MINOR)
    return NEWEST


@dataclass(frozen=True, slots=True)
class Behaviour:
    """What one version of psql does where versions disagree."""

    version: Version
    # Reading and sending
    vertical_tab_is_space: bool
    fetches_by_cursor: bool  # FETCH_COUNT
    notes_late_failures: bool  # ERROR also tells of a failure in COPY data, \gset and the like
    sends_copy_terminator: bool  # and heeds it in files too
    skips_refused_copy_data: bool
    unrestrict_key_is_literal: bool
    write_checks_exit_status: bool  # \w |COMMAND
    # Printing
    conninfo_is_a_table: bool
    checks_pager_min_lines: bool
    expanded_fills_record_line: bool  # the aligned format pads values to the record line's end
    has_xheader_width: bool
    record_line_breaks_past_border_2: bool  # it loses its corners, in expanded mode
    unicode_version: str  # of the display widths
    # Describing
    has_expanded_suffix: bool  # \dtx
    titles_name_the_kind: bool  # "List of tables", and not "List of relations"
    listings_show_null_string: bool
    privileges_take_system_suffix: bool  # \dpS
    marks_foreign_children: bool
    shows_subscription_modes: bool
    misreads_replica_identity: bool  # NOTHING goes with the wrong code, and shows as ???
    definitions_drop_semicolons: bool  # after the name, in \sf and \sv


def behaviour(version: Version) -> Behaviour:
    return Behaviour(
        version,
        vertical_tab_is_space=version.major >= 17,
        fetches_by_cursor=version.major < 17,
        notes_late_failures=version.major >= 17,
        sends_copy_terminator=version.major < 18,
        skips_refused_copy_data=version >= _HARDENED[version.major],
        unrestrict_key_is_literal=version >= _HARDENED[version.major],
        write_checks_exit_status=version.major >= 16,
        conninfo_is_a_table=version.major >= 18,
        checks_pager_min_lines=version.major >= 16,
        expanded_fills_record_line=version >= (18, 6),
        has_xheader_width=version.major >= 16,
        record_line_breaks_past_border_2=version.major >= 16,
        unicode_version={15: "14.0", 16: "15.0", 17: "15.1"}.get(version.major, "16.0"),
        has_expanded_suffix=version.major >= 18,
        titles_name_the_kind=version.major >= 18,
        listings_show_null_string=version.major >= 17,
        privileges_take_system_suffix=version.major >= 16,
        marks_foreign_children=version.major >= 16,
        shows_subscription_modes=version.major >= 16,
        misreads_replica_identity=version.major >= 18,
        definitions_drop_semicolons=version.major >= 17,
    )


# The first major version with each backslash command, variable or option that 15 lacks.
_FIRST_MAJOR = {
    **dict.fromkeys(("bind", "SHELL_ERROR", "watch i=", "watch c="), 16),
    "watch m=": 17,
    **dict.fromkeys(("bind_named", "close_prepared", "parse"), 18),
    **dict.fromkeys(("startpipeline", "sendpipeline", "syncpipeline", "endpipeline"), 18),
    **dict.fromkeys(("flush", "flushrequest", "getresults", "WATCH_INTERVAL"), 18),
}
_FIRST_RESTRICT = {15: 14, 16: 10, 17: 6}


def has(version: Version, feature: str) -> bool:
    if feature in ("restrict", "unrestrict"):
        return version.minor >= _FIRST_RESTRICT.get(version.major, 0)
    return version.major >= _FIRST_MAJOR.get(feature, OLDEST_MAJOR)
