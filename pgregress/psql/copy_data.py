"""The data of a COPY, in either direction."""

import re
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO

from pgregress.psql.console import Sink
from pgregress.psql.input import Input
from pgregress.psql.session import Session

_BLOCK = 1 << 18
_TERMINATOR = re.compile(rb"^\\\.\r?\n", re.MULTILINE)


def inline_data(session: Session, script: Input, binary: bool) -> Iterator[bytes]:
    """Data from a script. psql 18 looks for its end only in the file that it is running."""
    old = session.behaviour.sends_copy_terminator
    if binary or not (old or script is session.console.input):
        yield script.take_rest()
    else:
        data, terminator = script.take_copy_data()
        yield data + terminator if old else data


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


def receive_all(session: Session, sink: Sink | None) -> None:
    """With no sink the data is dropped."""
    pending = bytearray()
    # A notice has to come between the rows that surround it; a file can take rows in bulk.
    block = 1 if sink is session.console else _BLOCK
    while (row := session.connection.get_copy_data()) is not None:
        pending += row
        if len(pending) >= block:
            if sink:
                sink.write(bytes(pending))
            pending.clear()
    if sink:
        sink.write(bytes(pending))
