"""The project that a command means, when it is given in one of the project's sub-folders."""

from pathlib import Path

_OWN_FOLDERS = ("sql", "expected", "schedules")


def enclosing_project(here: Path) -> Path | None:
    """The nearest folder above with a campaign, else with a plain suite. None if `here` is one."""
    if _has_campaign(here) or (here / "sql").is_dir():
        return None
    plain = (each for each in here.parents if _has_suite(each))
    return next(filter(_has_campaign, here.parents), None) or next(plain, None)


def working_folder(here: Path) -> Path:
    """From a suite's own folders, its project.

    No other sub-folder leads there: a job for one part of a tree must not pass on another's tests.
    """
    is_own = here.name in _OWN_FOLDERS and enclosing_project(here) == here.parent
    return here.parent if is_own else here


def _has_campaign(folder: Path) -> bool:
    return any(folder.glob("schedules/*.y*ml"))


def _has_suite(folder: Path) -> bool:
    return (folder / "sql").is_dir() and (folder / "expected").is_dir()
