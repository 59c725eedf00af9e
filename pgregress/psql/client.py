"""The client's front door: a script in, a transcript out."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from pgregress.model.transcript import Transcript
from pgregress.psql.versions import NEWEST, Version

OUTPUT_LIMIT = 1 << 30


@dataclass(frozen=True, slots=True)
class ClientOptions:
    conninfo: Mapping[str, str] = field(repr=False)  # libpq keywords, perhaps with a password
    # The whole environment: for libpq (PGTZ, PGOPTIONS...), \getenv and shell commands.
    env: Mapping[str, str] = field(repr=False)
    cwd: Path
    variables: Mapping[str, str] = field(default_factory=dict)  # as psql's -v
    version: Version = NEWEST
    timeout: float = 0  # per statement; 0 for none
    setup_sql: Sequence[bytes] = ()  # sent after each connect, with output and errors dropped
    output_limit: int = OUTPUT_LIMIT  # bytes, for one script
    spare_core: bool = False  # waiting for the server may keep it busy
    one_connection: bool = False  # \c closes the old session before it opens the new
    # A server-side COPY FROM of a file under this folder is sent with the file's data instead:
    # as COPY FROM STDIN, or as INSERTs if the engine lacks that or `client_copy_inserts` is set.
    client_copy_dir: Path | None = None
    client_copy_inserts: bool = False
    null: bytes | None = None  # as psql's -P null=


class Supervisor:
    """What the client asks of whoever runs it. These defaults behave as psql does."""

    def recover(self) -> bool:
        """The connection is gone. Wait for the server; True has the client reconnect and go on."""
        return False

    def sending(self, sql: bytes) -> AbstractContextManager[object]:
        """Surrounds each statement's round trip, `command_succeeded` included."""
        return nullcontext()

    def command_succeeded(self, tag: bytes, sql: bytes) -> None:
        """Told of each CREATE or ALTER of a ROLE, DATABASE or TABLESPACE that the server took."""

    def transaction_ended(self) -> None:
        """The session is idle for the first time since `command_succeeded`."""


def run_script(script: bytes, options: ClientOptions, supervisor: Supervisor) -> Transcript:
    """Does what `psql -X -a -q < script` does.

    KeyboardInterrupt cancels the running statement and ends the script with an INTERRUPTED step.
    """
    from pgregress.psql.reader import run_session  # loads psycopg

    return run_session(script, options, supervisor)
