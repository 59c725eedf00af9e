"""This module holds what the user asked for, whether by flag, campaign key or API call.

The fields of `Options` are the one table of options. The command line, the campaign reader, the
API and the snapshot key are all made from it.
"""

import re
from collections.abc import Callable, Iterator
from enum import Enum, StrEnum, auto
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from msgspec import Struct, field
from msgspec.structs import asdict, replace

from pgregress.model.masks import Mask, parse_digits, parse_mask

DEFAULT_DBNAME = "regression"
ISOLATION_DBNAME = "isolation_regression"
DEFAULT_TIMEOUT = 60.0
CHECKS = ("upgrade", "dump")  # --verify adds a test for each, which is called verify-NAME.

_DURATION = re.compile(r"\s*(\d+(?:\.\d+)?)\s*(ms|s|m|min|h|)\s*", re.IGNORECASE | re.ASCII)
_SECONDS = {"ms": 0.001, "": 1, "s": 1, "m": 60, "min": 60, "h": 3600}


def parse_duration(text: str) -> float:
    """Return the seconds that `text` stands for, or raise ValueError."""
    match = _DURATION.fullmatch(text)
    if not match:
        raise ValueError(f'"{text}" is not a duration such as 500ms, 30s or 2m')
    return float(match[1]) * _SECONDS[match[2].lower()]


def parse_number(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text):
        raise ValueError(f'"{text}" is not a whole number')
    return int(text)


def parse_count(text: str) -> int:
    if not parse_number(text):
        raise ValueError("it must be 1 or more")
    return int(text)


def parse_assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name.strip() and equals):
        raise ValueError(f'"{text}" is not NAME=VALUE')
    return name.strip(), value


def _parse_port(text: str) -> int:
    if parse_number(text) > 65535:
        raise ValueError(f"{text} is not a port; use 1 to 65535, or 0 for any free one")
    return int(text)


def _parse_client(text: str) -> str:
    if text not in ("builtin", "psql"):
        raise ValueError(f'"{text}" is neither builtin nor psql')
    return text


class Protocol(StrEnum):
    SIMPLE = "simple"
    EXTENDED = "extended"  # Statements go by Parse, Bind and Execute.
    BINARY = "binary"  # They do, and their results come in binary.


def _parse_protocol(text: str) -> Protocol:
    if text.lower() not in list(Protocol):
        raise ValueError(f'"{text}" is not simple, extended or binary')
    return Protocol(text.lower())


def _parse_check(text: str) -> str:
    if text.lower() not in CHECKS:
        raise ValueError(f'"{text}" is neither {" nor ".join(CHECKS)}')
    return text.lower()


class Heading(StrEnum):
    """A Heading groups flags in --help. The first two also say which server a flag is for."""

    DSN = "Your server"
    PRIVATE = "A private server, without --dsn"
    DATABASE = "The test database"
    RUN = "How to run"
    CLIENT = "The client"


class PathType(Enum):
    FOLDER = auto()
    FILE = auto()
    NEW = auto()  # It need not exist.


class Option(NamedTuple):
    """An Option says how one field of `Options` is given. A field that is a tuple repeats."""

    heading: Heading
    usage: str  # The flag and the name of its value, as in "--pg VERSION".
    help: str
    parse: Callable[[str], object] | PathType = str
    in_campaign: bool = False  # It is also a campaign key.
    of_endpoint: bool = False  # It is a campaign key too, which counts only for a DSN's server.
    key: str = ""  # That key, where it is not the flag's own name.
    variable: str | None = None  # Of the environment, which stands in for the flag.
    affects_output: bool = True  # A snapshot is used only under the same value.


Assignments = tuple[tuple[str, str], ...]
_DSN, _PRIVATE, _DATABASE, _RUN, _CLIENT = Heading


