"""The `pgregress` process. A small run is mostly Python starting and ending, so trim both."""

import gc
import os
import sys

from pgregress.wire.light_import import defer_driver


def start() -> None:
    gc.set_threshold(200_000)  # imports and transcripts make many objects, and little garbage
    defer_driver()
    from pgregress.cli import main

    try:
        main(prog_name="pgregress")
    except SystemExit as ending:
        if not isinstance(ending.code, int):
            raise
        try:
            sys.stdout.flush()
            sys.stderr.flush()
        except OSError:
            raise ending from None
        os._exit(ending.code)  # every clean-up has run; all that is left is freeing memory


if __name__ == "__main__":
    start()
