"""The live page, on loopback, and for its own origin only."""

from collections.abc import Awaitable, Callable
from importlib.resources import files
from typing import Any

from aiohttp import web

from evolver.monitor.noticeboard import Noticeboard
from protocol.telemetry.link import Link

LOCAL_NAMES = ("127.0.0.1", "localhost")
FILES = {
    "/": ("evolver.monitor", "page/index.html", "text/html"),
    "/monitor.js": ("evolver.monitor", "page/monitor.js", "text/javascript"),
    "/slots.js": ("evolver.monitor", "page/slots.js", "text/javascript"),
    "/stop.js": ("evolver.monitor", "page/stop.js", "text/javascript"),
    "/monitor.css": ("evolver.monitor", "page/monitor.css", "text/css"),
    "/page.css": ("evolver.drawing", "page.css", "text/css"),
    "/draw.js": ("evolver.drawing", "draw.js", "text/javascript"),
}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


@web.middleware
async def _own_origin_only(
    request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
) -> web.StreamResponse:
    # The host is checked too, or a name that someone points at 127.0.0.1 would count as our origin.
    own, is_read = f"http://{request.host}", request.method == "GET"
    if (
        request.host.partition(":")[0] not in LOCAL_NAMES
        or request.headers.get("Origin", own if is_read else "") != own
    ):
        raise web.HTTPForbidden
    response = await handler(request)
    response.headers.update(HEADERS)
    return response


def application(board: Noticeboard, link: Link, about: dict[str, Any]) -> web.Application:
    """Serve the page and what it asks for. A stop is only noted on the board, whatever the state of the link."""

    async def file(request: web.Request) -> web.Response:
        package, name, kind = FILES[request.path]
        return web.Response(body=files(package).joinpath(name).read_bytes(), content_type=kind, charset="utf-8")

    async def state(request: web.Request) -> web.Response:
        return web.json_response({**about, "connected": link.connected, "trouble": link.trouble, **board.view()})

    async def geometry(request: web.Request) -> web.Response:
        return web.json_response(board.geometry(request.query.get("name", ""), request.query.get("session", "")))

    async def stop(request: web.Request) -> web.Response:
        view = board.ask_to_stop(request.query.get("name", ""), request.query.get("session", ""))
        if not view:
            raise web.HTTPNotFound
        return web.json_response(view, status=202)

    app = web.Application(middlewares=[_own_origin_only])
    app.add_routes([web.get(path, file) for path in FILES])
    app.add_routes([web.get("/state", state), web.get("/geometry", geometry), web.post("/stop", stop)])
    return app