# fmt: off
class Options(Struct, frozen=True):
    """Options say where and how to run. A field at its default leaves the campaign's value."""

    dsn: Annotated[str | None, Option(
        _DSN, "--dsn DSN",
        "The server to test, as a libpq URI or keywords (also PGREGRESS_DSN).",
        variable="PGREGRESS_DSN")] = None
    use_existing: Annotated[bool, Option(
        _DSN, "--use-existing", "Run in the DSN's own database, and do not create one.",
        of_endpoint=True)] = False
    reset_command: Annotated[str | None, Option(
        _DSN, "--reset-command COMMAND",
        "A shell command that empties the server, for engines without CREATE DATABASE.",
        of_endpoint=True)] = None
    restart_command: Annotated[str | None, Option(
        _DSN, "--restart-command COMMAND",
        "A shell command that restarts the server after a crash.", of_endpoint=True)] = None
    server_srcdir: Annotated[str | None, Option(
        _DSN, "--server-srcdir DIR", "The path of the suite's folder on the server.",
        of_endpoint=True)] = None

    pg: Annotated[str | None, Option(
        _PRIVATE, "--pg VERSION",
        "The PostgreSQL version, such as 17 or 18.3. `run` and `gate` also take 17,18 or all.",
        in_campaign=True)] = None
    bindir: Annotated[Path | None, Option(
        _PRIVATE, "--bindir DIR", "Use the PostgreSQL programs in DIR.", PathType.FOLDER)] = None
    port: Annotated[int | None, Option(
        _PRIVATE, "--port N",
        "Also listen on this loopback port, with a password. 0 picks a free port.", _parse_port,
        in_campaign=True)] = None
    settings: Annotated[Assignments, Option(
        _PRIVATE, "--set NAME=VALUE", "Change a server setting.", parse_assignment,
        in_campaign=True, key="settings")] = ()
    preload: Annotated[tuple[str, ...], Option(
        _PRIVATE, "--preload LIBRARY", "Add to shared_preload_libraries.", in_campaign=True)] = ()
    config_files: Annotated[tuple[Path, ...], Option(
        _PRIVATE, "--config FILE", "Add this file to postgresql.conf.", PathType.FILE,
        in_campaign=True)] = ()
    extension_dir: Annotated[tuple[Path, ...], Option(
        _PRIVATE, "--extension-dir DIR",
        "Use the extension in DIR without installing it. A PGXS folder is built first.",
        PathType.FOLDER, in_campaign=True)] = ()
    valgrind: Annotated[bool, Option(
        _PRIVATE, "--valgrind", "Run the server under Valgrind.")] = False

    dbname: Annotated[str | None, Option(
        _DATABASE, "--dbname NAME", "The database's name.  [default: regression]",
        in_campaign=True)] = None
    encoding: Annotated[str | None, Option(
        _DATABASE, "--encoding NAME", "The database's encoding.  [default: UTF8]",
        in_campaign=True)] = None
    locale: Annotated[str | None, Option(
        _DATABASE, "--locale NAME", "The database's locale.  [default: C]",
        in_campaign=True)] = None
    extensions: Annotated[tuple[str, ...], Option(
        _DATABASE, "--load-extension NAME", "Create this extension before the first test.",
        in_campaign=True, key="extensions")] = ()
    roles: Annotated[tuple[str, ...], Option(
        _DATABASE, "--create-role NAME",
        "Create this login role, with all privileges on the database.", in_campaign=True,
        key="roles")] = ()
    migrations: Annotated[tuple[Path, ...], Option(
        _DATABASE, "--migrations GLOB", "Load these SQL files before the first test.",
        PathType.NEW, in_campaign=True)] = ()

    independent: Annotated[bool, Option(
        _RUN, "--independent", "Give each test its own copy of the database.",
        in_campaign=True, affects_output=False)] = False
    jobs: Annotated[int | None, Option(
        _RUN, "-j --jobs N", "Run at most N tests at once.", parse_count,
        affects_output=False)] = None
    stop_at_failure: Annotated[bool, Option(
        _RUN, "-x --exitfirst", "Stop at the first test that fails.", affects_output=False)] = False
    keep: Annotated[bool, Option(
        _RUN, "--keep", "Keep a failed test's database, to inspect with psql.",
        affects_output=False)] = False
    verify: Annotated[tuple[str, ...], Option(
        _RUN, "--verify upgrade|dump",
        "Also test the extension's update scripts, or a dump and restore.",
        _parse_check, in_campaign=True, affects_output=False)] = ()
    serial: Annotated[bool, Option(
        _RUN, "--serial", "Open only one connection at a time.", of_endpoint=True)] = False
    timeout: Annotated[float | None, Option(
        _RUN, "--timeout DURATION",
        "The time limit for each statement, or 0 for none.  [default: 60s]", parse_duration)] = None
    masks: Annotated[tuple[Mask, ...], Option(
        _RUN, "--mask MASK",
        "Ignore output that varies: a preset like uuid, column=NAME, drop=REGEX or match=REGEX.",
        parse_mask, affects_output=False)] = ()
    float_digits: Annotated[int | None, Option(
        _RUN, "--float-digits N",
        "Round decimals to N significant digits before comparing. 0 turns rounding off.",
        parse_digits, affects_output=False)] = None
    blocked_after: Annotated[float | None, Option(
        _RUN, "--blocked-after DURATION",
        "In isolation specs, treat a step as blocked once it has been silent this long.",
        parse_duration)] = None
    env: Annotated[Assignments, Option(
        _RUN, "--env NAME=VALUE", "Set an environment variable for the tests.",
        parse_assignment, in_campaign=True)] = ()
    dlpath: Annotated[Path | None, Option(
        _RUN, "--dlpath DIR", "Set PG_LIBDIR for the tests.", PathType.NEW)] = None
    out: Annotated[Path | None, Option(
        _RUN, "--out DIR", "Write the results to DIR, not under .internal/.", PathType.NEW,
        affects_output=False)] = None

    client: Annotated[str | None, Option(
        _CLIENT, "--client builtin|psql",
        "Run scripts with the built-in client or a real psql.", _parse_client)] = None
    psql: Annotated[Path | None, Option(
        _CLIENT, "--psql FILE", "Run scripts with this psql.", PathType.FILE)] = None
    psql_version: Annotated[str | None, Option(
        _CLIENT, "--psql-version VERSION", "Print what this version of psql would.",
        in_campaign=True)] = None
    protocol: Annotated[Protocol | None, Option(
        _CLIENT, "--protocol NAME",
        "How to send statements: simple (like psql), extended (like drivers), or binary "
        "(extended with binary results, for compare, fuzz and reduce).", _parse_protocol,
        in_campaign=True)] = None
    client_copy: Annotated[bool, Option(
        _CLIENT, "--client-copy",
        "Send data files with COPY FROM STDIN, for a server that cannot read them.",
        of_endpoint=True)] = False
    client_inserts: Annotated[bool, Option(
        _CLIENT, "--client-inserts",
        "Send all COPY data as INSERTs, for a server without COPY.",
        of_endpoint=True)] = False

    # A campaign's `migrations` sets these, where it names a command and not files.
    migration_command: str | None = None
    migration_inputs: tuple[Path, ...] = ()

    command_folder: Path | None = None  # A campaign's restart and reset commands run here.

    # Only `compat` and a Makefile set these.
    initdb_options: tuple[str, ...] = ()  # They replace those that make the cluster C and UTF8.
    log_line_prefix: str | None = None  # Like pg_regress's, it must start with %m and have [%p].
    launcher: str | None = None  # A shell command that is put before each psql.
    # fmt: on

    __repr__ = object.__repr__  # The DSN may hold a password.

    @property
    def uses_real_psql(self) -> bool:
        return self.client == "psql" or self.psql is not None

    @property
    def reuses_database(self) -> bool:
        """Return whether every lease is the DSN's own database, with all that was left in it."""
        return self.use_existing and not self.reset_command

    def for_another_server(self) -> "Options":
        """Return these options without those that describe the DSN's endpoint."""
        names = (row.name for row in option_rows() if row.option.of_endpoint)
        return replace(self, **{name: _DEFAULTS[name] for name in names})

    def given(self) -> dict[str, Any]:
        """Return the fields that are not at their defaults."""
        return {name: value for name, value in asdict(self).items() if value != _DEFAULTS[name]}

    def over(self, base: "Options") -> "Options":
        """Return these options on top of `base`: lists add up, and single values win."""
        base = base if self.dsn or base.dsn else base.for_another_server()
        if self.restart_command or self.reset_command:
            base = replace(base, command_folder=None)
        changes = {
            name: getattr(base, name) + value if isinstance(value, tuple) else value
            for name, value in self.given().items()
        }
        return replace(base, **changes)


