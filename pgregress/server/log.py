"""This module reads what a private server logged during a run."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from pgregress.host.cache import is_nearly_full
from pgregress.model.errors import Problem
from pgregress.model.text import shown

LINE_PREFIX = "%m %b[%p] %q%a "  # pg_regress uses the same.

# An entry goes on over the lines that start with a tab.
_ENTRY = rb"^[-0-9]{10} [^[\n]*\[(%s)\] (.*(?:\n\t.*)*)"
_ABOUT = re.compile(rb"LOG:  .*\(PID ([0-9]+)\) (was terminated by|exited with exit code (?!1$))")
OVER_LIMIT = "over-limit"  # This file beside the log holds the size limit that was passed.
_NO_SPACE = b"No space left on device"
_STARTUP_ERROR = re.compile(rb"\b(?:FATAL|PANIC|DETAIL|HINT):  .*|LOG:  (?!starting|listening).*")


@dataclass(frozen=True, slots=True)
class ServerLog:
    """A ServerLog is one run's part of a log. The default is empty, for a log we cannot see."""

    file: Path | None = None
    start: int = 0  # This run's part begins at this offset.
    valgrind_folder: Path | None = None
    earlier_reports: frozenset[Path] = frozenset()  # Valgrind wrote these before this run.

    @classmethod
    def from_now(cls, file: Path, valgrind_folder: Path) -> "ServerLog":
        start = file.stat().st_size if file.exists() else 0
        return cls(file, start, valgrind_folder, frozenset(valgrind_folder.glob("*")))

    def from_here(self) -> "ServerLog":
        return replace(self, start=self.file.stat().st_size) if self.file else self

    def text(self) -> bytes:
        return self._read() + "".join(self.valgrind_findings().values()).encode()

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

    def valgrind_findings(self) -> dict[int, str]:
        """Return Memcheck's reports, by process."""
        files = set(self.valgrind_folder.glob("[0-9]*.log")) if self.valgrind_folder else set()
        recent = sorted(files - self.earlier_reports)
        reports = {int(file.stem): shown(file.read_bytes()) for file in recent}
        # Valgrind's warnings about itself come with no stack.
        return {pid: text for pid, text in reports.items() if " at 0x" in text}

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
