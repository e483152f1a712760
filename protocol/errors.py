"""The one exception that commands show as a single line, and what must never be in one."""

import re


class UserError(Exception):
    """Something that the user can put right. The message names the cause."""

    exit_code = 1


def without_password(text: str) -> str:
    """Strip the login and the query from any URL in the text."""
    return re.sub(r"(://[^\s?]*)\?[^\s'\")]*", r"\1", re.sub(r"://\S*@", "://", text))
