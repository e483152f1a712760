"""How every command ends: one line and a non-zero exit for anything that the user can put right."""

import errno
import io
import os
import sys
from pathlib import Path
from typing import Any, NoReturn, TextIO

import click

from protocol.support.errors import UserError, in_command, without_password
from protocol.system import terminal

INTERRUPTED = 130  # the exit code that shells use for Ctrl-C
HELP = {"help_option_names": ["-h", "--help"], "max_content_width": 100}


class _Outlet(io.FileIO):
    """An output that outlasts its reader, as after `| head` or a closed terminal, so a command still saves files."""

    def __init__(self, file: str | int) -> None:
        super().__init__(file, "w", closefd=isinstance(file, str))
        self._is_lost = False
        self._was_terminal = self.isatty()

    def write(self, data: Any, /) -> int:
        """Write the data, or drop it if nobody is reading any more."""
        if self._is_lost:
            return len(data)
        try:
            return super().write(data)
        except OSError as error:
            self._is_lost = True  # or the flush at exit would fail again, with a traceback
            if error.errno in terminal.PIPE_LOST or (self._was_terminal and error.errno == errno.EIO):
                return len(data)
            raise OSError(error.errno, error.strerror, "the output") from error


def _forgiving(stream: TextIO | None) -> TextIO:
    """Return a stream to use in place of this one, which fails on neither a lost reader nor an odd character."""
    if stream and stream not in (sys.__stdout__, sys.__stderr__):  # whoever replaced it knows best
        return stream
    if isinstance(stream, io.TextIOWrapper) and stream.isatty() and not terminal.SCREEN_TAKES_BYTES:
        stream.reconfigure(errors="replace")
        return stream
    if not stream:
        return io.TextIOWrapper(_Outlet(os.devnull), errors="replace")
    outlet = io.BufferedWriter(_Outlet(stream.fileno()))
    return io.TextIOWrapper(outlet, stream.encoding, "replace", line_buffering=True)


def run_command(command: click.Command, name: str) -> NoReturn:
    """Run a command and exit. A fault that the user can put right is shown as one line that begins with `name`."""

    def fail(message: str, code: int) -> NoReturn:
        click.echo(f"{name}: {' '.join(message.splitlines())}", err=True)
        sys.exit(code)

    sys.stdout = _forgiving(sys.stdout)
    sys.stderr = _forgiving(sys.stderr)
    try:
        with in_command(name):
            exit_code = command.main(prog_name=name, standalone_mode=False)
        sys.exit(exit_code or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
        sys.exit(0)
    except click.ClickException as error:
        fail(without_password(error.format_message()), error.exit_code)
    except click.Abort as abort:
        reason = str(abort.__cause__ or "")
        fail(reason or "interrupted", INTERRUPTED)
    except UserError as error:
        fail(str(error), error.exit_code)
    except MemoryError:
        fail("out of memory", 1)
    except OSError as error:
        fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)


def command_to_paste(*words: object) -> str:
    """Return a command that the user can paste into their shell."""
    # Someone who came through `start.py` has none of the commands on their PATH.
    launcher = os.environ.get("GASNET_LAUNCHER", "")
    command = " ".join(terminal.quoted(_as_argument(word)) for word in words)
    return f"{launcher} {command}".lstrip()


def _as_argument(word: object) -> str:
    would_pass_for_an_option = isinstance(word, Path) and str(word).startswith("-")
    return f"./{word}" if would_pass_for_an_option else str(word)
