"""Migrations run before any test, as scripts that nobody judges and that stop at an error."""

from dataclasses import replace
from pathlib import Path

from pgregress.engine.job import Job
from pgregress.host.files import read_file
from pgregress.model.errors import Problem
from pgregress.model.options import Options
from pgregress.model.plan import Plan, PlannedTest
from pgregress.model.text import shown
from pgregress.model.transcript import Transcript
from pgregress.script.line_endings import clean_sql, refuse_wide_encoding
from pgregress.suite.migrations import migration_files, up_part

_LINES_SHOWN = 15


def planned_migrations(plan: Plan, options: Options) -> list[PlannedTest]:
    """Return a test for each migration. Each file gets a session of its own, as under `psql -f`."""
    model = PlannedTest("", Path(), selected=False, cache=True, timeout=plan.timeout)
    migrations = []
    for file in migration_files(options.migrations):
        refuse_wide_encoding(raw := read_file(file), str(file))
        name = str(file.relative_to(plan.root) if file.is_relative_to(plan.root) else file)
        migrations.append(replace(model, name=name, source=file, text=up_part(clean_sql(raw, ()))))
    return migrations


def as_migration(job: Job) -> Job:
    variables = {**job.client.variables, "ON_ERROR_STOP": "on", "ECHO": "none"}
    client = replace(job.client, variables=variables, psql=None, null=None, keeps_values=False)
    client = replace(client, script_folder=job.test.source.parent)
    return replace(job, client=client, policy=replace(job.policy, judges=False))


def migration_error(migration: PlannedTest, transcript: Transcript) -> Problem | None:
    """Return why a migration did not reach its end, if it did not."""
    if transcript.finished:
        return None
    faulty = (step for step in transcript.steps if step.fault)
    step = next(faulty, None) or next(reversed(transcript.steps), None)
    said = step and (step.detail or shown(step.error))
    cause = said or "\n".join(shown(transcript.output).splitlines()[-_LINES_SHOWN:])
    return Problem(cause.strip()[:2000], "", migration.name, step.line if step else 0)
