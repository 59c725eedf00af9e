"""This module starts and stops the server's processes.

They all hold the log open, and that open file is locked. So any process can tell whether a folder's
server is alive, and need not trust a pid that may have been reused.
"""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from pgregress.host.account import Account
from pgregress.host.files import is_locked, try_lock
from pgregress.host.processes import wait_until
from pgregress.host.signals import uninterrupted
from pgregress.server.log import DATA, OVER_LIMIT

LOG = "server.log"
_PID = "server.pid"
_STOP_TIMEOUT = 10.0

# Unpacking happens in the new process, so that the caller need not wait for it.
_UNPACK_THEN_RUN = 'tar -xf - && exec "$@" </dev/null'
# The watchdog shares the server's process group. It stops a server whose folder, $1, outgrows $2
# megabytes. And it reads a pipe that closes when we die, however we die, to clear up after us.
_WATCHDOG = f"""trap '' TERM QUIT HUP
[ "$2" = 0 ] || while sleep 1; do
    [ "$(du -sm "$1" | cut -f1)" -gt "$2" ] && echo "$2" >"$1/{OVER_LIMIT}" && kill -QUIT 0
done &
read -r _; kill -TERM 0; kill -QUIT 0; sleep 2; rm -rf "$1"; kill -KILL 0"""


class Postmaster:
    """This runs programs on the cluster in `home`. Unless `detached`, they die when we do."""

    def __init__(
        self, home: Path, account: Account, detached: bool = False, limit: int = 0
    ) -> None:
        self.home = home
        self._limit = limit  # It is in megabytes, and 0 means no limit.
        self._account = account
        self._detached = detached
        self._process: subprocess.Popen[bytes] | None = None
        self._watchdog: subprocess.Popen[bytes] | None = None

    @uninterrupted()  # An interrupt could leave a process that we have no record of.
    def launch(
        self, command: Sequence[str], env: Mapping[str, str], archive: BinaryIO | None = None
    ) -> None:
        """Start `command` in the data folder, after unpacking `archive` there."""
        if archive:
            command = ["/bin/sh", "-c", _UNPACK_THEN_RUN, "sh", *command]
        with (self.home / LOG).open("ab") as log:
            wait_until(lambda: try_lock(log.fileno()), 1)
            self._process = subprocess.Popen(
                command,
                stdin=archive or subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self.home / DATA,
                env=env,
                # Either way a terminal's Ctrl-C reaches us alone, and queries get cancelled first.
                start_new_session=self._detached,
                process_group=None if self._detached else self._watched_group(),
                **self._account.popen_options,
            )
        (self.home / _PID).write_text(str(self._process.pid))

    @property
    def exit_status(self) -> int | None:
        return self._process.poll() if self._process else 0

    def has_exited(self) -> bool:
        return self.exit_status is not None

    @property
    def running(self) -> bool:
        """Return whether the server is running, even if another process started it."""
        return not self.has_exited() if self._process else is_locked(self.home / LOG)

    @property
    def ready(self) -> bool:
        """Return whether postmaster.pid says "ready", which is quicker than trying to connect."""
        try:
            lines = (self.home / DATA / "postmaster.pid").read_text("latin-1").split("\n")
        except FileNotFoundError:
            return False
        ours = self._process is not None and lines[0] == str(self._process.pid)
        return ours and len(lines) > 7 and lines[7].startswith("ready")

    def shut_down(self, timeout: float) -> bool:
        """Stop cleanly, with the statistics saved, and return whether that worked."""
        if self._process:
            self._process.send_signal(signal.SIGINT)
        return wait_until(self.has_exited, timeout) and not self.exit_status

    def begin_to_stop(self) -> None:
        if self._process and self.ready:
            self._process.send_signal(signal.SIGQUIT)

    def stop(self) -> None:
        """Stop at once. The data needs recovery afterwards."""
        if self.running:
            stop_server(self.home)
        else:
            # Backends leave by themselves when their postmaster dies.
            wait_until(lambda: not is_locked(self.home / LOG), _STOP_TIMEOUT)
        if self._process:
            self._process.kill()
            self._process.wait()
            self._process = None

    def close(self) -> None:
        self.stop()
        if self._watchdog:
            with self._watchdog as watchdog:
                os.killpg(watchdog.pid, signal.SIGKILL)
            self._watchdog = None

    def _watched_group(self) -> int:
        if not self._watchdog:
            self._watchdog = subprocess.Popen(
                ["/bin/sh", "-c", _WATCHDOG, "sh", self.home, str(self._limit)],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                env={"PATH": os.environ.get("PATH", os.defpath)},
                process_group=0,
            )
        return self._watchdog.pid


def stop_server(home: Path) -> None:
    """Stop the server of `home` at once, whichever process started it."""

    def signalled_until_gone() -> bool:
        if not is_locked(home / LOG):
            return True
        # Before the server has its handlers, SIGQUIT would dump core or be ignored.
        started = (home / DATA / "postmaster.pid").exists()
        os.kill(int((home / _PID).read_text()), signal.SIGQUIT if started else signal.SIGTERM)
        return False

    with suppress(ProcessLookupError, FileNotFoundError, ValueError):
        wait_until(signalled_until_gone, _STOP_TIMEOUT)
