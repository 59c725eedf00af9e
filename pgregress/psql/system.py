"""This module gives a session its own environment, working directory, files and shell."""

import os
import re
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from subprocess import Popen
from tempfile import TemporaryFile
from typing import IO

from pgregress.host.account import is_root
from pgregress.host.processes import kill_group, output_sizes
from pgregress.psql.client import ClientOptions, Supervisor
from pgregress.psql.console import Console, Sink
from pgregress.psql.errors import CommandError, OutputFull, WriteError, file_error, overdue

# A script means its result file by these. Opening them would give pgregress's own output.
_OWN_OUTPUT = re.compile(rb"/dev/std(?:out|err)|/(?:dev|proc/self)/fd/[12]")


class System:
    def __init__(
        self,
        options: ClientOptions,
        supervisor: Supervisor,
        console: Console,
        on_exit: Callable[[int], None],
    ) -> None:
        self.env = dict(options.env)
        self.cwd = options.cwd
        self.footprint = supervisor.footprint
        self._options = options
        self._supervisor = supervisor
        self.console = console
        self._on_exit = on_exit

    def getenv(self, name: str) -> str | None:
        self.footprint.variables.add(name)
        return self.env.get(name)

    def path(self, name: bytes) -> Path:
        """Return the path that a script means by `name`, and note that the test depends on it."""
        path = self.cwd / os.fsdecode(name)
        if not set(self._options.results_folders).isdisjoint((path, *path.parents)):
            make_results_folders(self._options)
        self.footprint.read(path)
        return path

    def expand_home(self, name: bytes) -> bytes:
        if name.partition(b"/")[0] == b"~" and (home := self.getenv("HOME")) is not None:
            return os.fsencode(home) + name[1:]
        return os.path.expanduser(name)

    def open(self, name: bytes, mode: str) -> IO[bytes]:
        """Open a file that the script names, or raise OSError."""
        path = self.path(self.expand_home(name))
        if mode == "wb" and path != Path(os.devnull):
            self.footprint.written.add(path)
            self.footprint.files.pop(path, None)
            _create_for_folder_owner(path)
        return open(path if name else "", mode)

    def sink(self, target: bytes) -> Sink:
        """Open a file or a `|command` for writing."""
        return Pipe(self, target[1:]) if target.startswith(b"|") else self.file(target)

    def file(self, name: bytes) -> Sink:
        if _OWN_OUTPUT.fullmatch(name):
            return _Forwarder(self.console)
        try:
            return _File(self.open(name, "wb"))
        except OSError as error:
            raise file_error(name, error) from None

    def run(self, command: bytes, feed: bytes = b"", capture: bool = False) -> tuple[int, bytes]:
        """Run a shell command. Return its status, negative for a signal, and the captured output.

        Its errors are printed, and so is its standard output unless that is captured.
        """
        self.footprint.lose_track("it runs a shell command")
        self._supervisor.running_unseen(command)
        make_results_folders(self._options)
        # Python's own way starts the shell as "/bin/sh". Its errors have to say "sh", as psql's do.
        on_windows = os.name == "nt"
        # The streams are files, because a process that the command leaves would hold pipes open.
        try:
            with TemporaryFile() as stdin, TemporaryFile() as stdout, TemporaryFile() as printed:
                stdin.write(feed)
                stdin.seek(0)
                process = Popen(
                    os.fsdecode(command) if on_windows else [b"sh", b"-c", command],
                    executable=None if on_windows else "/bin/sh",
                    shell=on_windows,
                    stdin=stdin,
                    stdout=stdout if capture else printed,
                    stderr=printed,
                    cwd=self.cwd,
                    env=self.env,
                    start_new_session=True,
                )
                try:
                    status = self._wait(process, (stdout, printed))
                finally:
                    kill_group(process)
                    printed.seek(0)
                    self.console.write(printed.read(max(self.console.room, 0) + 1))
                stdout.seek(0)
                self._on_exit(status)
                return status, stdout.read()
        except OSError as error:
            raise file_error(command, error) from None

    def _wait(self, process: Popen[bytes], outputs: tuple[IO[bytes], ...]) -> int:
        started = time.monotonic()
        for size in output_sizes(process, outputs):
            if size > self.console.room:
                raise OutputFull
            if 0 < self._options.timeout < time.monotonic() - started:
                raise overdue(self._options.timeout)
        return process.returncode


def make_results_folders(options: ClientOptions) -> None:
    for folder in options.results_folders:
        with suppress(OSError):  # It is there already, or the test will say what is wrong.
            folder.mkdir()


def _create_for_folder_owner(path: Path) -> None:
    """As root, give a new file to the folder's owner, so that the server can write to it too."""
    if is_root():
        with suppress(OSError), open(path, "xb") as file:
            folder = path.parent.stat()
            os.fchown(file.fileno(), folder.st_uid, folder.st_gid)


def check_exit(command: bytes, status: int) -> None:
    """Raise psql's error for a shell command that failed."""
    if status < 0:
        name = signal.strsignal(-status) or "unrecognized signal"
        how = b"child process was terminated by signal %d: %b" % (-status, name.encode())
    else:
        special = {126: b"command not executable", 127: b"command not found"}
        how = special.get(status, b"child process exited with exit code %d" % status)
    if status:
        raise CommandError(b"%b: %b" % (command, how))


class _Forwarder:
    """A _Forwarder writes to the console, but counts as a file where psql tells the two apart."""

    def __init__(self, console: Console) -> None:
        self.write = console.write

    def close(self) -> None:
        pass


class _File:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def write(self, text: bytes) -> None:
        try:
            self._file.write(text)
            self._file.flush()  # The script may read the file before it closes it.
        except OSError as error:
            raise WriteError(error) from None

    def close(self) -> None:
        with suppress(OSError):  # `write` has reported the error.
            self._file.close()


class Pipe:
    """A Pipe runs its command when it is closed, so that the output always has the same place."""

    def __init__(self, system: System, command: bytes) -> None:
        self._system = system
        self._command = command
        self._text = bytearray()
        self.status = 0

    def write(self, text: bytes) -> None:
        if len(self._text) + len(text) > self._system.console.limit:
            raise OutputFull
        self._text += text

    def close(self) -> None:
        self.status, _ = self._system.run(self._command, bytes(self._text))
