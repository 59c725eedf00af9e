"""This module starts a server so that a crash leaves a core file, and a sanitizer a report."""

import os
import re
import shlex
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import product
from pathlib import Path

from pgregress.host.account import server_account
from pgregress.host.cache import shared_cache_folder
from pgregress.host.processes import run_briefly
from pgregress.model.errors import Problem
from pgregress.server.log import CORE_MEGABYTES, SANITIZER_REPORT, core_pattern

_SANITIZED = re.compile(rb"__asan_init|__ubsan_handle").search
_ADDRESS_SANITIZER = re.compile(rb"(?m)^\s*lib(?:asan|clang_rt\.asan)\S* => (/.*) \(0x")
# A server frees little before it exits, and it measures its stack by its variables' addresses.
_ASAN_DEFAULTS = "detect_leaks=0:detect_stack_use_after_return=0:abort_on_error=1"
_STARTER = b"""void __asan_init(void);
__attribute__((constructor)) static void start(void) { __asan_init(); }"""
_UBSAN_DEFAULTS = "print_stacktrace=1:print_summary=1:report_error_type=1"
# These bits of /proc/PID/coredump_filter leave shared memory out, which is most of a backend.
_PRIVATE_MEMORY = "0x31"


def sanitizer_runtime(libraries: Iterable[Path]) -> str:
    """Return what LD_PRELOAD must begin with if one of these libraries uses AddressSanitizer."""
    for library in libraries if sys.platform == "linux" else ():
        if b"__asan_init" in library.read_bytes():
            with suppress(OSError):
                if found := _ADDRESS_SANITIZER.search(run_briefly(["ldd", library]).stdout):
                    return f"{os.fsdecode(found[1])} {_early_starter()}"
    return ""


def _early_starter() -> Path | str:
    """Return a library that starts AddressSanitizer before any other library's constructor.

    Otherwise it starts at the first malloc. In Debian's servers that is one inside bindtextdomain,
    whose lock it then breaks, and the server hangs.
    """
    account = server_account()
    library = shared_cache_folder("builds", account) / "asan-first.so"
    if not library.exists():
        draft = library.with_suffix(f".{os.getpid()}")
        command = ["cc", "-shared", "-fPIC", "-Wl,-z,initfirst", "-xc", "-", "-o", str(draft)]
        with suppress(OSError):
            run_briefly(command, input=_STARTER, stdin=None)
            account.let_read(draft)
            draft.rename(library)
    return library if library.exists() else ""


def lost_sanitizers(folders: Iterable[Path], libraries: Iterable[Path]) -> Iterator[Problem]:
    """Warn where the user's own build of a library has a sanitizer, and ours has none."""
    for folder, ours in product(folders, libraries):
        theirs = folder / ours.name
        if (
            theirs.is_file()
            and _SANITIZED(theirs.read_bytes())
            and not _SANITIZED(ours.read_bytes())
        ):
            cause = "this was built with a sanitizer, but the library under test was not"
            yield Problem(cause, "put the -fsanitize flag in COPT or the Makefile", str(theirs))


def sanitizer_options(env: Mapping[str, str], reports: Path) -> dict[str, str]:
    """Return the variables that send reports to that folder. The user's other options stay."""
    place = f'log_path="{reports / SANITIZER_REPORT}":log_exe_name=0'
    defaults = {"ASAN_OPTIONS": _ASAN_DEFAULTS, "UBSAN_OPTIONS": _UBSAN_DEFAULTS}
    return {name: f"{own}:{env.get(name, '')}:{place}" for name, own in defaults.items()}


def debuggable(command: list[str], runtime: str) -> list[str]:
    """Return the command, changed to dump core in its own folder and to load `runtime` first."""
    steps = [f'export LD_PRELOAD={shlex.quote(runtime)}" $LD_PRELOAD"'] if runtime else []
    if core_pattern()[:1] not in ("", "/", "|", "@"):  # Elsewhere we could not clear cores away.
        limit = f"ulimit -S -c {CORE_MEGABYTES * 2048} || ulimit -S -c $(ulimit -H -c)"
        steps.append(f"{{ {limit}; echo {_PRIVATE_MEMORY} >/proc/self/coredump_filter; }} 2>&-")
    return ["/bin/sh", "-c", "; ".join([*steps, 'exec "$@"']), "sh", *command] if steps else command
