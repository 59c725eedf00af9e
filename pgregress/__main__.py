"""The `pgregress` process. A small run is mostly Python starting and ending, so trim both."""

import gc
import os
import sys
from contextlib import suppress


def start() -> None:
    try:
        from pgregress.host.signals import handle_ending

        handle_ending(_leave_at_once)
    except KeyboardInterrupt:
        _leave_at_once()
    gc.set_threshold(200_000)  # imports and transcripts make many objects, and little garbage
    _fill_closed_streams()
    from pgregress.cli import main

    try:
        main(prog_name="pgregress")
    except OSError:
        os._exit(2)  # a usage error could not be printed
    except SystemExit as ending:
        if not isinstance(ending.code, int):
            raise
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError):  # the command has met this error, and told of it
                stream.flush()
        os._exit(ending.code)  # every clean-up has run; all that is left is freeing memory


def _leave_at_once(*_: object) -> None:
    """Before and after a command, there is nothing to clean up."""
    with suppress(OSError):
        os.write(2, b"error: interrupted\n")
    os._exit(2)


def _fill_closed_streams() -> None:
    """After `>&-`, the next file or socket to be opened would become standard output."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115


if __name__ == "__main__":
    start()
