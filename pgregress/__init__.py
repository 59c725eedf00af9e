"""pgregress runs golden-file SQL regression tests with pg_regress's semantics.

PYTEST_DONT_REWRITE: pytest would warn if this were imported before it.
"""

from importlib import import_module

TYPE_CHECKING = False  # Type checkers take it for True, and `typing` is slow to import.
if TYPE_CHECKING:
    from pgregress.api import render_script, run
    from pgregress.model.errors import HarnessError, Problem
    from pgregress.model.report import Difference, FileReport, Report, Status
    from pgregress.model.verdicts import Verdict
    from pgregress.render.failures import failure_text

__all__ = [
    "Difference",
    "FileReport",
    "HarnessError",
    "Problem",
    "Report",
    "Status",
    "Verdict",
    "failure_text",
    "render_script",
    "run",
]

# These are loaded on first use, as every command and every pytest session imports this module.
_HOMES = {
    "api": ("render_script", "run"),
    "model.errors": ("HarnessError", "Problem"),
    "model.report": ("Difference", "FileReport", "Report", "Status"),
    "model.verdicts": ("Verdict",),
    "render.failures": ("failure_text",),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{home}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
