"""accept.json records what was accepted and rejected of a run, so that a review can resume."""

import json
import os
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from pgregress.host.files import write_atomically
from pgregress.model.report import Report
from pgregress.model.review import History

LEDGER = "accept.json"
FORMAT = 1


class Ledger(Struct):
    run: str  # Which run it is about, as --out gives one folder to many runs.
    format: int = FORMAT
    tests: dict[str, History] = {}


def load_ledger(folder: Path, report: Report) -> Ledger:
    """Return the run's ledger, or an empty one, with which accepted files count as stale."""
    empty = Ledger(f"{report.started} {report.seconds}")
    with suppress(OSError, ValueError, msgspec.ValidationError):
        ledger = msgspec.convert(json.loads((folder / LEDGER).read_bytes()), Ledger)
        if (ledger.run, ledger.format) == (empty.run, FORMAT):
            return ledger
    return empty


def save_ledger(ledger: Ledger, folder: Path) -> None:
    if os.access(folder, os.W_OK):  # A read-only run can still be accepted, once.
        write_atomically(folder / LEDGER, json.dumps(msgspec.to_builtins(ledger)))
