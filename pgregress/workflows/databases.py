"""This module gives a migrated private database to the user's own code, with no test run on it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from pgregress.engine.executor import Executor
from pgregress.engine.finish import Run
from pgregress.engine.parts import divide
from pgregress.host.cache import key_of
from pgregress.host.files import content_digest
from pgregress.model.options import Heading, Options, option_rows
from pgregress.model.plan import Plan
from pgregress.model.policy import RUN
from pgregress.model.progress import Progress
from pgregress.server.base import Lease, Template
from pgregress.server.factory import open_server
from pgregress.server.private.kept import KeptServer, kept_server_of, stop_kept_server
from pgregress.server.private.recipe import Recipe
from pgregress.server.private.server import PrivateLease
from pgregress.suite.migrations import migration_files, migration_inputs


@contextmanager
def migrated_template(plan: Plan, flags: Options, progress: Progress) -> Iterator[Template]:
    """Yield a template that is set up as the plan's tests would find their database."""
    with ExitStack() as stack:
        with _migrated_lease(plan, flags, progress, stack) as (lease, changed):
            template = lease.into_template(changed)
        stack.callback(template.close)
        yield template


def keep_server(plan: Plan, flags: Options, progress: Progress) -> KeptServer:
    """Start the installation's kept server, unless it is running with these options already."""
    options = flags.over(plan.options)
    recipe = Recipe.of(options, progress)
    files = (*migration_files(options.migrations), *migration_inputs(options))
    key = key_of(recipe.process_key(), options.given(), list(map(content_digest, files)))
    owner = recipe.installation.bindir
    if running := kept_server_of(owner):
        if running.key == key:
            return running
        stop_kept_server(running)
    with ExitStack() as stack, _migrated_lease(plan, flags, progress, stack) as (lease, _):
        assert isinstance(lease, PrivateLease)
        return lease.keep_running(owner, key)


@contextmanager
def _migrated_lease(
    plan: Plan, flags: Options, progress: Progress, stack: ExitStack
) -> Iterator[tuple[Lease, bool]]:
    """Yield a lease, and whether migrations ran on it. Its server lasts as long as `stack`."""
    for_dsn = {row.name for row in option_rows() if row.option.heading is Heading.DSN}
    given = flags.over(plan.options).given()
    options = Options(**{name: value for name, value in given.items() if name not in for_dsn})
    plan = replace(plan, groups=(), standalone=())
    parts = divide(plan, options, RUN)
    key = parts.snapshot.key if parts.snapshot else None
    server = stack.enter_context(open_server(options, progress, snapshot=key))
    run = Run(plan, RUN, Path(stack.enter_context(TemporaryDirectory())))
    with Executor(run, options, server, Progress(), parts=parts).migrated_lease() as lease:
        yield lease, bool(parts.migrations and not lease.restored)
