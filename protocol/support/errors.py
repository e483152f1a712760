"""The one exception that commands show as a single line, what must never be in one, and whose terms it uses."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

_SCHEME = r"[A-Za-z][A-Za-z0-9+.-]{0,30}://"
_HOST_AND_PORT = re.compile(r"(?:\[[0-9A-Fa-f:.]+\]|[\w.-]*)(?::\d{1,5}(?=$|[/?#]))?")
# A login may have spaces in it, so a URL reaches at least as far as the last @.
_URL = re.compile(rf"{_SCHEME}(?:.*@)?\S*?(?=['\")]*(?:\s|$))", re.DOTALL)
# A login, a query or a password, in an address that lacks its scheme.
_MAY_HOLD_SECRET = re.compile(r":.*@|\?.*=|(pass|pwd)\w*=", re.DOTALL | re.IGNORECASE)


class UserError(Exception):
    """Something is wrong that the user can put right. The message names the cause."""

    exit_code = 1


def address_to_show(address: str) -> str:
    """Return only a URL's scheme, host and port, since cameras take passwords in the path and the query too.

    The name of a device or a file is left alone, unless it looks like a URL that lacks its scheme.
    """
    scheme = re.match(_SCHEME, address.strip())
    if not scheme and not _MAY_HOLD_SECRET.search(address):
        return address
    prefix = scheme[0] if scheme else ""
    login, _, rest = address.strip().removeprefix(prefix).rpartition("@")
    # After a slash, an @ may be in a password in the path, so there is no telling which part is the host.
    host = None if re.search("[/?#]", login) else _HOST_AND_PORT.match(rest)
    return prefix + (host[0] if host else "...")


def without_password(text: str) -> str:
    """Return the text, with each URL in it cut down to what may be shown."""
    return _URL.sub(lambda url: address_to_show(url[0]), text)


_commands_running: list[str] = []


@contextmanager
def in_command(name: str) -> Iterator[None]:
    """Have advice speak of flags, while the command of this name runs."""
    _commands_running.append(name)
    try:
        yield
    finally:
        _commands_running.pop()


def advice(*, command: str, python: str) -> str:
    """Return whichever words suit the reader, who has either typed a command or called the Python API."""
    return command if _commands_running else python


def out_argument() -> str:
    """Return the name of what chooses a run's or an experiment's folder."""
    return advice(command="--out", python="`out`")


def how_to_load(role: str) -> str:
    """Say how to name the file of one's own "task" or "network"."""
    return advice(command=f"--{role} FILE", python=f"evolver.load_{role}(path)")
