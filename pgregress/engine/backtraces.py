"""This module gives each test that crashed its backend's backtrace, or says how to get one."""

import re
import shlex
import shutil
from contextlib import suppress
from pathlib import Path

from pgregress.engine.job import Outcome
from pgregress.host.processes import run_briefly
from pgregress.model.errors import HarnessError, Problem
from pgregress.model.text import shown
from pgregress.server.log import CORE_MEGABYTES, MOST_CORES, ServerLog, core_pattern

_FRAMES = 40
# gdb is to run no script that it finds, and to fetch nothing.
_GDB = ("gdb", "-nx", "-batch", "-iex", "set auto-load off", "-iex", "set debuginfod enabled off")
_FOLDER = "cores"


def add_backtraces(log: ServerLog, outcomes: list[Outcome], folder: Path) -> list[Problem]:
    """Keep the cores in the run's `folder`. Return warnings about processes that ran no test."""
    log.set_cores_aside()
    warnings, cores, reported = [], log.cores(), log.memory_errors()
    for pid in log.faulted_pids():
        owner = next((each.file for each in outcomes if pid in each.backend_pids), None)
        # AddressSanitizer writes a report in the place of a core file.
        if (owner and owner.backtrace) or (pid not in cores and (pid in reported or not owner)):
            continue
        lines = _examine(cores[pid], pid, log, folder) if pid in cores else [_no_core(pid, cores)]
        if owner:
            owner.backtrace = lines
        else:
            warnings.append(Problem("\n  ".join([f"server process {pid} crashed:", *lines])))
    return warnings


def _examine(core: Path, pid: int, log: ServerLog, folder: Path) -> list[str]:
    lines = ["To see a backtrace here, install gdb."]
    if shutil.which("gdb"):
        said = ""
        with suppress(HarnessError):
            command = [*_GDB, "-ex", f"backtrace {_FRAMES}", str(log.program), str(core)]
            said = shown(run_briefly(command).stdout)
        # gdb prints the innermost frame once more when it opens the core.
        frames = re.findall(r"(?m)^#[0-9]+ .*", said[said.rfind("\n#0 ") :])
        lines = [line[:300] for line in frames] or ["gdb could not read the core file."]
        if f"LWP {pid}" not in said and frames:  # Two crashes at once write to one file.
            return ["Another process that crashed at the same time overwrote the core file."]
    kept = folder / _FOLDER / core.name
    taken = sum(each.stat().st_size for each in (core, *kept.parent.glob("*")))
    if taken > CORE_MEGABYTES << 20:
        return [*lines, f"The core file is not kept, as a run keeps {CORE_MEGABYTES} MB of them."]
    kept.parent.mkdir(exist_ok=True)
    shutil.copy(core, kept)  # Only its owner may read it, as it holds the environment.
    return [*lines, f"Open it with: {shlex.join(['gdb', str(log.program), str(kept)])}"]


def _no_core(pid: int, cores: dict[int, Path]) -> str:
    pattern = core_pattern()
    if len(cores) >= MOST_CORES:
        return f"Only a run's first {MOST_CORES} crashes are examined; run this test alone."
    if "systemd-coredump" in pattern:
        return f"systemd has the core file; open it with: coredumpctl gdb {pid}"
    if pattern[:1] in ("/", "|", "@"):
        return (
            f'Core files go to "{pattern}" here. For a backtrace, run `ulimit -c unlimited` and '
            "look there, or have root run `sysctl kernel.core_pattern=core`."
        )
    if pattern:
        return "No core file was written. For a backtrace, raise the hard limit, `ulimit -H -c`."
    return "For a backtrace, run `pgregress server start`, and attach a debugger to the backend."
