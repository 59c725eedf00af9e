"""This module runs a script with a real psql."""

import os
import signal
import subprocess
import time
from codecs import BOM_UTF8
from contextlib import suppress
from tempfile import TemporaryFile
from typing import IO

from msgspec import Struct

from pgregress.host.processes import kill_group, output_sizes
from pgregress.model.errors import harness_error
from pgregress.model.transcript import Fault
from pgregress.psql.client import ClientOptions, RealPsql
from pgregress.psql.errors import overdue, overflow
from pgregress.psql.system import make_results_folders
from pgregress.wire.connection import CANCEL_GRACE
from pgregress.wire.dsn import SECRET_KEYWORDS, format_dsn

_SETUP_START, _SETUP_END = b"pgregress-setup-start\n", b"pgregress-setup-end\n"


class ExternalRun(Struct, frozen=True):
    output: bytes
    exit_status: int
    seconds: float
    unread: int  # psql never read this many bytes at the script's end.
    # These say why psql was stopped. That happened during the last line that it echoed.
    fault: Fault | None = None
    detail: str = ""


def run_external(script: bytes, options: ClientOptions, psql: RealPsql) -> ExternalRun:
    """Run the script, or raise HarnessError if psql cannot be started.

    Only psql's output shows that a statement has ended, so the timeout limits the time without
    output. A timeout ends the script, because psql does not go on after an interrupt.
    """
    make_results_folders(options)
    launcher = ["/bin/sh", "-c", f'exec {psql.launcher} "$@"', "sh"] if psql.launcher else []
    started = time.perf_counter()
    with TemporaryFile() as stdin, TemporaryFile() as stdout:
        size = stdin.write(_with_setup(script, options))
        stdin.seek(0)
        process = _start(
            [*launcher, str(psql.program), *_arguments(options)], options, stdin, stdout
        )
        try:
            fault, detail = _watch(process, stdout, options)
        except KeyboardInterrupt:
            fault, detail = Fault.INTERRUPTED, "interrupted"
        finally:
            _stop(process)
        # A C program that exits leaves the offset of its input just after what it has used.
        unread = size - os.lseek(stdin.fileno(), 0, os.SEEK_CUR)
        stdout.seek(0)
        output = stdout.read(options.output_limit)
    if options.setup_sql:
        before, _, rest = output.partition(_SETUP_START)
        output = before + rest.partition(_SETUP_END)[2]
    seconds = time.perf_counter() - started
    return ExternalRun(output, process.returncode, seconds, unread, fault, detail)


def _arguments(options: ClientOptions) -> list[str]:
    variables = {**options.variables, **({"ECHO": "none"} if options.setup_sql else {})}
    assignments = [word for name in variables for word in ("-v", f"{name}={variables[name]}")]
    if secrets := sorted(options.conninfo.keys() & (SECRET_KEYWORDS - {"password"})):
        raise harness_error(
            f"psql could be given the DSN's {secrets[0]} only on its command line",
            "put it in a connection service file, and name the service in the DSN",
        )
    # psql finds the password in the password file.
    target = format_dsn({key: val for key, val in options.conninfo.items() if key != "password"})
    return ["-X", "-a", "-q", "-w", "-d", target, *assignments]


def _with_setup(script: bytes, options: ClientOptions) -> bytes:
    """Put `setup_sql` before the script. That shifts no message, as none gives a line of stdin."""
    if not options.setup_sql:
        return script
    statements = b"".join(sql + b";\n" for sql in options.setup_sql)
    echo = os.fsencode(options.variables.get("ECHO", "all"))
    setup = b"\\echo %b%b\\echo %b\\set ECHO %b\n" % (_SETUP_START, statements, _SETUP_END, echo)
    return setup + script.removeprefix(BOM_UTF8)


def _start(
    command: list[str], options: ClientOptions, stdin: IO[bytes], stdout: IO[bytes]
) -> "subprocess.Popen[bytes]":
    try:
        return subprocess.Popen(
            command,
            stdin=stdin,
            stdout=stdout,
            stderr=subprocess.STDOUT,
            cwd=options.cwd,
            env=options.env,
            start_new_session=True,
        )
    except OSError as error:
        raise harness_error(
            f"cannot run {command[0]}: {error.strerror}", "name a working psql with --psql"
        ) from None


def _watch(
    process: "subprocess.Popen[bytes]", stdout: IO[bytes], options: ClientOptions
) -> tuple[Fault | None, str]:
    seen, since = 0, time.monotonic()
    for size in output_sizes(process, [stdout]):
        if size > options.output_limit:
            return Fault.TIMEOUT, overflow(options.output_limit)
        if size > seen:
            seen, since = size, time.monotonic()
        elif 0 < options.timeout < time.monotonic() - since:
            return Fault.TIMEOUT, overdue(options.timeout).detail
    return None, ""


def _stop(process: "subprocess.Popen[bytes]") -> None:
    """End psql. An interrupt has it cancel its statement, which a kill would leave running."""
    try:
        if process.poll() is None and hasattr(os, "killpg"):
            os.killpg(process.pid, signal.SIGINT)
            with suppress(subprocess.TimeoutExpired):
                process.wait(CANCEL_GRACE)
    finally:
        kill_group(process)
