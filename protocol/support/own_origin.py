"""The guards of a page that is served on loopback, and must answer nobody but itself."""

LOCAL_NAMES = ("127.0.0.1", "localhost")
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def is_from_own_origin(method: str, host: str, origin: str | None) -> bool:
    """Judge a request by its method, and its Host and Origin headers."""
    # The host is checked too, or a name that someone points at 127.0.0.1 would count as our origin.
    host_name, _, _ = host.partition(":")
    if host_name not in LOCAL_NAMES:
        return False
    if origin is None:  # a browser names none when a page reads from its own server
        return method == "GET"
    return origin == f"http://{host}"