_DEFAULTS = asdict(Options())


class OptionRow(NamedTuple):
    """An OptionRow is one row of the table of options."""

    name: str  # Of the field, and of the API's keyword.
    flags: list[str]
    metavar: str | None  # None for a switch.
    repeats: bool
    key: str | None  # In a campaign.
    option: Option


def option_rows() -> Iterator[OptionRow]:
    for name, annotation in Options.__annotations__.items():
        for option in getattr(annotation, "__metadata__", ()):
            words = option.usage.split()
            metavar = None if _DEFAULTS[name] is False else words.pop()
            is_key = option.in_campaign or option.of_endpoint
            key = (option.key or words[-1].removeprefix("--")) if is_key else None
            yield OptionRow(name, words, metavar, _DEFAULTS[name] == (), key, option)


class Selection(Struct, frozen=True):
    """A Selection says which tests to run."""

    tests: tuple[str, ...] = ()  # Names or globs.
    campaign: str | None = None  # A name under schedules/, or a path.
    suite: Path | None = None
    schedules: tuple[Path, ...] = ()
    waves: tuple[int, ...] = ()
    modes: tuple[str, ...] = ()
    kinds: tuple[str, ...] = ()
    shard: tuple[int, int] | None = None  # (I, N), counted from 1.
    strict: bool = False  # Every selected file gates.
    cwd: Path = field(default_factory=Path.cwd)
    # A Makefile's tests depend on the server. This is None for a command that runs no test.
    flags: Options | None = None
