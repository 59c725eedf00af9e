"""Errors as data: a place, a cause and a fix."""

import errno
from dataclasses import dataclass

_FIXES: dict[int | None, str] = {
    errno.ENOSPC: "free some space on that disk",
    errno.EMFILE: "raise `ulimit -n`, or run fewer tests at once with -j",
}


@dataclass(frozen=True, slots=True)
class Problem:
    """Something that keeps the harness from doing its job; never a test difference."""

    cause: str
    fix: str = ""
    file: str = ""
    line: int = 0

    @classmethod
    def of_os_error(cls, error: OSError) -> "Problem":
        return cls(
            error.strerror or str(error), _FIXES.get(error.errno, ""), str(error.filename or "")
        )

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file

    def __str__(self) -> str:
        text = f"{self.place}: {self.cause}" if self.file else self.cause
        return f"{text}\n  fix: {self.fix}" if self.fix else text


class HarnessError(Exception):
    """Ends a command with exit code 2, listing every problem found."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


def harness_error(cause: str, fix: str = "", file: object = "", line: int = 0) -> HarnessError:
    """The error for a single problem."""
    return HarnessError(Problem(cause, fix, str(file), line))
