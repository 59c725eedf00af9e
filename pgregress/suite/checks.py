"""This module finds everything that can be wrong with a suite before it runs."""

import fnmatch
import glob
import re
from collections.abc import Collection, Iterator, Sized
from pathlib import Path

from pgregress.kinds.base import Expectation, Kind
from pgregress.kinds.registry import KINDS
from pgregress.model.errors import HarnessError, Problem, harness_error
from pgregress.suite.campaign import Entry
from pgregress.suite.loader import Suite
from pgregress.suite.lock import lock_file
from pgregress.suite.migrations import migration_files
from pgregress.suite.ranges import range_problems
from pgregress.suite.schedule import cycles
from pgregress.suite.upstream import lock_mismatches
from pgregress.suite.user_input import did_you_mean, is_safe_name, unsafe_name

_REBASE = "run `pgregress rebase`"


def all_problems(suite: Suite, needs_lock: bool = True) -> list[Problem]:
    """Return all that `check` and `gate` refuse. Without `needs_lock`, the lock may lack things."""
    entries = suite.campaign.entries
    problems = [*structure_problems(suite), *omissions(suite), *upstream_problems(suite, entries)]
    problems += unread_files(suite)
    if needs_lock:
        problems += absent_paths(suite)
        problems += _unpinned_upstream(suite)
    for entry in entries.values():
        if gone := missing_sql(suite, entry.name):
            problems.append(gone)
            continue
        if faults := _syntax_faults(suite, entry):
            problems += faults
            continue
        problems += _missing_expected(suite, entry)
        problems += range_problems(suite, entry, needs_lock)
        problems += _missing_evidence(suite, entry)
    return [*problems, *_lost_admissions(suite)]


def absent_paths(suite: Suite) -> Iterator[Problem]:
    campaign = suite.campaign
    named = [("workdir", Path(campaign.workdir), Path.is_dir)]
    named += [("config", file, Path.is_file) for file in campaign.options.config_files]
    for key, path, exists in named:
        if not exists(suite.location.base / path):
            cause, fix = f'there is no {key} "{path}"', "give its path from the project root"
            yield campaign.problem(campaign.key_lines[key], cause, fix)
    try:
        migration_files(suite.location.base / each for each in campaign.options.migrations)
    except HarnessError as error:
        yield from error.problems


def unread_files(suite: Suite, names: Collection[str] | None = None) -> Iterator[Problem]:
    """Yield a problem for each file that is meant as a test and cannot be run."""
    for folder in ("input", "output"):
        for path in sorted((suite.directory / folder).glob("*.source")):
            if path.stem in (names or (suite.make.tests if suite.make else [path.stem])):
                fix = (
                    f"move it to {'sql/NAME.sql' if folder == 'input' else 'expected/NAME.out'}, "
                    "and replace @abs_srcdir@ and its kin with \\getenv abs_srcdir PG_ABS_SRCDIR"
                )
                yield Problem(".source files are not read", fix, str(path))
    unused = suite.expected.unused(list(suite.present)) if names is None and not suite.make else []
    for expected in unused:
        name = expected.relative_to(suite.directory / "expected").with_suffix("")
        for path in (suite.directory / "sql" / name.parent).glob(f"{glob.escape(name.name)}.*"):
            if path.stem == name.name and not path.name.endswith(("~", ".bak", ".orig")):
                cause = f"this has an expected file, but no kind of test ends in {path.suffix}"
                fix = f"rename it to {name.name}.sql, or delete {expected.name}"
                yield Problem(cause, fix, str(path))


def refuse_empty(suite: Suite, tests: Sized) -> None:
    if not tests and suite.make and not suite.make.tests:
        raise harness_error("`make installcheck` runs no test", "set REGRESS", suite.make.makefile)
    if not tests and suite.campaign.file:
        fix = 'list a test under "files" as strict or discovery'
        raise harness_error("the campaign has nothing to run", fix, suite.campaign.file)
    if not tests:
        raise harness_error(f"there is no test in {suite.directory / 'sql'}", "add NAME.sql")


