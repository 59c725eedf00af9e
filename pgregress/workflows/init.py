"""Starts a suite, or a campaign over one."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pgregress.host.files import write_atomically
from pgregress.model.errors import Problem, harness_error
from pgregress.model.options import Selection
from pgregress.model.progress import Progress
from pgregress.review import init_campaign
from pgregress.review.campaign_edits import changes
from pgregress.review.lock_updates import refreshed
from pgregress.suite import checks
from pgregress.suite.campaign import Campaign
from pgregress.suite.campaign_reader import parse_campaign
from pgregress.suite.fetch import fetch, is_remote
from pgregress.suite.loader import assemble, find_tests, read_campaign
from pgregress.suite.locate import KNOWN_UPSTREAM, Location, campaign_in, named_file, package_base
from pgregress.suite.lock import Lock
from pgregress.suite.makefile import read_makefile
from pgregress.suite.schedule import read_schedules
from pgregress.suite.upstream import version_of


@dataclass(slots=True)
class Started:
    campaign: Campaign = field(default_factory=Campaign)
    written: list[Path] = field(default_factory=list)
    remarks: list[Problem] = field(default_factory=list)
    extension: bool = False  # the project's root is an extension's source


def init(selection: Selection, tag: str | None, source: str, progress: Progress) -> Started:
    """Overwrites nothing."""
    location = _new_location(selection)
    assert location.campaign_file
    started = Started(extension=any(location.root.glob("*.control")))
    if tag and (selection.suite or selection.schedules):
        raise harness_error("--upstream cannot be combined with --suite or --schedule")
    if tag:
        text = _upstream_text(location.root, tag, source, progress)
    else:
        text = _own_text(location.campaign_file, location.root, selection, started)
    started.campaign = parse_campaign(text, location.campaign_file)
    checks.raise_problems(started.campaign.problems)
    suite = assemble(location, started.campaign, Lock(), progress)
    nothing = replace(suite, campaign=Campaign())
    suite = replace(suite, lock=refreshed(suite))
    # The campaign goes last, since one that is there keeps `init` from running again.
    for path, content in reversed(changes(nothing, suite).items()):
        write_atomically(path, content)
        started.written.insert(0, path)
    started.remarks += checks.all_problems(suite)
    return started


def _new_location(selection: Selection) -> Location:
    cwd, name = selection.cwd.resolve(), selection.campaign or "default"
    is_path = Path(name).name != name or name.endswith((".yaml", ".yml"))
    file = cwd / name if is_path else campaign_in(cwd, name) or cwd / "schedules" / f"{name}.yaml"
    if file.exists():
        fix = "edit it, or start another with -c NAME"
        raise harness_error("there is a campaign here already", fix, file)
    return named_file(file, cwd)


def _upstream_text(root: Path, tag: str, source: str, progress: Progress) -> str:
    with progress.waiting(f"Fetching {tag}"):
        directory = fetch(root, tag, source, {}, replace=bool(source))
    keys: dict[str, Any] = {"upstream": {"tag": tag}}
    if shared := _fit_to_commit(source, root):
        keys["upstream"]["from"] = shared
    scheduled = []
    if (directory / "parallel_schedule").is_file():
        keys["schedule"] = "parallel_schedule"
        scheduled = _scheduled(directory / "parallel_schedule")
    if version := version_of(tag):
        keys["pg"] = version
    known, _ = read_campaign(package_base() / "schedules" / f"{KNOWN_UPSTREAM}.yaml")
    files = init_campaign.upstream_files(scheduled, list(find_tests(directory)), known)
    return init_campaign.campaign_text(keys, files)


def _fit_to_commit(source: str, root: Path) -> str:
    """A path outside the project means nothing elsewhere, and a URL may hold a password."""
    if is_remote(source):
        return "" if "://" in source and "@" in source else source
    inside = source and (root / source).resolve().is_relative_to(root)
    return init_campaign.relative(root / source, root) if inside else ""


def _own_text(campaign_file: Path, root: Path, selection: Selection, started: Started) -> str:
    keys: dict[str, Any] = {}
    ordered, source = [], "the Makefile's REGRESS"
    folder = root / (selection.suite or "")
    if makefile := read_makefile(folder) or read_makefile(root):
        keys, left = init_campaign.makefile_keys(makefile, root)
        keys.setdefault("suite", init_campaign.relative(makefile.file.parent, root))
        ordered, file = makefile.tests, str(makefile.file)
        started.remarks += [
            Problem(f"{text} was passed over", "complete the campaign by hand", file)
            for text in (*left, *makefile.unknown)
        ]
    if len(selection.schedules) > 1:
        raise harness_error("a campaign takes one schedule", "join the files")
    if selection.schedules:
        keys["schedule"] = init_campaign.relative(root / selection.schedules[0], root)
    if "schedule" in keys:
        ordered, source = [*_scheduled(root / keys["schedule"]), *ordered], "the schedule"
    elif len(set(ordered)) < len(ordered):  # A campaign lists a test once, and a schedule need not.
        schedule = campaign_file.with_suffix(".schedule")
        if schedule.exists():
            raise harness_error(
                "this file is in the way", "remove it, or name it with --schedule", schedule
            )
        write_atomically(schedule, "".join(f"test: {name}\n" for name in ordered))
        started.written.append(schedule)
        keys["schedule"] = init_campaign.relative(schedule, root)
    if selection.suite or "suite" not in keys:
        keys["suite"] = init_campaign.relative(folder, root)

    folder = root / keys.pop("suite")
    if not ordered and not find_tests(folder):
        started.written += _write_example(folder)
    files = init_campaign.own_files(ordered, list(find_tests(folder)), source)
    return init_campaign.campaign_text(
        {"suite": init_campaign.relative(folder, root), **keys}, files
    )


def _scheduled(file: Path) -> list[str]:
    return [name for group in read_schedules([file]) for name in group.names]


def _write_example(folder: Path) -> list[Path]:
    files = {
        folder / "sql/example.sql": init_campaign.EXAMPLE_SQL,
        folder / "expected/example.out": init_campaign.EXAMPLE_OUT,
    }
    new = [path for path in files if not path.exists()]
    for path in new:
        write_atomically(path, files[path].encode())
    return new
