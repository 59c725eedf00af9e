"""This module lists the kinds of test. A new kind is added to `KINDS`, and nowhere else."""

from pathlib import Path

from pgregress.kinds.base import Kind
from pgregress.kinds.command.kind import CommandTest
from pgregress.kinds.isolation.kind import IsolationTest
from pgregress.kinds.script.kind import ScriptTest
from pgregress.kinds.sqllogictest.kind import LogicTest
from pgregress.kinds.tap.kind import TapTest
from pgregress.kinds.verify.kind import Verification
from pgregress.model.errors import harness_error
from pgregress.model.plan import PlannedTest
from pgregress.model.report import FileReport, Report
from pgregress.model.text import digest

KINDS: dict[str, type[Kind]] = {
    each.name: each
    for each in (ScriptTest, IsolationTest, LogicTest, TapTest, CommandTest, Verification)
}


def built_in_test(check: str, *arguments: str) -> PlannedTest:
    return Verification.planned(check, *arguments)


def has_test_folder(directory: Path) -> bool:
    """Return whether a folder has sql/, or the folder of another kind of test."""
    return any((directory / kind.folder).is_dir() for kind in KINDS.values())


def reopen(file: FileReport, directory: Path, source: bytes, verbatim: bool = False) -> Kind:
    """Return the test behind an entry of a report, given the content of its file."""
    if file.kind not in KINDS:
        raise harness_error(f'this pgregress has no kind "{file.kind}"', "upgrade pgregress")
    test = PlannedTest(file.name, directory / file.sql_file, file.kind, masks=file.all_masks)
    return KINDS[file.kind](test, source, (), verbatim)


def reopen_unchanged(report: Report, file: FileReport) -> Kind:
    """Return the test behind an entry of a report, or raise if its file has changed since."""
    directory = Path(report.suite.directory)
    source = (directory / file.sql_file).read_bytes()
    if digest(source) != file.sql_digest:
        cause = "this file has changed since the run"
        raise harness_error(cause, "run it again", directory / file.sql_file)
    return reopen(file, directory, source)
