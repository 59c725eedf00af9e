"""A proxy with a pooler's habits, in front of a real server's socket."""

import select
import socket
import socketserver
import struct
import threading
from contextlib import contextmanager, suppress

_NO_ENCRYPTION = (80877103, 80877104)


@contextmanager
def pooler(conninfo, drops=(), refuses=()):
    """Yields the DSN of a proxy that drops, or refuses, the start-up parameters of those names."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError, struct.error):
                version, parameters = _startup(self.request)
                if refused := [name for name in refuses if name in parameters]:
                    _refuse(self.request, refused[0])
                    return
                kept = (f"{k}\0{v}\0" for k, v in parameters.items() if k not in drops)
                body = "".join(kept).encode() + b"\0"
                with socket.socket(socket.AF_UNIX) as server:
                    server.connect(f"{conninfo['host']}/.s.PGSQL.{conninfo['port']}")
                    server.sendall(struct.pack("!ii", len(body) + 8, version) + body)
                    _relay(self.request, server)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.01]).start()
        try:
            yield f"postgresql://{conninfo['user']}@127.0.0.1:{proxy.server_address[1]}/postgres"
        finally:
            proxy.shutdown()


def _startup(client):
    while True:
        size, version = struct.unpack("!ii", client.recv(8, socket.MSG_WAITALL))
        if version not in _NO_ENCRYPTION:
            words = client.recv(size - 8, socket.MSG_WAITALL).decode("latin-1").split("\0")[:-2]
            return version, dict(zip(words[::2], words[1::2], strict=False))
        client.sendall(b"N")


def _refuse(client, name):
    body = f"SFATAL\0C08P01\0Munsupported startup parameter: {name}\0\0".encode()
    client.sendall(b"E" + struct.pack("!i", len(body) + 4) + body)


def _relay(one, other):
    while True:
        for source in select.select([one, other], [], [])[0]:
            if not (data := source.recv(1 << 16)):
                return
            (other if source is one else one).sendall(data)
