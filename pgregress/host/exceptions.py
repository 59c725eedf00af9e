"""This module turns any exception, in the main process or a worker, into problems to report."""

import errno
import os
import traceback

from msgspec.structs import replace

from pgregress.host.cache import cache_folder, cache_root, is_nearly_full
from pgregress.model.errors import INTERRUPTED, HarnessError, Problem
from pgregress.model.text import digest
from pgregress.wire.errors import NeverReady, WireError


def problems_of(error: BaseException) -> tuple[Problem, ...]:
    match error:
        case HarnessError():
            return error.problems
        case KeyboardInterrupt():
            return (INTERRUPTED,)
        case BrokenPipeError():
            return (Problem("stopped, as nothing reads its output any more"),)
        case OSError(errno=errno.ENOSPC, filename=None):
            return (replace(Problem.of_os_error(error), file=_full_folder()),)
        case OSError():
            return (Problem.of_os_error(error),)
        case MemoryError():
            return (Problem("out of memory"),)
        case NeverReady():
            cause = "the endpoint sends no ReadyForQuery after an error, so a client waits for ever"
            return (Problem(cause, "have it end every answer with ReadyForQuery"),)
        case WireError():
            return (Problem(f"the endpoint failed outside any test: {error}"),)
    return (_unforeseen(error),)


def _full_folder() -> str:
    """Guess which folder is full, because a failed write does not name its file."""
    places = (os.getcwd(), cache_root(), os.environ.get("TMPDIR") or "/tmp")
    return next((str(place) for place in places if is_nearly_full(place)), "")


def _unforeseen(error: BaseException) -> Problem:
    frames = traceback.extract_tb(error.__traceback__)
    places = [f"{frame.filename}:{frame.lineno}" for frame in frames]
    try:
        # The name depends on where it happened, so a bug that every test meets leaves one file.
        file = cache_folder("errors") / f"{digest(repr(places).encode())}.txt"
        file.write_text("".join(traceback.format_exception(error)), "utf-8", "backslashreplace")
        details = f"the details in {file}"
    except (OSError, HarnessError):
        details = f"its place, {places[-1]}"
    said = str(error).partition("\n")[0][:200]
    return Problem(
        f"unexpected {type(error).__name__}: {said}".removesuffix(": "),
        f"this is a bug in pgregress; please report it with {details}",
    )
