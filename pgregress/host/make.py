"""This module recognises a PGXS Makefile, and runs make on it for one installation."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pgregress.host.installations import Installation
from pgregress.host.processes import run_briefly
from pgregress.model.errors import HarnessError, harness_error
from pgregress.model.text import shown

_NAMES = ("GNUmakefile", "makefile", "Makefile")
# These are compiled on use, as most suites have no Makefile.
_USES_PGXS = r"(?m)^[^#\n]*(?:\s--pgxs\b|include\s+\S*(?:\bPGXS\b|/pgxs\.mk))"
_INCLUDE = r"(?m)^ *[-s]?include[ \t]+([^#\0\n]*)"
_ONLY_ASSIGNMENTS = r"(?m)(?>\s*+(?:#.*|\w+ *[:+?]?=(?>\\\n|[^$\n])*+)$)++\s*"
# An outer make's flags would apply to ours, and libpq's variables would lead to the user's server.
NOT_PASSED_ON = re.compile(r"MAKE|MFLAGS|PG(HOST|PORT|USER|DATABASE|SERVICE|PASS|REGRESS_)").match
_NO_SERVER = "/nonexistent"
_ERROR_LINES = 25


class MakeUnavailable(HarnessError):
    """This machine lacks make, or the installation lacks PGXS."""


def pgxs_makefile(folder: Path) -> Path | None:
    """Return the folder's Makefile if it is written for PGXS. No other Makefile is ever run."""
    file = next(filter(os.path.isfile, (folder / name for name in _NAMES)), None)
    if file and (
        any(re.search(_USES_PGXS, each) for each in _texts(file)) or _only_lists_tests(file)
    ):
        return file
    return None


def _only_lists_tests(file: Path) -> bool:
    """Return whether a Makefile sets REGRESS, and has nothing in it that could be run."""
    text = next(_texts(file))
    return "REGRESS" in text and bool(re.fullmatch(_ONLY_ASSIGNMENTS, text))


def _texts(makefile: Path) -> Iterator[str]:
    """Yield the text of a Makefile, and of the files that it includes by a plain path."""
    files = [makefile]
    for file in files:
        yield (text := file.read_text("utf-8-sig", "replace"))
        for name in " ".join(re.findall(_INCLUDE, text)).split():
            path = Path(os.path.normpath(makefile.parent / name.removeprefix("$(srcdir)/")))
            if path not in files and os.path.isfile(path):
                files.append(path)


class Make(NamedTuple):
    makefile: Path
    installation: Installation

    def check(self) -> None:
        """Raise unless make and PGXS are there."""
        if not _program():
            cause, fix = "this PGXS Makefile needs GNU make, which is not on PATH", "install it"
        elif not self._pgxs.is_file():
            cause = f"this Makefile needs PGXS, which {self.installation.bindir} comes without"
            fix = "install its development package, or choose another server with --pg or --bindir"
        else:
            return
        raise MakeUnavailable(*harness_error(cause, fix, self.makefile).problems)

    @property
    def variables(self) -> dict[str, str]:
        return {"PG_CONFIG": str(self.installation.bindir / "pg_config"), "USE_PGXS": "1"}

    @property
    def env(self) -> dict[str, str]:
        """Return an environment in which a Makefile finds this installation, and no server."""
        env = {name: value for name, value in os.environ.items() if not NOT_PASSED_ON(name)}
        path = f"{self.installation.bindir}{os.pathsep}{env.get('PATH', os.defpath)}"
        return env | {"PATH": path, "PGHOST": _NO_SERVER, "LANGUAGE": "C", "PGXS": str(self._pgxs)}

    def attempt(
        self, *arguments: str, rules: str = "", timeout: float | None = None
    ) -> "subprocess.CompletedProcess[bytes]":
        """Run make, which reads `rules` after the Makefile. Both of its streams are in `stdout`."""
        if _only_lists_tests(self.makefile):
            rules = f"include $(PGXS)\n{rules}"
        command = [_program() or "make", "-f", self.makefile.name, *(["-f", "-"] if rules else [])]
        return run_briefly(
            [*command, *map("=".join, self.variables.items()), *arguments],
            cwd=self.makefile.parent,
            env=self.env,
            timeout=timeout,
            input=rules.encode(),
            stdin=None,
            capture_output=False,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )

    @property
    def _pgxs(self) -> Path:
        return (self.installation.pkglibdir or Path(_NO_SERVER)) / "pgxs/src/makefiles/pgxs.mk"


def last_words(done: "subprocess.CompletedProcess[bytes]") -> str:
    """Return the end of what make printed, indented for a message."""
    return "".join(f"\n  {line[:300]}" for line in shown(done.stdout).splitlines()[-_ERROR_LINES:])


def _program() -> str | None:
    return shutil.which("gmake") or shutil.which("make")
