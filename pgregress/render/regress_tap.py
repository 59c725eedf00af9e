"""This module prints as pg_regress does: TAP on standard output, diagnostics on standard error."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from pgregress.model.errors import Problem
from pgregress.model.report import FileReport
from pgregress.render.escape import for_terminal
from pgregress.render.style import echo, is_terminal

_NUMBER_WIDTH = 12
_NAME_WIDTH = 36


class RegressTap:
    """A RegressTap also appends both streams to the file `copy`, once that is set."""

    def __init__(self) -> None:
        self.copy: Path | None = None
        self._count = self._failed = 0

    def note(self, text: str) -> None:
        self._write(f"# {text}")

    def diagnose(self, text: str) -> None:
        self._write("# " + text.replace("\n", "\n# "), err=True)

    def group(self, finished: Sequence[str], batch: int) -> None:
        batches = f", in groups of {batch}" if 0 < batch < len(finished) else ""
        self.note(f"parallel group ({len(finished)} tests{batches}):  {' '.join(finished)}")

    def test(self, file: FileReport, in_group: bool) -> None:
        self._count += 1
        self._failed += not file.passed
        point = f"{'ok' if file.passed else 'not ok'} {self._count}".ljust(_NUMBER_WIDTH)
        name = os.fsdecode(os.fsencode(file.name).ljust(_NAME_WIDTH))  # pg_regress pads by bytes.
        self._write(f"{point} {'+' if in_group else '-'} {name} {file.seconds * 1000:8.0f} ms")
        if file.exit_status > 0:
            self.diagnose(f"(test process exited with exit code {file.exit_status})")
        elif file.exit_status:
            self.diagnose(f"(test process was terminated by signal {-file.exit_status})")

    def summary(self, diffs: Path | None) -> None:
        self._write(f"1..{self._count}")
        if self._failed:
            self.diagnose(f"{self._failed} of {self._count} tests failed.")
        else:
            self.note(f"All {self._count} tests passed.")
        if diffs:
            self.diagnose(
                "The differences that caused some tests to fail can be viewed in the file "
                f'"{diffs}".\nA copy of the test summary that you see above is saved in the file '
                f'"{self.copy}".'
            )

    def aside(self, text: str) -> None:
        """Print what pg_regress's helper programs would say. It is left out of the copy."""
        echo(for_terminal(text), err=True)

    def hint(self, text: str) -> None:
        """Print only on a terminal, so that a log stays as pg_regress would write it."""
        if is_terminal(sys.stderr):
            self.aside(f"# {text}")

    def bail_out(self, problems: Sequence[Problem]) -> None:
        """Give up. As in pg_regress, the copy has no newline after the reason or "Bail out!"."""
        reason = "# " + "\n".join(map(str, problems)).replace("\n", "\n# ")
        self.aside(reason)
        print("Bail out!", end="\n" if is_terminal(sys.stdout) else "", flush=True)
        self._keep(f"{reason}Bail out!")

    def _write(self, line: str, err: bool = False) -> None:
        echo(for_terminal(line), err)
        self._keep(line + "\n")

    def _keep(self, text: str) -> None:
        if self.copy:
            with self.copy.open("ab") as file:
                file.write(os.fsencode(text))
