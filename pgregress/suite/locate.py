"""This module finds the campaign or the plain folder that a command means."""

import os
from pathlib import Path

from msgspec import Struct

from pgregress.host.make import pgxs_makefile
from pgregress.kinds.registry import KINDS, has_test_folder
from pgregress.model.errors import harness_error
from pgregress.model.options import Selection
from pgregress.suite.user_input import did_you_mean, is_safe_name, script_file, spec_file

KNOWN_UPSTREAM = "postgres-18"  # The package's campaign over PostgreSQL's own suite.
BUNDLED = "bundled"  # What -c calls the package's own default campaign.


class Location(Struct, frozen=True):
    root: Path  # The project root, which holds .internal/.
    base: Path  # The folder where a campaign's paths start, or else the plain folder.
    campaign_file: Path | None = None
    is_fallback: bool = False  # The bundled suite stands in for a missing one.
    # --kind says how to read a plain folder: one with no sql/, or files that look like another's.
    kind: str | None = None

    @property
    def built_in(self) -> bool:
        return self.campaign_file is not None and self.base != self.root


def package_base() -> Path:
    """Return the folder with the schedules/, sql/ and expected/ that ship with pgregress."""
    package = Path(__file__).resolve().parent.parent
    return package / "bundled" if (package / "bundled").is_dir() else package.parent


def locate(selection: Selection) -> Location:
    cwd = selection.cwd.resolve()
    if selection.campaign is not None:
        if selection.suite:
            fix = 'a campaign names its own "suite"; leave out one or the other'
            raise harness_error("-c cannot be combined with --suite", fix)
        return _named_campaign(selection.campaign, cwd)
    if selection.suite or (selection.schedules and not campaign_in(cwd, "default")):
        folder = (cwd / (selection.suite or "")).resolve()
        if selection.suite and len(selection.kinds) == 1 and not has_test_folder(folder):
            return Location(cwd, folder, kind=selection.kinds[0])
        return _plain(cwd, folder, selection.kinds)
    if default := campaign_in(cwd, "default"):
        return Location(cwd, cwd, default)
    if selection.flags and selection.flags.verify and not enclosing_project(cwd):
        return Location(cwd, cwd)  # The built-in tests need no suite.
    if not (_is_project(cwd) or enclosing_project(cwd)) and _are_bundled(selection.tests):
        bundled = campaign_in(package_base(), "default")
        return Location(cwd, package_base(), bundled, is_fallback=True)
    return _plain(cwd, cwd, selection.kinds)


def enclosing_project(here: Path) -> Path | None:
    """Return the nearest folder above with a campaign, or else the nearest with a plain suite.

    Return None if `here` is a project itself.
    """
    if _is_project(here):
        return None
    plain = (at for at in here.parents if has_test_folder(at) and (at / "expected").is_dir())
    return next(filter(campaign_names, here.parents), None) or next(plain, None)


def working_folder(here: Path) -> Path:
    """Return the project if `here` is its sql/, expected/ or schedules/, and otherwise `here`.

    Other sub-folders do not count: a job for one part of a tree must not pass on another's tests.
    """
    own = {"expected", "schedules", *(kind.folder for kind in KINDS.values())}
    is_own = here.name in own and enclosing_project(here) == here.parent
    return here.parent if is_own else here


def _is_project(folder: Path) -> bool:
    return has_test_folder(folder) or bool(campaign_names(folder) or pgxs_makefile(folder))


def _named_campaign(name: str, cwd: Path) -> Location:
    path = cwd / name
    if path.name == name and (file := campaign_in(cwd, name)):
        return Location(cwd, cwd, file)
    if path.is_file():
        return named_file(path, cwd)
    shipped = campaign_names(package_base())
    built_in = {BUNDLED if each == "default" else each: each for each in shipped}
    if name in built_in:
        return Location(cwd, package_base(), campaign_in(package_base(), built_in[name]))
    choices = list(dict.fromkeys([*campaign_names(cwd), *built_in]))
    fix = did_you_mean(name, choices, f"name a YAML file, or one of: {', '.join(choices)}")
    raise harness_error(f'there is no campaign "{name}"', fix)


def named_file(path: Path, cwd: Path) -> Location:
    folder = path.parent.resolve()
    root = folder.parent if folder.name == "schedules" else cwd
    return Location(root, root, folder / path.name)


def _plain(cwd: Path, folder: Path, kinds: tuple[str, ...]) -> Location:
    if has_test_folder(folder) or pgxs_makefile(folder):
        is_declared = len(kinds) == 1 and KINDS[kinds[0]].looks_like
        return Location(cwd, folder, kind=kinds[0] if is_declared else None)
    if names := campaign_names(cwd):
        fix = f"pick a campaign with -c: {', '.join(names)}"
    elif (folder / "test/sql").is_dir():
        fix = f"use --suite {folder / 'test'}"
    elif project := enclosing_project(cwd):
        fix = f"run it from the project's root, {project}"
    else:
        fix = f"start one with `pgregress init`, or run pgregress's own suite with -c {BUNDLED}"
    raise harness_error(f"{folder} is not a suite: it has no sql/ folder", fix)


def campaign_in(base: Path, name: str) -> Path | None:
    """Return the file of a campaign. A broken link counts, or the folder would run as plain."""
    files = (base / "schedules" / f"{name}{suffix}" for suffix in (".yaml", ".yml"))
    return next(filter(os.path.lexists, files), None)


def campaign_names(base: Path) -> list[str]:
    files = (base / "schedules").glob("*")
    return sorted(file.stem for file in files if file.suffix in (".yaml", ".yml"))


def _are_bundled(patterns: tuple[str, ...]) -> bool:
    """Return whether all are names of bundled tests. A job in the wrong folder must not pass."""
    return bool(patterns) and all(
        is_safe_name(name)
        and any(of(package_base(), name).is_file() for of in (script_file, spec_file))
        for name in patterns
    )
