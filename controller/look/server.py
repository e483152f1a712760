"""The page of `controller look`, on loopback, and for its own origin only."""

import json
from collections.abc import Mapping
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from importlib.resources import files
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import parse_qsl

from controller.look.viewer import Viewer
from protocol.support.errors import UserError
from protocol.support.own_origin import HEADERS, is_from_own_origin
from protocol.system.devices import MAY_REUSE_ADDRESSES

LOOPBACK = "127.0.0.1"
USUAL_PORT = 8766
ANY_PORT = 0
IDLE_S = 10.0  # a connection that is silent for this long is closed
FILES = {
    "/": ("index.html", "text/html"),
    "/look.js": ("look.js", "text/javascript"),
    "/look.css": ("look.css", "text/css"),
}


def _spot(query: str) -> tuple[float, float] | None:
    """Return where a click was, as shares of the picture's width and height. Return None if it is nowhere in it."""
    values = dict(parse_qsl(query))
    try:
        across = float(values["across"])
        down = float(values["down"])
    except (KeyError, ValueError):
        return None
    return (across, down) if 0 <= across <= 1 and 0 <= down <= 1 else None


class _Handler(BaseHTTPRequestHandler):
    server: "LookServer"
    timeout = IDLE_S

    def log_message(self, format: str, *args: Any) -> None:
        """Keep the terminal for what matters."""

    def _send(self, status: HTTPStatus, body: bytes = b"", content_type: str = "text/plain") -> None:
        self.send_response(status)
        headers = {**HEADERS, "Content-Type": f"{content_type}; charset=utf-8", "Content-Length": str(len(body))}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def _is_allowed(self) -> bool:
        return is_from_own_origin(self.command, self.headers.get("Host", ""), self.headers.get("Origin"))

    def do_GET(self) -> None:
        path, _, _ = self.path.partition("?")
        if not self._is_allowed():
            self._send(HTTPStatus.FORBIDDEN)
        elif path == "/state":
            state = {**self.server.about, **self.server.viewer.view()}
            self._send(HTTPStatus.OK, json.dumps(state).encode(), "application/json")
        elif path in FILES:
            name, content_type = FILES[path]
            self._send(HTTPStatus.OK, files("controller.look").joinpath("page", name).read_bytes(), content_type)
        else:
            self._send(HTTPStatus.NOT_FOUND)

    def do_POST(self) -> None:
        self._send(self._obey() if self._is_allowed() else HTTPStatus.FORBIDDEN)

    def _obey(self) -> HTTPStatus:
        path, _, query = self.path.partition("?")
        viewer = self.server.viewer
        if path == "/reset":
            viewer.reset_network()
        elif path == "/forget":
            viewer.forget_clicks()
        elif path in ("/paper", "/card"):
            spot = _spot(query)
            if not spot:
                return HTTPStatus.BAD_REQUEST
            viewer.click("paper" if path == "/paper" else "card", *spot)
        else:
            return HTTPStatus.NOT_FOUND
        return HTTPStatus.OK

    def handle(self) -> None:
        """A browser may leave in the middle of an answer."""
        with suppress(ConnectionError):
            super().handle()


class LookServer(ThreadingTCPServer):
    """It listens as soon as it is made, and answers while `serve_forever` runs."""

    allow_reuse_address = MAY_REUSE_ADDRESSES
    daemon_threads = True

    def __init__(self, port: int, viewer: Viewer, about: Mapping[str, str]) -> None:
        """`about` is the part of the page's state that never changes."""
        self.viewer = viewer
        self.about = about
        super().__init__((LOOPBACK, port), _Handler)

    @property
    def port(self) -> int:
        """This is the port that it listens on."""
        return self.server_address[1]


def open_server(port: int | None, viewer: Viewer, about: Mapping[str, str]) -> LookServer:
    """Listen on this port. With None, listen on the usual one, or else on any that is free."""
    try:
        return LookServer(USUAL_PORT if port is None else port, viewer, about)
    except OSError as error:
        if port is None:
            return LookServer(ANY_PORT, viewer, about)
        raise UserError(f"cannot serve the page on port {port}: {error.strerror}") from error
