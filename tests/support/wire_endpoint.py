"""An endpoint on a private socket, for faults that no real server gives on demand."""

import socket
import struct
import tempfile
import threading
from contextlib import contextmanager, suppress

_CANCEL_CODE = struct.pack("!i", 80877102)


def message(kind, body=b""):
    return kind + struct.pack("!i", len(body) + 4) + body


READY = message(b"Z", b"I")
ONE_COLUMN = message(b"T", b"\0\1c\0" + struct.pack("!ihihih", 0, 0, 25, -1, -1, 0))


def row(value):
    return message(b"D", struct.pack("!hi", 1, len(value)) + value)


def done(tag):
    return message(b"C", tag + b"\0") + READY


def error(text):
    return message(b"E", b"SERROR\0C42601\0M%b\0\0" % text) + READY


@contextmanager
def scripted_endpoint(answer, greet=True):
    """Yields libpq keywords. `answer(sql)` yields the bytes to send. Cancels are ignored."""
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{folder}/.s.PGSQL.5432")
        listener.listen()
        threading.Thread(target=_accept, args=(listener, answer, greet), daemon=True).start()
        yield {"host": folder, "port": "5432", "user": "someone", "dbname": "any"}
        with suppress(OSError):
            listener.shutdown(socket.SHUT_RDWR)


def _accept(listener, answer, greet):
    with suppress(OSError):
        while True:
            client, _ = listener.accept()
            threading.Thread(target=_serve, args=(client, answer, greet), daemon=True).start()


def _serve(client, answer, greet):
    with client, client.makefile("rb") as incoming, suppress(OSError, struct.error):

        def body():
            return incoming.read(struct.unpack("!i", incoming.read(4))[0] - 4)

        if body().startswith(_CANCEL_CODE):
            return
        if greet:
            strings = message(b"S", b"standard_conforming_strings\0on\0")
            client.sendall(
                message(b"R", bytes(4)) + strings + message(b"K", b"\0\0\0\7key!") + READY
            )
        while incoming.read(1) == b"Q":
            for part in answer(body().rstrip(b"\0")):
                client.sendall(part)
