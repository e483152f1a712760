"""The terminal: its keyboard, its screen, and how its shell reads a command."""

import errno
import os
import re
import sys
from contextlib import suppress
from pathlib import Path

KEYBOARD = 0  # the descriptor of standard input

if sys.platform == "win32":
    import ctypes
    import msvcrt

    SCREEN_TAKES_BYTES = False
    # Errors from writing, which mean that the reader has gone.
    PIPE_LOST = (errno.EPIPE, errno.EINVAL)
    _OBEYS_ESCAPES = 0x4  # a bit of a console's mode

    def _handle(descriptor: int) -> ctypes.c_void_p:
        return ctypes.c_void_p(msvcrt.get_osfhandle(descriptor))

    def _console_mode(descriptor: int) -> int | None:
        mode = ctypes.c_uint()
        with suppress(OSError):
            if ctypes.windll.kernel32.GetConsoleMode(_handle(descriptor), ctypes.byref(mode)):
                return mode.value
        return None

    def has_keyboard() -> bool:
        """Return whether standard input is a terminal. `isatty` would say so of NUL too."""
        return _console_mode(KEYBOARD) is not None

    def allow_redrawing(descriptor: int) -> bool:
        """Have a terminal obey the codes that move its cursor, and return whether it does."""
        mode = _console_mode(descriptor)
        set_mode = ctypes.windll.kernel32.SetConsoleMode
        return mode is not None and bool(set_mode(_handle(descriptor), mode | _OBEYS_ESCAPES))

    def _write_to_screen(text: str) -> None:
        with open("CONOUT$", "w", encoding="utf-8") as screen:  # noqa: PTH123  (it is no path)
            screen.write(text)

    def forget_typed_keys() -> None:
        """Drop whatever has been typed and not yet read."""
        ctypes.windll.kernel32.FlushConsoleInputBuffer(_handle(KEYBOARD))

    def quoted(word: str) -> str:
        """Return a word as PowerShell reads it. Command Prompt agrees, unless the word has a $, a ` or a %."""
        if re.fullmatch(r"\w[\w.:/\\=+-]*|[.-][\w/\\-]+|\.[./\\][\w./\\-]*", word):
            return word
        escaped = re.sub("[$`\u201c-\u201e]", r"`\g<0>", word).replace('"', '""')
        return f'"{escaped}"'

else:
    import shlex
    import termios

    SCREEN_TAKES_BYTES = True
    PIPE_LOST = (errno.EPIPE,)
    quoted = shlex.quote

    def has_keyboard() -> bool:
        """Return whether standard input is a terminal."""
        return os.isatty(KEYBOARD)

    def allow_redrawing(descriptor: int) -> bool:
        """Return whether a terminal obeys the codes that move its cursor, as all do here."""
        return True

    def _write_to_screen(text: str) -> None:
        os.write(KEYBOARD, text.encode())

    def forget_typed_keys() -> None:
        """Drop whatever has been typed and not yet read."""
        with suppress(termios.error):
            termios.tcdrain(KEYBOARD)
            termios.tcflush(KEYBOARD, termios.TCIFLUSH)


def take_input() -> int:
    """Move standard input to a descriptor of its own. On Windows, a library may not load while a thread waits on it."""
    taken = os.dup(KEYBOARD)
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), KEYBOARD)
    return taken


def write_to_screen(text: str) -> bool:
    """Write to the terminal that the keyboard belongs to. Return whether that was possible."""
    try:
        _write_to_screen(text)
    except OSError:
        return False
    return True