def remarks(suite: Suite) -> Iterator[Problem]:
    """Yield what is worth a look but stops nothing."""
    yield from left_out(suite)
    for path in suite.expected.unused([*suite.campaign.entries, *suite.present, *suite.on_disk]):
        yield Problem(
            "no test uses this expected file", "delete it, or restore its test", str(path)
        )
    used = {entry.glob or entry.name for entry in suite.campaign.entries.values()}
    for glob_entry in suite.campaign.written if suite.present else ():
        if glob_entry.name not in used and not fnmatch.filter(suite.present, glob_entry.name):
            yield suite.campaign.problem(glob_entry.line, f'"{glob_entry.name}" matches no test')
    for name in () if suite.campaign.upstream else suite.present:
        if len(suite.expected.every(name)) > 1:
            yield from outdated_expected(suite.source(name).opened)


def left_out(suite: Suite) -> Iterator[Problem]:
    """Yield a warning for each way in which a run has other tests than one might think."""
    yield from suite.warnings
    if not suite.make:
        return
    entries, makefile = suite.campaign.entries, str(suite.make.makefile)
    if names := [n for n in suite.on_disk if n not in entries and suite.expected.every(n)]:
        cause = f"not run, as it does not name them for PostgreSQL {suite.make.major}"
        yield Problem(f"{cause}: {' '.join(names)}", "", makefile)
    if names := [name for name in suite.make.tests if not entries[name].runs_by_default]:
        cause = f"not run, though the Makefile names them: {' '.join(names)}"
        yield suite.campaign.problem(entries[names[0]].line, cause, "remove their modes")


def outdated_expected(opened: Kind) -> list[Problem]:
    cause = f"this file can no longer match, as {opened.test.source.name} was edited after it"
    fix = "make the same edit in it, record it again where it applies, or delete it"
    return [Problem(cause, fix, each.path) for each in opened.outdated_files()]


def structure_problems(suite: Suite) -> Iterator[Problem]:
    """Yield the problems that keep any plan from being made."""
    campaign = suite.campaign
    yield from campaign.problems
    if campaign.file and (line := suite.lock.conflict_line):
        yield Problem("the lock has a merge conflict", _REBASE, str(lock_file(campaign.file)), line)
    requires = {name: entry.requires for name, entry in campaign.entries.items() if entry.requires}
    for name, needed in requires.items():
        for missing in (each for each in needed if each not in campaign.entries):
            cause = f'"{name}" requires "{missing}", which the campaign does not list'
            fix = did_you_mean(missing, campaign.entries, 'add it under "files"')
            yield _about(suite, name, cause, fix)
    for cycle in cycles(requires):
        cause = f"the prerequisites are circular: {' requires '.join(cycle)}"
        yield _about(suite, cycle[0], cause, 'remove one of these from "requires"')


def unlisted(suite: Suite) -> list[str]:
    names = dict.fromkeys([*suite.scheduled_names, *suite.present])
    return [name for name in names if name not in suite.campaign.entries]


def omissions(suite: Suite) -> Iterator[Problem]:
    campaign = suite.campaign
    for name in unlisted(suite):
        if campaign.file:
            cause, fix = f'the campaign omits "{name}"', f'add "{name}: strict", or another mode'
            yield campaign.problem(campaign.key_lines.get("files", 1), cause, fix)
        else:
            cause, last = f'the schedule omits "{name}"', suite.scheduled[-1]
            yield Problem(cause, f'add "test: {name}"', last.file, last.line)


def missing_sql(suite: Suite, name: str) -> Problem | None:
    if not is_safe_name(name):
        return unsafe_name(name, suite.directory / "sql")
    if suite.test(name).source.is_file():
        return None
    fix = did_you_mean(name, unlisted(suite), f'restore the file, or remove "{name}"')
    return _about(suite, name, f'"{name}" is gone: there is no {suite.test(name).source}', fix)


def _syntax_faults(suite: Suite, entry: Entry) -> tuple[Problem, ...]:
    """Return what cannot be read in a test whose file has a format of its own."""
    kind = KINDS[suite.test(entry.name).kind]
    try:
        if entry.runs_by_default and kind.has_syntax:
            suite.source(entry.name).units()
    except HarnessError as error:
        return error.problems
    return ()


