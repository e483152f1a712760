"""A stretch of network on loopback, between a client and its broker, that a test can break."""

import socket
import threading
from contextlib import suppress

from protocol.telemetry.broker import parse_broker


class Relay:
    """`url` is the broker's address by way of the relay."""

    def __init__(self, url):
        self._broker_port = parse_broker(url).port
        self._server = socket.create_server(("127.0.0.1", 0))
        self.url = url.replace(f":{self._broker_port}", f":{self._server.getsockname()[1]}")
        self._is_up = True
        self._ends = []
        self._deaf = set()
        self._lock = threading.Lock()
        self.swallowed = 0  # bytes
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        """Both ends see the connection close, and no new one can be made."""
        with self._lock:
            self._is_up = False
            for end in self._ends:
                _shut(end)

    def swallow(self):
        """The present connections stay open for ever, and carry nothing. New ones work."""
        with self._lock:
            self._deaf.update(self._ends)

    def mend(self):
        self._is_up = True

    def close(self):
        self.cut()
        _shut(self._server)
        for end in (self._server, *self._ends):
            end.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                self._join(self._server.accept()[0])

    def _join(self, client):
        with self._lock:
            if not self._is_up:
                return client.close()
            broker = socket.create_connection(("127.0.0.1", self._broker_port))
            self._ends += [client, broker]
        for direction in ((client, broker), (broker, client)):
            threading.Thread(target=self._carry, args=direction, daemon=True).start()

    def _carry(self, source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                if source in self._deaf:
                    self.swallowed += len(data)
                else:
                    sink.sendall(data)
        if source not in self._deaf:
            _shut(sink)


def _shut(end):
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
