"""This module lists the differences between psql's versions.

`Behaviour` tells how a version acts, and `has` which commands and variables it knows. The rest is
data in describe/, where a column, footer or command gives its versions in `since` and `before`.
"""

import re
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
# These are the first releases that keep data and variables from being run as commands.
_HARDENED = {15: (15, 19), 16: (16, 15), 17: (17, 11), 18: (18, 6)}


def parse_version(text: str) -> Version | None:
    """Parse `17`, `18.3 (Debian)` or `REL_18_3`. Return None unless it is a psql that we know."""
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


class Behaviour:
    """A Behaviour says what one version of psql does where versions disagree."""

    def __init__(self, version: Version) -> None:
        self.version = version
        major, hardened = version.major, version >= _HARDENED[version.major]
        # These concern reading and sending.
        self.vertical_tab_is_space = major >= 17
        self.fetches_by_cursor = major < 17  # This is how it follows FETCH_COUNT.
        self.notes_late_failures = major >= 17  # ERROR also reports failed COPY data or \gset.
        self.sends_copy_terminator = major < 18  # If so, `\.` also ends the data in a file.
        self.skips_refused_copy_data = hardened
        self.unrestrict_key_is_literal = hardened
        self.write_checks_exit_status = major >= 16  # This concerns \w |COMMAND.
        # These concern printing.
        self.conninfo_is_a_table = major >= 18
        self.checks_pager_min_lines = major >= 16
        self.expanded_fills_record_line = version >= (18, 6)  # It pads values to that line's end.
        self.has_xheader_width = major >= 16
        self.record_line_breaks_past_border_2 = major >= 16  # The line loses its corners.
        self.unicode_version = {15: "14.0", 16: "15.0", 17: "15.1"}.get(major, "16.0")
        # These concern the describe commands.
        self.has_expanded_suffix = major >= 18  # An example is \dtx.
        self.titles_name_the_kind = major >= 18  # "List of tables" replaces "List of relations".
        self.listings_show_null_string = major >= 17
        self.privileges_take_system_suffix = major >= 16  # An example is \dpS.
        self.marks_foreign_children = major >= 16
        self.shows_subscription_modes = major >= 16
        self.misreads_replica_identity = major >= 18  # It shows NOTHING as ???.
        self.definitions_drop_semicolons = major >= 17  # \sf and \sv ignore them after the name.


# This gives the first major version of each backslash command, variable or option that 15 lacks.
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
