"""This module reads pg_regress's command line, for `compat` and for what a Makefile would run.

Makefiles count on getopt's habits, such as shortened flags.
"""

import getopt
import os
import re
from collections.abc import Sequence
from pathlib import Path

from pgregress.model.errors import harness_error
from pgregress.model.options import DEFAULT_DBNAME, ISOLATION_DBNAME, parse_duration
from pgregress.model.regress_flags import RegressFlags

FLAGS = {
    "inputdir=DIR": "Where sql/, expected/ and resultmap are.  [default: .]",
    "outputdir=DIR": "Where results/ and regression.* go.  [default: .]",
    "expecteddir=DIR": "Where to look for expected/ first.  [default: .]",
    "dlpath=DIR": "Set PG_LIBDIR for the tests.",
    "bindir=DIR": "Where PostgreSQL's programs are. If empty, PATH is searched.",
    "schedule=FILE": "Run this schedule, before any TEST. Repeatable.",
    "max-connections=N": "Run a parallel group in batches of N.",
    "max-concurrent-tests=N": "Abort at a parallel group of more than N.",
    "host=HOST": "The server's host.",
    "port=PORT": "The server's port.",
    "user=USER": "The user to connect as.",
    "temp-instance=DIR": "Start a private server. Its cluster, DIR/data, stays after a failure.",
    "temp-config=FILE": "Settings for the private server. Repeatable.",
    "extension-dir=DIR": "Use the extension in DIR on the private server. Repeatable.",
    "debug": "Turn on the private server's debug logging.",
    "dbname=NAMES": "Drop and create these databases; tests use the first.  [default: regression]",
    "create-role=NAMES": "Drop and create these roles. Repeatable.",
    "load-extension=NAME": "Create this extension in each database. Repeatable.",
    "encoding=NAME": "The databases' encoding, and the client's.",
    "no-locale": "Use the C locale.",
    "use-existing": "Drop and create nothing.",
    "launcher=COMMAND": "Run each test with a real psql, started through this command.",
    "client=builtin|psql": "Run every test with a real psql, not just those that need one.",
    "timeout=DURATION": "The time limit for each statement.  [default: none]",
    "isolation": "Act as pg_isolation_regress, and run specs/NAME.spec.",
    "blocked-after=DURATION": "Treat a spec's step as blocked once it is silent this long.",
    "config-auth=DIR": "Do nothing, as pg_regress does outside Windows.",
    "version": "Show the version and exit (also -V).",
    "help": "Show this message and exit (also -h).",
}

Given = dict[str, list[str]]  # Each flag's values, in order.


def split_command(words: Sequence[str], fix: str) -> tuple[Given, list[str]]:
    """Return the flags and the tests' names. `fix` is the advice for a flag that is wrong."""
    try:
        pairs, tests = getopt.gnu_getopt(words, "hV", [re.sub("=.*", "=", each) for each in FLAGS])
    except getopt.GetoptError as error:
        raise harness_error(error.msg, fix) from None
    given: Given = {}
    for flag, value in pairs:
        given.setdefault(flag.lstrip("-"), []).append(value)
    return given, tests


def regress_flags(given: Given, tests: list[str], cwd: Path) -> RegressFlags:
    last = {flag: values[-1] for flag, values in given.items()}

    def folder(flag: str) -> Path | None:
        return Path(os.path.abspath(cwd / last[flag])) if last.get(flag) else None

    if last.get("client", "psql") not in ("builtin", "psql"):
        raise harness_error(f'--client is builtin or psql, not "{last["client"]}"')
    is_isolation = "isolation" in given
    if is_isolation and last.get("launcher"):
        raise harness_error("--launcher has no program to launch, as pgregress runs specs itself")
    # isolationtester allows a step twice this variable's seconds.
    step_limit = 2 * _number(os.environ.get("PG_TEST_TIMEOUT_DEFAULT", "180"))
    try:
        timeout = parse_duration(last.get("timeout", str(step_limit if is_isolation else 0)))
        blocked_after = parse_duration(last.get("blocked-after", "0"))
    except ValueError as error:
        raise harness_error(str(error)) from None
    return RegressFlags(
        cwd=cwd,
        inputdir=folder("inputdir") or cwd,
        outputdir=folder("outputdir") or cwd,
        expecteddir=folder("expecteddir"),
        dlpath=folder("dlpath"),
        bindir=folder("bindir"),
        schedules=tuple(given.get("schedule", ())),
        tests=tuple(tests),
        max_connections=_number(last.get("max-connections", "")),
        max_concurrent_tests=_number(last.get("max-concurrent-tests", "")),
        host=last.get("host"),
        port=_number(last["port"]) if "port" in last else None,
        user=last.get("user"),
        temp_instance=folder("temp-instance") or (cwd if "temp-instance" in given else None),
        temp_configs=tuple(given.get("temp-config", ())),
        debug="debug" in given,
        use_existing="use-existing" in given,
        dbnames=_listed([last.get("dbname", ISOLATION_DBNAME if is_isolation else DEFAULT_DBNAME)]),
        roles=_listed(given.get("create-role", ())),
        extensions=tuple(given.get("load-extension", ())),
        encoding=last.get("encoding"),
        no_locale="no-locale" in given,
        launcher=last.get("launcher"),
        real_psql=last.get("client") == "psql" or bool(last.get("launcher")),
        timeout=timeout,
        extension_dirs=tuple(cwd / each for each in given.get("extension-dir", ())),
        isolation=is_isolation,
        blocked_after=blocked_after,
    )


def _number(text: str) -> int:
    """Read a number as pg_regress does: text that is no number is 0, which means no limit."""
    digits = re.match(r"\s*\+?([0-9]{1,9})", text)
    return int(digits[1]) if digits else 0


def _listed(values: Sequence[str]) -> tuple[str, ...]:
    return tuple(name for value in values for name in value.split(",") if name)
