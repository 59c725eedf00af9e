"""This module runs a plan on several versions, as in `--pg 17,18`. Each leg is a run of its own."""

import os
import re
from collections.abc import Callable, Collection, Mapping, Sequence

from msgspec.structs import replace

from pgregress.engine.executor import execute_or_record, record_failure
from pgregress.engine.finish import Run
from pgregress.host.installations import check_version, is_version
from pgregress.model.errors import HarnessError, harness_error
from pgregress.model.options import Options, Selection
from pgregress.model.plan import Plan
from pgregress.model.policy import Policy
from pgregress.model.progress import Progress
from pgregress.psql.versions import NEWEST, OLDEST_MAJOR
from pgregress.runs.folder import mark_latest
from pgregress.server.factory import check_flags

_is_leg_folder = re.compile(r"pg[0-9.]+").fullmatch


def is_matrix(options: Options, allow_failure: Sequence[str]) -> bool:
    versions = (options.pg or "").strip().lower()
    return bool(allow_failure) or "," in versions or versions == "all"


def legs_of(options: Options) -> list[str]:
    """Return the versions that --pg names. A mistake is raised now, before any leg has run."""
    check_flags(options)
    if (out := options.out) and out.is_dir() and not all(map(_is_leg_folder, os.listdir(out))):
        cause = "this folder holds more than the runs of a version matrix"
        raise harness_error(cause, "give --out a new or empty folder", out)
    if options.bindir:
        raise harness_error("--bindir names one server, so --pg cannot choose among several")
    words = [word.strip().lower() for word in (options.pg or "").split(",") if word.strip()]
    every = [str(major) for major in range(OLDEST_MAJOR, NEWEST.major + 1)]
    legs = dict.fromkeys(leg for word in words for leg in (every if word == "all" else [word]))
    for leg in legs:
        check_version(leg)
    if not legs:
        raise harness_error("--pg names no version", "write --pg 17,18 or --pg all")
    return list(legs)


def allowed_to_fail(legs: Sequence[str], values: Sequence[str]) -> set[str]:
    """Return the legs that the values of --allow-failure name."""
    allowed = set()
    for version in (word.strip() for each in values for word in each.split(",")):
        if not (meant := [leg for leg in legs if is_version(leg, version)]):
            cause = f'--allow-failure "{version}" is none of the versions to run: {", ".join(legs)}'
            raise harness_error(cause)
        allowed.update(meant)
    return allowed


def for_first_leg(selection: Selection) -> Selection:
    """Return the selection for one version, which is all that a Makefile can be asked about."""
    flags = selection.flags
    return _for_leg(selection, legs_of(flags)[0]) if flags and is_matrix(flags, ()) else selection


def plan_for_leg(planner: Callable[[Selection], Plan], selection: Selection, leg: str) -> Plan:
    return planner(_for_leg(selection, leg))


def _for_leg(selection: Selection, leg: str) -> Selection:
    return replace(selection, flags=replace(selection.flags or Options(), pg=leg))


def run_leg(
    plan: Plan,
    plan_leg: Callable[[str], Plan],
    options: Options,
    progress: Progress,
    policy: Policy,
    leg: str,
) -> Run:
    """Run one version. If it cannot begin, the run is invalid and the others go on."""
    own = replace(options, pg=leg, out=options.out and options.out / f"pg{leg}")
    policy = replace(policy, becomes_latest=False)
    try:
        plan = plan_leg(leg) if plan.makefile else plan
    except HarnessError as error:
        return record_failure(plan, policy, own.out, error)
    return execute_or_record(plan, own, progress, policy)


def conclude_matrix(plan: Plan, runs: Mapping[str, Run], allowed: Collection[str]) -> int:
    """Return the exit code, and point `latest` at the first leg that failed, or else the last."""
    gating = [run for leg, run in runs.items() if leg not in allowed]
    failing = (run for run in (*gating, *runs.values()) if run.report.exit_code)
    mark_latest(plan.root, next(failing, list(runs.values())[-1]).folder)
    return max((run.report.exit_code for run in gating), default=0)
