"""The built-in client, driven as pg_regress drives psql."""

from dataclasses import dataclass, field
from pathlib import Path

from pgregress.psql.builtin import run_script
from pgregress.psql.client import ClientOptions, Supervisor
from pgregress.psql.versions import parse_version
from tests.support.postgres import VERSION

VARIABLES = {"HIDE_TABLEAM": "on", "HIDE_TOAST_COMPRESSION": "on"}


def client_options(conninfo, env, **changes):
    defaults = {"cwd": Path.cwd(), "variables": VARIABLES, "version": parse_version(VERSION)}
    return ClientOptions(conninfo, env, **{**defaults, **changes})


def transcript_of(script, conninfo, env, supervisor=None, **changes):
    return run_script(script, client_options(conninfo, env, **changes), supervisor or Supervisor())


def faults(transcript):
    return {step.end_line: step.fault for step in transcript.steps if step.fault}


@dataclass
class Watchful(Supervisor):
    """Always says that the server is back, and keeps what it was told."""

    events: list = field(default_factory=list)

    def __post_init__(self):
        super().__init__()

    def recover(self):
        self.events.append("recover")
        return True

    def command_succeeded(self, tag, sql):
        self.events.append((tag, sql))

    def transaction_ended(self, committed):
        self.events.append("idle")
