"""A target with planted faults: a proxy that edits what passes to and from a real server."""

import re
import socket
import socketserver
import struct
import tempfile
import threading
from contextlib import contextmanager, suppress

from pgregress.wire.dsn import format_dsn
from tests.support.wire_endpoint import message


class Fault:
    """These defaults change nothing."""

    def query(self, sql):
        """What the server gets. Raising ConnectionError hangs up."""
        return sql

    def request(self, kind, body):
        """Sees each message of the client's. Raising ConnectionError hangs up."""

    def answer(self, sql, messages):
        """What the client gets, of all the (kind, body) pairs that answer one query."""
        return messages


class Rewrite(Fault):
    def __init__(self, pattern, replacement):
        self._pattern, self._replacement = pattern, replacement

    def query(self, sql):
        return re.sub(self._pattern, self._replacement, sql)


class Replace(Fault):
    """Edits the messages of one kind, such as E for errors and C for command tags."""

    def __init__(self, kind, pattern, replacement):
        self._kind, self._pattern, self._replacement = kind, pattern, replacement

    def answer(self, sql, messages):
        return [
            (kind, re.sub(self._pattern, self._replacement, body) if kind == self._kind else body)
            for kind, body in messages
        ]


class Rows(Fault):
    """Passes the list of rows through `change`, for queries that match."""

    def __init__(self, pattern, change):
        self._pattern, self._change = pattern, change

    def answer(self, sql, messages):
        rows = [index for index, (kind, _) in enumerate(messages) if kind == b"D"]
        if rows and re.search(self._pattern, sql):
            span = slice(rows[0], rows[-1] + 1)
            messages[span] = self._change(messages[span])
        return messages


class HangUp(Fault):
    def __init__(self, pattern):
        self._pattern = pattern

    def query(self, sql):
        if re.search(self._pattern, sql):
            raise ConnectionError
        return sql


class HangUpAt(Fault):
    """Hangs up at a message of one kind, such as B for Bind, whose body matches."""

    def __init__(self, kind, pattern=b""):
        self._kind, self._pattern = kind, pattern

    def request(self, kind, body):
        if kind == self._kind and re.search(self._pattern, body):
            raise ConnectionError


WRONG_NULL_RULE = Rewrite(rb"IS NOT DISTINCT FROM", b"=")
WRONG_SQLSTATE = Replace(b"E", rb"\0C22012\0", b"\0C22003\0")
LOST_ROW = Rows(rb"LEFT JOIN", lambda rows: rows[:-1])
# A row description gives each column's type and size.
INT8_FOR_INT4 = Replace(b"T", rb"\0\0\0\x17\0\x04", b"\0\0\0\x14\0\x08")
WRONG_COUNT = Replace(b"C", rb"^DELETE [1-9]\d*", b"DELETE 0")


@contextmanager
def faulty(conninfo, *faults, dbname="postgres"):
    """Yields the DSN of a proxy, on a private socket, for the server of `conninfo`."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError, struct.error), socket.socket(socket.AF_UNIX) as server:
                server.connect(f"{conninfo['host']}/.s.PGSQL.{conninfo['port']}")
                _Session(self.request, server, faults).run()

    with (
        tempfile.TemporaryDirectory() as folder,
        socketserver.ThreadingUnixStreamServer(f"{folder}/.s.PGSQL.5432", Handler) as proxy,
    ):
        proxy.daemon_threads = True
        threading.Thread(target=proxy.serve_forever, args=[0.01]).start()
        try:
            yield format_dsn({**conninfo, "host": folder, "port": "5432", "dbname": dbname})
        finally:
            proxy.shutdown()


@contextmanager
def one_session(conninfo):
    """Yields the DSN of a proxy whose clients all get one backend in turn, as in PGlite."""
    greeting = []

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            with suppress(OSError, struct.error):
                startup = _body(self.rfile)
                if not greeting:
                    server.sendall(message(b"", startup))
                    greeting.extend(_until(answered, b"Z"))
                answer = greeting
                while True:
                    self.request.sendall(b"".join(message(*each) for each in answer))
                    asked = _until(self.rfile, b"QSX")
                    if asked[-1][0] == b"X":
                        return
                    server.sendall(b"".join(message(*each) for each in asked))
                    answer = _until(answered, b"Z")

    with (
        tempfile.TemporaryDirectory() as folder,
        socket.socket(socket.AF_UNIX) as server,
        server.makefile("rb") as answered,
        socketserver.UnixStreamServer(f"{folder}/.s.PGSQL.5432", Handler) as proxy,
    ):
        server.connect(f"{conninfo['host']}/.s.PGSQL.{conninfo['port']}")
        threading.Thread(target=proxy.serve_forever, args=[0.01]).start()
        try:
            yield format_dsn({**conninfo, "host": folder, "port": "5432"})
        finally:
            proxy.shutdown()


class _Session:
    """Takes turns, so it serves neither COPY FROM STDIN nor pipelines."""

    def __init__(self, client, server, faults):
        self._client, self._server, self._faults = client, server, faults

    def run(self):
        with self._client.makefile("rb") as asked, self._server.makefile("rb") as answered:
            startup = _body(asked)
            self._server.sendall(message(b"", startup))
            sql = b""
            while True:
                answer = _until(answered, b"Z")
                for fault in self._faults:
                    answer = fault.answer(sql, answer)
                self._client.sendall(b"".join(message(*each) for each in answer))
                sql = self._forward(_until(asked, b"QSX"))

    def _forward(self, messages):
        sql, sent = b"", []
        for kind, body in messages:
            for fault in self._faults:
                fault.request(kind, body)
            if kind in b"QP":  # a Parse begins with the empty name of its statement
                start = int(kind == b"P")
                sql, _, rest = body[start:].partition(b"\0")
                edited = sql
                for fault in self._faults:
                    edited = fault.query(edited)
                body = body[:start] + edited + b"\0" + rest
            sent.append(message(kind, body))
        self._server.sendall(b"".join(sent))
        return sql


def against_faults(command, project, server, dsn):
    """Runs `command` with `server` behind the given faults as its target, and as its reference."""

    def run(*arguments, faults=()):
        with faulty(server.conninfo, *faults) as target:
            return project.run(command, *arguments, "--dsn", target, "--reference", dsn)

    return run


def _body(stream):
    return stream.read(struct.unpack("!i", stream.read(4))[0] - 4)


def _until(stream, last_kinds):
    messages = []
    while not messages or messages[-1][0] not in last_kinds:
        messages.append((stream.read(1), _body(stream)))
    return messages
