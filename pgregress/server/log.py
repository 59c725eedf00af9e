"""This module reads what a private server logged during a run."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from pgregress.host.cache import is_nearly_full
from pgregress.model.errors import Problem
from pgregress.model.text import shown

DATA = "data"  # The cluster is in this folder beside the log.
LINE_PREFIX = "%m %b[%p] %q%a "  # pg_regress uses the same.

# An entry goes on over the lines that start with a tab.
_ENTRY = rb"^[-0-9]{10} [^[\n]*\[(%s)\] (.*(?:\n\t.*)*)"
_ABOUT = re.compile(rb"LOG:  .*\(PID ([0-9]+)\) (was terminated by|exited with exit code (?!1$))")
OVER_LIMIT = "over-limit"  # This file beside the log holds the size limit that was passed.
# This folder beside the log has files that are named WHAT.PID, about processes that went wrong.
REPORTS = "reports"
VALGRIND_REPORT, SANITIZER_REPORT, _CORE = "valgrind", "sanitizer", "core"
CORE_MEGABYTES = 256  # This is the limit for one core file, and for all that a run keeps.
MOST_CORES = 5
# These are SIGILL, SIGTRAP, SIGABRT, SIGBUS, SIGFPE and SIGSEGV, with macOS's number for SIGBUS.
_FAULTED = re.compile(rb"LOG:  .*\(PID ([0-9]+)\) was terminated by signal (?:[4-8]|1[01])\b")
_RULER = "=" * 65 + "\n"  # AddressSanitizer begins a report with this.
_NO_SPACE = b"No space left on device"
_STARTUP_ERROR = re.compile(rb"\b(?:FATAL|PANIC|DETAIL|HINT):  .*|LOG:  (?!starting|listening).*")


class ServerLog(Struct, frozen=True):
    """A ServerLog is one run's part of a log. The default is empty, for a log we cannot see."""

    file: Path | None = None
    start: int = 0  # This run's part begins at this offset.
    earlier_reports: frozenset[Path] = frozenset()  # These were in REPORTS before this run.
    program: Path | None = None  # The server's, for a debugger.

    @classmethod
    def from_now(cls, file: Path, program: Path | None = None) -> "ServerLog":
        start = file.stat().st_size if file.exists() else 0
        return cls(file, start, frozenset(file.with_name(REPORTS).glob("*")), program)

    def from_here(self) -> "ServerLog":
        return replace(self, start=self.file.stat().st_size) if self.file else self

    def text(self) -> bytes:
        return self._read() + "".join(self.memory_errors().values()).encode()

    def lines_about(self, pids: Collection[int]) -> list[str]:
        """Return what these backends logged, and what the postmaster logged of their deaths."""
        if not pids:
            return []
        text, wanted = self._read(), b"|".join(b"%d" % pid for pid in pids)
        entries = list(re.finditer(_ENTRY % wanted, text, re.MULTILINE))
        entries += (entry for pid, entry in _crash_entries(text) if pid in pids)
        entries.sort(key=lambda entry: entry.start())
        return [line for entry in entries for line in shown(entry[0]).split("\n")]

    def crashed_pids(self) -> set[int]:
        """Return the processes whose deaths took the other sessions down."""
        return {pid for pid, _ in _crash_entries(self._read())}

    def faulted_pids(self) -> list[int]:
        """Return the processes that died of a signal which dumps core, in order."""
        entries = _crash_entries(self._read())
        return [pid for pid, entry in entries if _FAULTED.match(entry[2])]

    def memory_errors(self) -> dict[int, str]:
        """Return what Valgrind and the sanitizers reported, by process."""
        found = {}
        for pid, file in self._reports(VALGRIND_REPORT).items():
            if " at 0x" in (text := shown(file.read_bytes())):  # Its warnings have no stack.
                found[pid] = f"Valgrind found a memory error:\n{text}"
        for pid, file in self._reports(SANITIZER_REPORT).items():
            text = shown(file.read_bytes()).partition("Shadow bytes around")[0].removeprefix(_RULER)
            if "runtime error: " not in text:  # Beside ASan, GCC's UBSan writes only its summary.
                places = re.findall(r"SUMMARY: UndefinedBehaviorSanitizer: \S+ (\S+)", text)
                text = "".join(map(self._undefined_behaviour_at, places)) + text
            if "SUMMARY: " in text or "ERROR: " in text or "runtime error: " in text:
                found[pid] = f"A sanitizer found an error:\n{text}"
        return found

    def cores(self) -> dict[int, Path]:
        return self._reports(_CORE)

    def set_cores_aside(self) -> None:
        """Name the last crash's core file for its process, before another crash overwrites it."""
        if not (self.file and (pids := self.faulted_pids())):
            return
        for core in self.file.with_name(DATA).glob("*"):  # Nothing else there is an ELF file.
            with suppress(OSError), core.open("rb") as file:  # Another worker may be moving it.
                if file.read(4) != b"\x7fELF":
                    continue
                pid = next((each for each in pids if str(each) in core.name), pids[-1])
                if len(self.cores()) < MOST_CORES:
                    core.rename(self.file.with_name(REPORTS) / f"{_CORE}.{pid}")
                else:
                    core.unlink()

    def _undefined_behaviour_at(self, place: str) -> str:
        pattern = rf"(?m)^{re.escape(place)}: runtime error: .*\n(?: +#.*\n)*"
        return report[0] if (report := re.search(pattern, shown(self._read()))) else ""

    def _reports(self, what: str) -> dict[int, Path]:
        files = set(self.file.with_name(REPORTS).glob(f"{what}.[0-9]*")) if self.file else set()
        return {int(file.suffix[1:]): file for file in sorted(files - self.earlier_reports)}

    @property
    def is_over_limit(self) -> bool:
        return bool(self.file and self.file.with_name(OVER_LIMIT).exists())

    def lack_of_space(self) -> Problem | None:
        """Return a problem if the server ran out of space, which it may have been unable to log."""
        if self.file and self.is_over_limit:
            mark = self.file.with_name(OVER_LIMIT)
            return Problem(
                f"the private server's files passed its limit of {mark.read_text().strip()} MB",
                "mend the runaway statement, or set PGREGRESS_MAX_CLUSTER_MB or TMPDIR",
            )
        if self.file and (is_nearly_full(self.file.parent) or _NO_SPACE in self._read()):
            return Problem(
                "the private server has run out of disk space",
                "free some, or set TMPDIR to a folder on another disk",
                str(self.file.parent.parent),
            )
        return None

    def startup_failure(self) -> str:
        """Return the log's reason why the server is not up."""
        text = self._read().strip()
        lines = _STARTUP_ERROR.findall(text) if b"FATAL" in text else text.splitlines()
        told = (line for line in lines if not line.endswith(b"database system is shut down"))
        return "\n  ".join(map(shown, list(told)[-8:]))

    def _read(self) -> bytes:
        if not self.file:
            return b""
        with self.file.open("rb") as log:
            log.seek(self.start)
            return log.read()


def core_pattern() -> str:
    """Return how Linux names core files, or "" on another system."""
    with suppress(OSError):
        return Path("/proc/sys/kernel/core_pattern").read_text().strip()
    return ""


def _crash_entries(text: bytes) -> Iterator[tuple[int, re.Match[bytes]]]:
    """Yield the pid of a crashed process with each of the postmaster's entries about it."""
    if b"(PID " not in text:
        return
    blamed: dict[bytes, int] = {}  # Each writer's DETAIL concerns the pid that it last named.
    for entry in re.finditer(_ENTRY % rb"[0-9]+", text, re.MULTILINE):
        writer, message = entry.groups()
        if about := _ABOUT.match(message):
            blamed[writer] = int(about[1])
        elif not message.startswith(b"DETAIL:"):
            blamed.pop(writer, None)
        if writer in blamed:
            yield blamed[writer], entry
