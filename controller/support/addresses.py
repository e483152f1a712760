"""The login in a URL, and words for a network error that can't give that login away."""

import ssl
from collections.abc import Callable, Mapping
from urllib.parse import SplitResult, unquote

LOGIN_REFUSED = (401, 403)  # the statuses, in both HTTP and RTSP


def login_of(address: SplitResult) -> tuple[str, str]:
    """Return the user and the password, decoded. Whichever is missing is empty."""
    return unquote(address.username or ""), unquote(address.password or "")


def without_login(address: SplitResult) -> SplitResult:
    """Return the address without its user and password."""
    return address._replace(netloc=address.netloc.rpartition("@")[2])


def network_cause(
    error: object, own_words: Mapping[type, str], otherwise: str, restyle: Callable[[str], str] = str
) -> str:
    """Say why a connection failed. A library's own words are never used, since they may quote the URL.

    The first kind in `own_words` that fits the error gives the words. Failing that, the operating system's words are
    passed through `restyle`. If it has none, the answer is `otherwise`.
    """
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate isn't trusted ({error.verify_message}); SSL_CERT_FILE can name one to trust"
    if isinstance(error, ssl.SSLError):
        return "it doesn't speak HTTPS on that port"
    for kind, words in own_words.items():
        if isinstance(error, kind):
            return words
    if isinstance(error, OSError) and error.strerror:
        return restyle(error.strerror)
    return otherwise
