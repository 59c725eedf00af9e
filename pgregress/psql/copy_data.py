"""This module sends and receives the data of a COPY."""

import re
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import IO

from pgregress.psql.console import Input, Sink
from pgregress.psql.errors import WriteError
from pgregress.psql.session import Session

_BLOCK = 1 << 18
_ROWS_PER_WRITE = 256
_TERMINATOR = re.compile(rb"^\\\.\r?\n", re.MULTILINE)


def inline_data(session: Session, script: Input, binary: bool) -> Iterator[bytes]:
    """Yield COPY data from a script. psql 18 stops at `\\.` only in the file that it is running."""
    sends_end = session.behaviour.sends_copy_terminator
    if binary or not (sends_end or script is session.console.input):
        yield script.take_rest()
    else:
        data, terminator = script.take_copy_data()
        yield data + terminator if sends_end else data


def file_data(session: Session, file: IO[bytes], binary: bool) -> Iterator[bytes]:
    terminable = session.behaviour.sends_copy_terminator and not binary
    while block := file.read(_BLOCK) + file.readline(_BLOCK):
        if terminable and (end := _TERMINATOR.search(block)):
            yield block[: end.end()]
            return
        yield block


def send_all(
    session: Session, source: Callable[[bool], Iterator[bytes]] | None, binary: bool
) -> None:
    connection = session.connection
    failure = None
    try:
        for block in (source or partial(inline_data, session, session.console.input))(binary):
            if block:
                connection.put_copy_data(block)
            if connection.expired or time.monotonic() > connection.deadline:
                failure = b"the statement passed its deadline"
                connection.expire()
            if failure or not connection.alive:
                break
    except OSError:
        failure = b"aborted because of read failure"
    connection.end_copy(failure)


def receive_all(session: Session, sink: Sink | None) -> bool:
    """Write COPY data to `sink`, or drop it if there is none. Return whether all was written."""
    rows = iter(session.connection.get_copy_data, None)
    try:
        if sink is session.console:  # A notice has to be printed between the rows around it.
            for row in rows:
                sink.write(row)
        elif sink:
            while block := b"".join(islice(rows, _ROWS_PER_WRITE)):
                sink.write(block)
    except WriteError as error:
        session.console.error(b"could not write COPY data: " + error.reason)
        sink = None
    for _ in rows:
        pass
    return sink is not None
