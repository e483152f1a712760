"""The one exception that commands show as a single line."""


class UserError(Exception):
    """Something that the user can put right. The message names the cause."""

    exit_code = 1
