"""The live page, on loopback, and for its own origin only."""

from collections.abc import Awaitable, Callable
from http import HTTPStatus
from importlib.resources import files
from typing import Any

from aiohttp import web

from evolver.monitor.noticeboard import Noticeboard
from protocol.support.own_origin import HEADERS, is_from_own_origin
from protocol.telemetry.link import Link

FILES = {
    "/": ("evolver.monitor", "page/index.html", "text/html"),
    "/monitor.js": ("evolver.monitor", "page/monitor.js", "text/javascript"),
    "/slots.js": ("evolver.monitor", "page/slots.js", "text/javascript"),
    "/stop.js": ("evolver.monitor", "page/stop.js", "text/javascript"),
    "/monitor.css": ("evolver.monitor", "page/monitor.css", "text/css"),
    "/page.css": ("evolver.drawing", "page.css", "text/css"),
    "/draw.js": ("evolver.drawing", "draw.js", "text/javascript"),
}


def _run_named_in(request: web.Request) -> tuple[str, str]:
    """Return the name and the session that a request asks about."""
    return request.query.get("name", ""), request.query.get("session", "")


@web.middleware
async def _own_origin_only(
    request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
) -> web.StreamResponse:
    if not is_from_own_origin(request.method, request.host, request.headers.get("Origin")):
        raise web.HTTPForbidden
    response = await handler(request)
    response.headers.update(HEADERS)
    return response


def application(board: Noticeboard, link: Link, about: dict[str, Any]) -> web.Application:
    """Serve the page and what it asks for. A stop is only noted on the board, whatever the state of the link."""

    async def file(request: web.Request) -> web.Response:
        package, name, content_type = FILES[request.path]
        body = files(package).joinpath(name).read_bytes()
        return web.Response(body=body, content_type=content_type, charset="utf-8")

    async def state(request: web.Request) -> web.Response:
        return web.json_response({**about, "connected": link.connected, "trouble": link.trouble, **board.view()})

    async def geometry(request: web.Request) -> web.Response:
        name, session = _run_named_in(request)
        return web.json_response(board.geometry(name, session))

    async def stop(request: web.Request) -> web.Response:
        name, session = _run_named_in(request)
        view = board.ask_to_stop(name, session)
        if not view:
            raise web.HTTPNotFound
        return web.json_response(view, status=HTTPStatus.ACCEPTED)

    app = web.Application(middlewares=[_own_origin_only])
    app.add_routes([web.get(path, file) for path in FILES])
    app.add_routes([web.get("/state", state), web.get("/geometry", geometry), web.post("/stop", stop)])
    return app