def _missing_expected(suite: Suite, entry: Entry) -> Iterator[Problem]:
    needs_one = KINDS[suite.test(entry.name).kind].expectation is Expectation.FILE
    if entry.runs_by_default and needs_one and not suite.expected.every(entry.name):
        cause = f'"{entry.name}" has no expected file: there is no expected/{entry.name}.out'
        fix = f"run `pgregress run {entry.name}`, then `pgregress accept --new`"
        yield _about(suite, entry.name, cause, fix)


def admission_is_lost(suite: Suite, name: str, expected_name: str) -> bool:
    return all(file.name != expected_name for file in suite.expected.every(name))


def _lost_admissions(suite: Suite) -> Iterator[Problem]:
    admitted = {(name, file) for (name, _), file in suite.lock.admissions.items()}
    for name, file in sorted(admitted):
        listed = name in suite.campaign.entries and suite.expected.every(name)
        if listed and admission_is_lost(suite, name, file):
            cause = f'"{name}" was admitted on expected/{file}, which is gone'
            yield _about(suite, name, cause, f"restore it, or {_REBASE} to do without it")


def _about(suite: Suite, name: str, cause: str, fix: str) -> Problem:
    """Return a problem that is placed where the campaign or the schedule names the test."""
    if suite.campaign.entry(name).line:
        return suite.campaign.problem(suite.campaign.entries[name].line, cause, fix)
    for group in suite.scheduled:
        if name in group.names:
            return Problem(cause, fix, group.file, group.line)
    return Problem(cause, fix, str(suite.test(name).source))


def upstream_problems(suite: Suite, to_run: Collection[str]) -> Iterator[Problem]:
    """Compare the upstream files with the lock, reading no test's files but those `to_run`."""
    upstream, lock = suite.campaign.upstream, suite.lock
    if not upstream or lock.tag != upstream.tag:
        return
    read = {suite.test(name).source.relative_to(suite.directory).as_posix() for name in to_run}
    read |= {f"expected/{file.name}" for name in to_run for file in suite.expected.every(name)}
    folders = f"{upstream.suite.tests}/", "expected/"
    unread = {path for path in lock.files if path.startswith(folders)} - read
    if found := lock_mismatches(suite.directory, lock.files, unread):
        cause = f"these are not the files that are locked for {lock.tag} ({found})"
        yield Problem(cause, "run `pgregress setup` to restore them", str(suite.directory))


def _unpinned_upstream(suite: Suite) -> Iterator[Problem]:
    campaign = suite.campaign
    if campaign.upstream and suite.lock.tag != campaign.upstream.tag:
        cause = f"the lock does not pin {campaign.upstream.tag}"
        yield campaign.problem(campaign.key_lines["upstream"], cause, _REBASE)


def _missing_evidence(suite: Suite, entry: Entry) -> Iterator[Problem]:
    lines = {ref.path[1]: ref.line for ref in entry.line_refs if ref.path[0] == "slices"}
    for each in entry.slices:
        if each.evidence and (fault := _evidence_fault(suite, each.evidence)):
            cause = f'the evidence of slice "{each.id}" {fault}'
            fix = "write FILE or FILE::TEST, starting from the project root"
            yield suite.campaign.problem(lines.get(each.id, entry.line), cause, fix)


def _evidence_fault(suite: Suite, evidence: str) -> str:
    """Return what is wrong with FILE::TEST, or "". TEST is sought as a word, in any language."""
    path, *names = re.sub(r"(::.*?)\[.*\]$", r"\1", evidence).split("::")
    file = suite.location.base / path
    if not file.is_file():
        return f'names "{path}", and there is no such file'
    source = file.read_bytes()
    for name in names:
        defined = rb"(?:def|class)\s+" if file.suffix == ".py" else rb"(?<!\w)"
        if not name or not re.search(defined + re.escape(name.encode()) + rb"(?!\w)", source):
            return f'names "{name}", and {path} has no such test'
    return ""
