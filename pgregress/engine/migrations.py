"""Migrations run before any test, as scripts that nobody judges and that stop at an error."""

import os
from pathlib import Path

from msgspec.structs import replace

from pgregress.engine.job import Job
from pgregress.host.files import read_file
from pgregress.model.errors import Problem
from pgregress.model.options import Options
from pgregress.model.plan import Plan, PlannedTest
from pgregress.model.text import shown
from pgregress.model.transcript import Footprint, Transcript, stamp
from pgregress.script.line_endings import clean_sql, refuse_wide_encoding
from pgregress.suite.migrations import migration_files, migration_inputs, up_part

_LINES_SHOWN = 15


def planned_migrations(plan: Plan, options: Options) -> list[PlannedTest]:
    """Return a test for each migration. Each file gets a session of its own, as under `psql -f`."""
    model = PlannedTest("", Path(), selected=False, cache=True, timeout=plan.timeout)
    migrations = []
    for file in migration_files(options.migrations):
        refuse_wide_encoding(raw := read_file(file), str(file))
        name = str(file.relative_to(plan.root) if file.is_relative_to(plan.root) else file)
        migrations.append(replace(model, name=name, source=file, text=up_part(clean_sql(raw, ()))))
    if command := options.migration_command:
        source, text = plan.campaign_file or Path(), os.fsencode(command)
        migrations.append(replace(model, name=command, kind="command", source=source, text=text))
    return migrations


def as_migration(job: Job, root: Path) -> Job:
    """Return the job as a migration runs: in the project root, and up to its first error."""
    variables = {**job.client.variables, "ON_ERROR_STOP": "on", "ECHO": "none"}
    client = replace(job.client, variables=variables, psql=None, null=None, keeps_values=False)
    client = replace(client, script_folder=job.test.source.parent, cwd=root)
    return replace(job, client=client, policy=replace(job.policy, judges=False))


def what_to_keep(transcript: Transcript, inputs: Footprint | None) -> Transcript:
    """Return what a snapshot needs of a migration's transcript. `inputs` are a command's."""
    footprint = inputs if inputs and inputs.files else transcript.footprint
    if inputs and not inputs.files:
        footprint = Footprint(untracked='it has no "inputs", which name the files that it reads')
    return Transcript(b"", [], [], footprint=footprint)


def command_inputs(migration: PlannedTest, options: Options) -> Footprint | None:
    """Return the files that the campaign says a command reads. Nothing sees it read them."""
    if migration.kind != "command":
        return None
    return Footprint({path: stamp(path) for path in migration_inputs(options)})


def migration_error(migration: PlannedTest, transcript: Transcript) -> Problem | None:
    """Return why a migration did not reach its end, if it did not."""
    if transcript.finished and not transcript.command_status:
        return None
    faulty = (step for step in transcript.steps if step.fault)
    step = next(faulty, None) or next(reversed(transcript.steps), None)
    said = step and (step.detail or shown(step.error))
    cause = said or "\n".join(shown(transcript.output).splitlines()[-_LINES_SHOWN:])
    cause = cause.strip()[-2000:] or f"it exited with status {transcript.command_status}"
    return Problem(
        cause, "", migration.name, step.line if step and migration.kind == "script" else 0
    )
