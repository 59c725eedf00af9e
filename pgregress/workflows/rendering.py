"""One script's output, with no suite and no verdicts."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from pgregress.model.errors import harness_error
from pgregress.model.options import DEFAULT_TIMEOUT, RunOptions
from pgregress.model.plan import Plan
from pgregress.model.progress import Progress
from pgregress.model.transcript import Fault
from pgregress.psql.client import Supervisor, run_script
from pgregress.runner.client import client_for
from pgregress.script.output import first_line
from pgregress.server.environment import named_for
from pgregress.server.opening import open_endpoint


def render_script(script: bytes, options: RunOptions, cwd: Path) -> bytes:
    """As under psql, it runs in a DSN's own database, and what it does there stays."""
    spec = replace(options.endpoint, use_existing=bool(options.endpoint.dsn))
    with (
        TemporaryDirectory() as builddir,
        open_endpoint(spec, Progress()) as endpoint,
        endpoint.paths(cwd, Path(builddir), options.dlpath, [script]) as paths,
        endpoint.database() as database,
    ):
        client = client_for(endpoint, database, paths, Plan(cwd, cwd, ()), options)
        own = replace(
            client.options,
            env=named_for(client.options.env, "script"),
            timeout=DEFAULT_TIMEOUT if options.timeout is None else options.timeout,
        )
        transcript = (client.psql.run if client.psql else run_script)(script, own, Supervisor())
    for step in transcript.steps:
        if step.fault is Fault.INTERRUPTED:
            raise KeyboardInterrupt
        if step.fault is Fault.UNSUPPORTED:
            raise harness_error(step.detail, file="script", line=step.end_line)
    if transcript.exit_status and not transcript.steps:
        raise harness_error(f"cannot open the script's session: {first_line(transcript.output)}")
    return transcript.output
