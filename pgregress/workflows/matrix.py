"""`--pg 15,16,17,18`: one plan on several PostgreSQL versions, each leg a run of its own."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pgregress.engine.executor import execute_or_record
from pgregress.engine.finish import Run
from pgregress.model.errors import harness_error
from pgregress.model.options import Options
from pgregress.model.plan import Plan
from pgregress.model.policy import Policy
from pgregress.model.progress import Progress
from pgregress.psql.versions import NEWEST, OLDEST_MAJOR
from pgregress.runs.folder import mark_latest
from pgregress.server.factory import check_flags
from pgregress.server.installations import check_version, is_version

_LEG_FOLDER = re.compile(r"pg[0-9.]+")


def legs_of(options: Options) -> list[str]:
    """The versions that --pg names. A mistake shows now, and not after the legs before it."""
    check_flags(options)
    if options.out:
        _check_out(options.out)
    if options.bindir:
        raise harness_error("--bindir names one server, so --pg cannot choose among several")
    words = [word.strip().lower() for word in (options.pg or "").split(",") if word.strip()]
    every = [str(major) for major in range(OLDEST_MAJOR, NEWEST.major + 1)]
    legs = list(
        dict.fromkeys(leg for word in words for leg in (every if word == "all" else [word]))
    )
    for leg in legs:
        check_version(leg)
    if not legs:
        raise harness_error("--pg names no version", "write --pg 17,18 or --pg all")
    return legs


def allowed_to_fail(legs: Sequence[str], wishes: Sequence[str]) -> set[str]:
    allowed = set()
    for wish in (word.strip() for each in wishes for word in each.split(",")):
        if not (meant := [leg for leg in legs if is_version(leg, wish)]):
            raise harness_error(
                f'--allow-failure "{wish}" is none of the versions to run: {", ".join(legs)}'
            )
        allowed.update(meant)
    return allowed


def run_leg(plan: Plan, options: Options, progress: Progress, policy: Policy, leg: str) -> Run:
    """A version whose server cannot be had is an invalid run, so that the others go on."""
    own = replace(
        options,
        pg=leg,
        out=options.out and options.out / f"pg{leg}",
    )
    return execute_or_record(plan, own, progress, replace(policy, becomes_latest=False))


def conclude_matrix(plan: Plan, runs: Mapping[str, Run], allowed: Collection[str]) -> int:
    """Returns the exit code. `latest` becomes the first leg that fails the matrix, or the last."""
    gating = [run for leg, run in runs.items() if leg not in allowed]
    failing = (run for run in (*gating, *runs.values()) if run.report.exit_code)
    mark_latest(plan.root, next(failing, list(runs.values())[-1]).folder)
    return max((run.report.exit_code for run in gating), default=0)


def _check_out(out: Path) -> None:
    if out.is_dir() and not all(map(_LEG_FOLDER.fullmatch, os.listdir(out))):
        raise harness_error(
            "this folder holds more than the runs of a version matrix",
            "give --out a new or empty folder",
            out,
        )
