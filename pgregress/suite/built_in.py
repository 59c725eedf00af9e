"""This module plans the tests that `--verify` adds."""

import re
from collections.abc import Iterable
from pathlib import Path

from pgregress.kinds.registry import built_in_test
from pgregress.model.options import CHECKS
from pgregress.model.plan import PlannedTest

BUILT_IN = {f"verify-{check}": check for check in CHECKS}

_CONTROL_FILE = re.compile(r"(?:.*/)?((?:(?!--)[^/\s])+)\.control(?:\.in)?")


def plan_check(name: str, folders: Iterable[Path]) -> PlannedTest:
    """Return a built-in test. It is about the extensions whose control files are in `folders`."""
    from pgregress.host.build import source_files  # A run with no such test does without it.

    check = BUILT_IN[name]
    files = (file for folder in folders for file in source_files(folder) if check == "upgrade")
    extensions = {match[1] for match in map(_CONTROL_FILE.fullmatch, files) if match}
    return built_in_test(check, *sorted(extensions))


def needs_the_tests(test: PlannedTest) -> bool:
    """Return whether this is a built-in test that looks at what the other tests leave behind."""
    return test.name in BUILT_IN and len((test.text or b"").split()) == 1
