"""This is the `pgregress` process. It starts and ends fast, as that is most of a small run."""

import gc
import os
import sys
from contextlib import suppress


def start() -> None:
    try:
        from pgregress.host.signals import handle_ending  # Ctrl-C may come during any import.

        handle_ending(_leave_at_once)
    except KeyboardInterrupt:
        _leave_at_once()
    gc.set_threshold(1_000_000)  # Imports and transcripts make many objects, and little garbage.
    _fill_closed_streams()
    from pgregress.cli import main

    try:
        main(prog_name="pgregress")
    except OSError:
        os._exit(2)  # A usage error could not be printed.
    except SystemExit as ending:
        if not isinstance(ending.code, int):
            raise
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError):  # The command has met this error already, and reported it.
                stream.flush()
        os._exit(ending.code)  # Every clean-up has run, and freeing memory would only take time.


def _leave_at_once(*_: object) -> None:
    """Exit on a signal that comes before or after the command, with nothing to clean up."""
    with suppress(OSError):
        os.write(2, b"error: interrupted\n")
    os._exit(2)


def _fill_closed_streams() -> None:
    """Open /dev/null for closed streams. After `>&-`, the next file would become stdout."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115


if __name__ == "__main__":
    start()
