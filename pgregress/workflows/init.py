"""This module is `init`: it starts a suite, or a campaign over one."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from pgregress.host.files import write_atomically
from pgregress.host.make import pgxs_makefile
from pgregress.kinds.registry import has_test_folder
from pgregress.model.errors import Problem, harness_error, raise_problems
from pgregress.model.options import Selection
from pgregress.model.plan import Mode
from pgregress.model.progress import Progress
from pgregress.review.campaign_edits import changes
from pgregress.review.lock_updates import refreshed
from pgregress.review.yaml_writer import BlockMapping, block
from pgregress.suite import checks
from pgregress.suite.campaign import FORMAT, Campaign, Entry
from pgregress.suite.campaign_reader import parse_campaign
from pgregress.suite.fetch import fetch, is_remote
from pgregress.suite.installcheck import ask_make
from pgregress.suite.loader import find_tests, read_campaign, suite_of_campaign
from pgregress.suite.locate import KNOWN_UPSTREAM, Location, campaign_in, named_file, package_base
from pgregress.suite.lock import Lock
from pgregress.suite.migrations import migration_files
from pgregress.suite.schedule import read_schedules
from pgregress.suite.upstream import SUITES, Upstream, version_of

_EXAMPLE = {
    "sql/example.sql": "SELECT 6 * 7 AS answer;\n",
    "expected/example.out": "SELECT 6 * 7 AS answer;\n answer \n--------\n     42\n(1 row)\n\n",
}

_HEADER = """\
# A pgregress campaign. Each test is strict (it must match), discovery (only its slices must),
# backlog (it runs only when named) or out-of-scope. `pgregress check` validates this file."""

_MAKE_HEADER = """\
# A pgregress campaign. The Makefile says which tests run; entries under "files" add to that.
# `pgregress check` validates this file."""

# Projects whose sql/ holds the product keep their tests here. The second is pgrx's.
_TEST_FOLDERS = ("test", "tests/pg_regress", "pg_regress", "tests", "test/regress", "regress")
_APPLICATION_HEADER = """\
# Each file in sql/ is a test. It runs on its own copy of the migrated database, and must print
# what its file in expected/ holds. `pgregress accept` records a change."""
_FIRST_TEST = """\
-- This lists the tables that the migrations made.
SELECT table_schema, table_name FROM information_schema.tables
 WHERE table_schema NOT IN ('pg_catalog', 'information_schema') ORDER BY 1, 2;
"""


class InitResult(Struct):
    campaign: Campaign = field(default_factory=Campaign)
    written: list[Path] = []
    remarks: list[Problem] = []
    extension: bool = (
        False  # The project's root is the source of an extension that we do not build.
    )


def init(
    selection: Selection,
    tag: str | None,
    source: str,
    progress: Progress,
    migrations: Path | None = None,
) -> InitResult:
    """Write a campaign and its lock, and an example test if there is none. Overwrite nothing."""
    location = _new_location(selection)
    assert location.campaign_file
    result = InitResult(extension=any(location.root.glob("*.control")))
    if tag and (selection.suite or selection.schedules):
        raise harness_error("--upstream cannot be combined with --suite or --schedule")
    if migrations and (tag or selection.schedules):
        raise harness_error("--migrations cannot be combined with --upstream or --schedule")
    if migrations:
        text = _application_text(location.root, migrations, selection, result)
    elif tag:
        text = _upstream_text(location.root, Upstream(tag, source, _kind(selection)), progress)
    else:
        text = _own_text(location.root, selection, result)
    result.campaign = parse_campaign(text, location.campaign_file)
    raise_problems(result.campaign.problems)
    suite = suite_of_campaign(location, result.campaign, Lock(), progress)
    result.campaign = suite.campaign  # It has a Makefile's tests too.
    nothing = replace(suite, campaign=Campaign())
    suite = replace(suite, lock=refreshed(suite))
    # The campaign goes last, since one that is there keeps `init` from running again.
    for each in reversed([*changes(nothing, suite)]):
        write_atomically(each.path, each.new)
        result.written.insert(0, each.path)
    if not migrations:  # Its first test is meant to be new.
        result.remarks += [*checks.all_problems(suite), *checks.left_out(suite)]
    return result


def _new_location(selection: Selection) -> Location:
    cwd, name = selection.cwd.resolve(), selection.campaign or "default"
    is_path = Path(name).name != name or name.endswith((".yaml", ".yml"))
    file = cwd / name if is_path else campaign_in(cwd, name) or cwd / "schedules" / f"{name}.yaml"
    if file.exists():
        fix = "edit it, or start another with -c NAME"
        raise harness_error("there is a campaign here already", fix, file)
    return named_file(file, cwd)


def _kind(selection: Selection) -> str:
    kinds = selection.kinds or ("script",)
    if len(kinds) > 1 or kinds[0] not in SUITES:
        raise harness_error(f"--upstream takes one --kind: {' or '.join(SUITES)}")
    return kinds[0]


def _upstream_text(root: Path, upstream: Upstream, progress: Progress) -> str:
    directory = fetch(root, upstream, Lock(), progress, replace=bool(upstream.source))
    keys: dict[str, Any] = {"upstream": {"tag": upstream.tag}}
    if shared := _fit_to_commit(upstream.source, root):
        keys["upstream"]["from"] = shared
    scheduled, suite = [], upstream.suite
    if (directory / suite.schedule).is_file():
        keys["schedule"] = suite.schedule
        scheduled = _scheduled(directory / suite.schedule)
    if version := version_of(upstream.tag):
        keys["pg"] = version
    known, _ = read_campaign(package_base() / "schedules" / f"{KNOWN_UPSTREAM}.yaml")
    if known.upstream and known.upstream.kind != upstream.kind:
        keys["upstream"]["kind"], keys["dbname"], known = upstream.kind, suite.dbname, Campaign()
    files = _upstream_files(scheduled, list(find_tests(directory)), known)
    return _campaign_text(keys, files)


