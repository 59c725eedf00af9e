"""A snapshot saves a private server's state after the migrations and any cached prerequisites.

Its key is made in two steps. The plan and the options name a list in the cache, of the files and
variables that those scripts were seen to read. Their present values complete the key.
"""

import json
import os
import pickle
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from pgregress.host.cache import cache_folder, key_of
from pgregress.host.files import content_digest, write_atomically
from pgregress.model.errors import Problem
from pgregress.model.options import Options, option_rows
from pgregress.model.plan import Plan, PlannedTest
from pgregress.model.text import digest
from pgregress.model.transcript import Transcript, stamp
from pgregress.server.base import Lease
from pgregress.suite.migrations import migration_inputs

_PACKAGE = Path(__file__).parents[1]
_DIFFERENT_EACH_RUN = {"PG_ABS_BUILDDIR", "PGHOST", "PGPORT", "PGPASSFILE"}


class Snapshot(NamedTuple):
    groups: int  # How many of the plan's first groups it stands for, besides the migrations.
    inputs_file: Path
    key: str | None  # None if those groups have not been saved under this plan yet.


def plan_snapshot(
    plan: Plan,
    options: Options,
    migrations: Sequence[PlannedTest],
    groups: Sequence[Sequence[PlannedTest]],
) -> Snapshot | None:
    """Return the snapshot for a lease that runs `groups`. A selected test always runs."""
    groups = list(takewhile(lambda g: all(t.cache and not t.selected for t in g), groups))
    if options.dsn or not (groups or migrations):
        return None
    tests = [
        [(t.name, t.kind, _digest(t), str(t.skipped_lines), t.timeout) for t in group]
        for group in (migrations, *groups)
    ]
    inputs = migration_inputs(options)  # A new one changes the key too.
    rows = (row for row in option_rows() if row.option.affects_output)
    chosen = [getattr(options, row.name) for row in rows]
    # Transcripts are saved too, so they must come from this very client.
    code = [*_PACKAGE.glob("model/*.py"), *_PACKAGE.glob("psql/**/*.py")]
    libraries = options.dlpath.glob("*") if options.dlpath else ()
    stamps = [stamp(path) for path in sorted([*code, *libraries])]
    name = key_of(tests, inputs, chosen, stamps, plan.suite_dir, plan.workdir, plan.upstream_tag)
    inputs_file = cache_folder("clusters") / f"{name}.inputs"
    key = None
    with suppress(OSError, ValueError, TypeError):
        key = _key(inputs_file, *json.loads(inputs_file.read_bytes()))
    return Snapshot(len(groups), inputs_file, key)


def _digest(test: PlannedTest) -> str | None:
    return content_digest(test.source) if test.text is None else digest(test.text)


def restored_transcripts(lease: Lease) -> dict[str, Transcript]:
    """Return the transcripts of the tests whose work the lease's database already holds."""
    return pickle.loads(lease.restored) if lease.restored else {}


def save_snapshot(
    snapshot: Snapshot, lease: Lease, transcripts: dict[str, Transcript]
) -> Sequence[Problem]:
    """Save the lease's state, or return warnings that say why it cannot be trusted later."""
    reasons = ((name, _why_not(each)) for name, each in transcripts.items())
    if warnings := [Problem(f"{name} was not cached: {why}") for name, why in reasons if why]:
        return warnings
    footprints = [each.footprint for each in transcripts.values()]
    files = sorted({str(path) for each in footprints for path in each.files})
    variables = sorted({name for each in footprints for name in each.variables})
    key = _key(snapshot.inputs_file, files, variables)
    # The key holds what the files are now, so they must still be what was read.
    if all(stamp(path) == was for each in footprints for path, was in each.files.items()):
        lease.save_snapshot(key, pickle.dumps(transcripts))
        write_atomically(snapshot.inputs_file, json.dumps([files, variables]), durable=False)
    return []


def _why_not(transcript: Transcript) -> str:
    footprint = transcript.footprint
    if footprint.written:
        return "it writes a file"
    if varying := footprint.variables & _DIFFERENT_EACH_RUN:
        return f"it reads {min(varying)}, which differs from run to run"
    if any(path.exists() and not (path.is_file() or path.is_dir()) for path in footprint.files):
        return "it reads a device or a pipe"
    return footprint.untracked or ("" if transcript.finished else "it did not finish")


def _key(inputs_file: Path, files: Iterable[str], variables: Iterable[str]) -> str:
    contents = [(file, content_digest(Path(file))) for file in files]
    return key_of(inputs_file.name, contents, [(name, os.environ.get(name)) for name in variables])
