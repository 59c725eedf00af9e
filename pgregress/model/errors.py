"""Errors are data, with a place, a cause and a fix."""

import errno
import re
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import force_setattr

_FIXES: dict[int | None, str] = {
    errno.ENOSPC: "free some space on that disk",
    errno.EMFILE: "raise `ulimit -n`, or run fewer tests at once with -j",
}


# A path has lost one of a URI's slashes. A password may hold any character, even an @.
_PASSWORD = re.compile(
    r"(?i)((?:\b[a-z]+://|\bpostgres(?:ql)?:/)[^:/\s]*:)\S*(?=@)"
    r"|(\bpassword\s*=\s*)(?:'(?:\\.|[^'\\])*'|\S+)"
)


def without_passwords(text: str) -> str:
    """Return `text` with the password of each URI and connection string in it hidden."""
    return _PASSWORD.sub(lambda match: f"{match[1] or match[2]}***", text)


class Problem(Struct, frozen=True):
    """A Problem keeps pgregress from doing its job. It is never a test's difference."""

    cause: str
    fix: str = ""
    file: str = ""
    line: int = 0

    def __post_init__(self) -> None:
        # Messages quote what the user typed, which may be a DSN in the wrong place.
        for name in ("cause", "fix", "file"):
            force_setattr(self, name, without_passwords(getattr(self, name)))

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


INTERRUPTED = Problem("interrupted")


class BadValue(ValueError):
    """A BadValue is raised by the parser of a flag or a key, and says how to mend the value."""

    def __init__(self, cause: str, fix: str = "") -> None:
        super().__init__(cause)
        self.fix = fix


class HarnessError(Exception):
    """A HarnessError ends a command with exit code 2, and lists every problem that was found."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


def harness_error(cause: str, fix: str = "", file: object = "", line: int = 0) -> HarnessError:
    """Return the error for a single problem."""
    return HarnessError(Problem(cause, fix, str(file), line))


def raise_problems(problems: Iterable[Problem]) -> None:
    """Raise one HarnessError that lists the problems, if there are any."""
    if found := list(problems):
        raise HarnessError(*found)
