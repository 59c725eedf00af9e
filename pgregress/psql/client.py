"""This module defines what a client is given to run a test. It does not import psycopg."""

import re
import shutil
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from msgspec import Struct

from pgregress.host.processes import run_briefly
from pgregress.model.errors import harness_error
from pgregress.model.options import Protocol
from pgregress.model.text import shown
from pgregress.model.transcript import Footprint, Step
from pgregress.psql.versions import NEWEST, Version

OUTPUT_LIMIT = 1 << 30
# A client reports the commands that have these tags to `Supervisor.command_succeeded`.
CLUSTER_TAGS = frozenset(
    b"%b %b" % (verb, noun)
    for verb in (b"CREATE", b"ALTER")
    for noun in (b"ROLE", b"DATABASE", b"TABLESPACE", b"SYSTEM")
)


class RealPsql(Struct, frozen=True):
    program: Path
    version: str
    launcher: str | None = None  # This shell command is put before the program.


class ClientOptions(Struct, frozen=True):
    conninfo: Mapping[str, str]
    # This is the whole environment, for libpq (PGTZ, PGOPTIONS...), \getenv and shell commands.
    env: Mapping[str, str]
    cwd: Path
    variables: Mapping[str, str] = {}  # They are set as by psql's -v.
    version: Version = NEWEST
    timeout: float = 0  # Each statement gets this many seconds. 0 means no limit.
    blocked_after: float = 0  # A step of a spec that is silent this long is waiting. 0 means never.
    setup_sql: Sequence[bytes] = ()  # It runs after each connect, and prints nothing.
    # Each stands in for a start-up setting, so it runs again when the script resets that setting.
    assignments: Mapping[str, bytes] = {}
    output_limit: int = OUTPUT_LIMIT  # One script may print this many bytes.
    spare_core: bool = False  # A CPU core is free, so the client may spin while it waits.
    one_connection: bool = False  # \c closes the old session before it opens the new.
    # A server-side COPY FROM of a file under this folder is sent with the file's data instead:
    # as COPY FROM STDIN, or as INSERTs if the engine lacks that or `client_copy_inserts` is set.
    client_copy_dir: Path | None = None
    client_copy_inserts: bool = False
    protocol: Protocol = Protocol.SIMPLE
    null: bytes | None = None  # It is set as by psql's -P null=.
    prints_bare: bool = False  # Rows are printed as by psql's -A -t.
    keeps_values: bool = False  # The transcript gets the values of each printed result.
    takes_any_bytes: bool = False  # An included file that is saved as UTF-16 is run all the same.
    # Scripts count on pg_regress's results/. These are made once a script may be using them.
    results_folders: Sequence[Path] = ()
    script_folder: Path | None = None  # Where the script's own `\ir` starts, if not in `cwd`.
    is_disposable: bool = False  # The whole cluster is thrown away after the run.
    psql: RealPsql | None = None  # It runs every script, in place of the built-in client.
    fallback_psql: RealPsql | None = None  # It runs those that the built-in client cannot.

    __repr__ = object.__repr__  # Its connection settings may hold a password.


class Supervisor:
    """A client tells its Supervisor what it is doing. These defaults behave as psql does."""

    def __init__(self) -> None:
        self.footprint = Footprint()
        self.steps: list[Step] = []  # A client may keep its steps here as it goes.

    def wait_for_turn(self) -> None:
        """Wait until the previous test's backend is gone. The client may connect before that."""

    def leaving(self) -> None:
        """Note that the client has sent its last statement and has closed its connection."""

    def recover(self) -> bool:
        """Wait for the server after a lost connection. Return whether to go on with the script."""
        return False

    def sending(self, sql: bytes) -> AbstractContextManager[object]:
        """Return a context that surrounds one round trip, `command_succeeded` included."""
        return nullcontext()

    def running_unseen(self, text: bytes) -> None:
        """Note a shell command or a `\\connect` that is about to run outside this session."""

    def command_succeeded(self, tag: bytes, sql: bytes) -> None:
        """Note a successful CREATE or ALTER of a role, a database, a tablespace or the system."""

    def transaction_ended(self, committed: bool) -> None:
        """Note that the session is idle for the first time since `command_succeeded`."""


def find_psql(named: Path | None, bindir: Path | None, launcher: str | None = None) -> RealPsql:
    program = named or (bindir and shutil.which("psql", path=bindir)) or shutil.which("psql")
    if not program:
        raise harness_error("there is no psql on PATH", "name one with --psql")
    answer = run_briefly([program, "--version"])
    version = re.search(r"\) (\S+)", shown(answer.stdout))
    if answer.returncode or not version:
        raise harness_error("this does not answer as psql does", "name one with --psql", program)
    return RealPsql(Path(program), version[1], launcher)
