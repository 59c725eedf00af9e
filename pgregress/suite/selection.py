"""This module finds the tests that a command's names and filters select."""

import os
import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from itertools import chain
from pathlib import Path

from pgregress.model.errors import HarnessError, Problem, harness_error, raise_problems
from pgregress.model.options import Selection
from pgregress.model.plan import Mode
from pgregress.suite.campaign import Entry, is_glob
from pgregress.suite.checks import refuse_empty, unlisted
from pgregress.suite.loader import Suite
from pgregress.suite.user_input import did_you_mean, is_safe_name, unsafe_name

_DSN = re.compile(r"(?i)://|\b(?:host|dbname|user|password)\s*=").search


def choose(suite: Suite, selection: Selection) -> list[Entry]:
    """Return the selected tests in the order asked for. Raise if there is none."""
    # A test that the campaign omits is strict, or a new file could break with nobody knowing.
    names = [*suite.campaign.entries, *(unlisted(suite) if suite.campaign.file else ())]
    entries = [suite.campaign.entry(name) for name in names]
    if selection.tests:
        asked = (f"verify-{check}" for check in (suite.flags.verify if suite.flags else ()))
        entries = entries_named(suite, [*selection.tests, *asked])
    elif selection.schedules and suite.campaign.file:
        scheduled = map(suite.campaign.entry, dict.fromkeys(suite.scheduled_names))
        entries = [entry for entry in scheduled if entry.mode is not Mode.OUT_OF_SCOPE]
    elif selection.modes:
        entries = [entry for entry in entries if entry.mode is not Mode.OUT_OF_SCOPE]
    else:
        entries = [entry for entry in entries if entry.runs_by_default]
    if not selection.modes:
        refuse_empty(suite, entries)
    return _filtered(suite, entries, selection)


def _filtered(suite: Suite, entries: list[Entry], selection: Selection) -> list[Entry]:
    waves, modes = selection.waves, selection.modes
    kept = [e for e in entries if (not waves or e.wave in waves) and (not modes or e.mode in modes)]
    kept = [e for e in kept if not selection.kinds or suite.test(e.name).kind in selection.kinds]
    kinds = {suite.test(entry.name).kind for entry in kept} if selection.kinds else set()
    unmatched = [f"--kind {kind}" for kind in selection.kinds if kind not in kinds]
    unmatched += [f"--wave {wave}" for wave in waves if all(e.wave != wave for e in kept)]
    unmatched += [f"--mode {mode}" for mode in modes if all(e.mode != mode for e in kept)]
    if unmatched:
        fix = "`pgregress status` lists the modes and waves; out-of-scope files never run"
        raise harness_error(f"nothing is selected by {' and '.join(unmatched)}", fix)
    return kept


def entries_named(suite: Suite, patterns: Iterable[str]) -> list[Entry]:
    found: dict[str, Entry] = {}
    problems: list[Problem] = []
    for pattern in patterns:
        try:
            found |= {entry.name: entry for entry in _matching(suite, pattern)}
        except HarnessError as error:
            problems += error.problems
    raise_problems(problems)
    return list(found.values())


def with_repeats(suite: Suite, patterns: Sequence[str]) -> list[str] | None:
    """Return the tests in the order given, if a name (not a glob) is given twice. Else None."""
    matches = [[entry.name for entry in _matching(suite, each)] for each in patterns]
    literal = [names[0] for each, names in zip(patterns, matches, strict=True) if not is_glob(each)]
    return list(chain(*matches)) if len(set(literal)) < len(literal) else None


def _matching(suite: Suite, pattern: str) -> list[Entry]:
    entries = suite.campaign.entries
    if pattern not in entries and _DSN(pattern):
        raise harness_error("a connection string is no test's name", "put --dsn before it")
    name = pattern if pattern in entries else _without_path(suite, pattern)
    if not is_safe_name(name):
        raise HarnessError(unsafe_name(name))
    if name in entries or suite.test(name).source.is_file():
        entry = suite.campaign.entry(name)
        if entry.mode is Mode.OUT_OF_SCOPE:
            cause, fix = f'"{name}" is out of scope: {entry.reason}', "change its mode to run it"
            raise HarnessError(suite.campaign.problem(entry.line, cause, fix))
        return [entry]
    names = [*entries, *unlisted(suite)]
    if is_glob(name):
        matched = (suite.campaign.entry(each) for each in names if fnmatchcase(each, name))
        if in_scope := [entry for entry in matched if entry.mode is not Mode.OUT_OF_SCOPE]:
            return in_scope
        raise harness_error(f'"{pattern}" matches no test that is in scope', "check the pattern")
    cause = f'there is no test "{name}": {suite.test(name).source} does not exist'
    raise harness_error(cause, did_you_mean(name, names, "name a file in sql/, without .sql"))


def _without_path(suite: Suite, text: str) -> str:
    """Return NAME for what a shell completes, such as sql/NAME.sql or expected/NAME.out."""
    path = Path(text)
    if text in suite.present or not path.suffix:
        return text
    for start in (suite.location.root, suite.directory):
        typed = Path(os.path.abspath(start / path))
        for whole in (typed, typed.parent.resolve() / path.name):
            if whole.suffix == ".out" and whole.is_relative_to(suite.directory / "expected"):
                return whole.relative_to(suite.directory / "expected").with_suffix("").as_posix()
            if name := next((n for n, test in suite.present.items() if test.source == whole), None):
                return name
            if whole.suffix == ".sql" and whole.is_relative_to(suite.directory / "sql"):
                return whole.relative_to(suite.directory / "sql").with_suffix("").as_posix()
    return text.removesuffix(".sql").removesuffix(".out")