def _application_text(
    root: Path, migrations: Path, selection: Selection, result: InitResult
) -> str:
    """Return a campaign of independent tests, and write a first test if there is none."""
    files, folder = migration_files([migrations]), root / (selection.suite or "")
    if any(file.is_relative_to(folder / "sql") for file in files):
        fix = "keep the tests elsewhere, with --suite DIR"
        raise harness_error("these migrations would also be taken for tests", fix, migrations)
    if not find_tests(folder):
        write_atomically(folder / "sql/tables.sql", _FIRST_TEST)
        result.written.append(folder / "sql/tables.sql")
    keys = {
        "suite": _relative(folder, root),
        "migrations": _relative(migrations, root),
        "independent": "true",
        "env": {"PGTZ": "UTC", "PGDATESTYLE": "ISO, MDY", "PGOPTIONS": "-c intervalstyle=postgres"},
    }
    campaign = {"format": str(FORMAT), **keys, "files": BlockMapping({"*": Mode.STRICT.value})}
    return f"{_APPLICATION_HEADER}{block(campaign)}\n"


def _fit_to_commit(source: str, root: Path) -> str:
    """Return the source for the campaign, or "" if it lies outside or may hold a password."""
    if is_remote(source):
        return "" if "://" in source and "@" in source else source
    inside = source and (root / source).resolve().is_relative_to(root)
    return _relative(root / source, root) if inside else ""


def _own_text(root: Path, selection: Selection, result: InitResult) -> str:
    if len(selection.schedules) > 1:
        raise harness_error("a campaign takes one schedule", "join the files")
    folder = root / selection.suite if selection.suite else _test_folder(root)
    keys: dict[str, Any] = {"suite": _relative(folder, root)}
    makefile = pgxs_makefile(root / (selection.suite or "")) or pgxs_makefile(root)
    if makefile:
        keys["extension-dir"], result.extension = _relative(makefile.parent, root), False
    if makefile and not selection.schedules and _is_for(makefile, folder, selection):
        if not selection.suite:
            del keys["suite"]
        return f"{_MAKE_HEADER}{block({'format': str(FORMAT), **keys})}\n"
    ordered = []
    if selection.schedules:
        keys["schedule"] = _relative(root / selection.schedules[0], root)
        ordered = _scheduled(root / keys["schedule"])
    if not ordered and not find_tests(folder):
        for name, text in _EXAMPLE.items():
            if not (folder / name).exists():
                write_atomically(folder / name, text)
                result.written.append(folder / name)
    present = find_tests(folder)
    files: dict[str, Any] = dict.fromkeys(ordered or present, Mode.STRICT.value)
    if folder.name == "pg_regress" and "setup" in files and not ordered:  # pgrx runs it first.
        files = {"setup": files.pop("setup")} | {name: {"requires": ["setup"]} for name in files}
    backlog = {"mode": Mode.BACKLOG.value, "reason": "not in the schedule"}
    files |= {name: backlog for name in present if name not in files}
    return _campaign_text(keys, files)


def _is_for(makefile: Path, folder: Path, selection: Selection) -> bool:
    """Return whether the Makefile is to name the tests, and not a list of those in `folder`."""
    found = ask_make(makefile, selection.suite and folder.resolve(), None, None, Progress())
    return bool(found and (found.tests or not find_tests(folder)))


def _test_folder(root: Path) -> Path:
    """Return the folder that holds a project's tests, or that should."""
    if (root / "expected").is_dir():
        return root
    found = (root / name for name in _TEST_FOLDERS if has_test_folder(root / name))
    is_product = (root / "sql").is_dir() and any(root.glob("*.control"))
    return next(found, root / "test" if is_product else root)


def _scheduled(file: Path) -> list[str]:
    return [name for group in read_schedules([file]) for name in group.names]


def _campaign_text(keys: dict[str, Any], files: dict[str, Any]) -> str:
    return f"{_HEADER}{block({'format': str(FORMAT), **keys, 'files': BlockMapping(files)})}\n"


def _relative(path: Path, root: Path) -> str:
    return Path(os.path.relpath(path, root)).as_posix()


def _upstream_files(scheduled: list[str], present: list[str], known: Campaign) -> dict[str, Any]:
    """Return entries that do not gate yet. Their other keys come from the `known` campaign."""
    names = dict.fromkeys([*scheduled, *present])
    files: dict[str, Any] = {}
    for name in names:
        entry = known.entries.get(name)
        if entry is None and scheduled and name not in scheduled:
            entry = Entry(name, Mode.BACKLOG, reason="not in the schedule")
        elif entry is None:
            entry = Entry(name, requires=() if name == "test_setup" else ("test_setup",))
        keys = _known_keys(entry, names)
        files[name] = keys if len(keys) > 1 else keys["mode"]
    return files


def _known_keys(entry: Entry, names: Collection[str]) -> dict[str, Any]:
    keys = {
        "mode": (Mode.DISCOVERY if entry.runs_by_default else entry.mode).value,
        "reason": entry.reason,
        "wave": "" if entry.wave is None else str(entry.wave),
        "tags": list(entry.tags),
        "requires": [name for name in entry.requires if name in names],
        "cache": "true" if entry.cache else "",
    }
    return {key: value for key, value in keys.items() if value}
