"""How every command ends: one line and a non-zero exit for anything that the user can put right."""

import errno
import io
import os
import shlex
import sys
from pathlib import Path
from typing import Any, NoReturn, TextIO

import click

from protocol.support.errors import UserError, without_password

INTERRUPTED = 130
HELP = {"help_option_names": ["-h", "--help"], "max_content_width": 100}


class _Outlet(io.FileIO):
    """When its reader has gone, as after `| head` or with its terminal, a command still saves its files."""

    def __init__(self, file: str | int) -> None:
        super().__init__(file, "w", closefd=isinstance(file, str))
        self._is_lost = False
        self._was_terminal = self.isatty()

    def write(self, data: Any, /) -> int:
        try:
            return len(data) if self._is_lost else super().write(data)
        except OSError as error:
            self._is_lost = True  # or the flush at exit would fail again, with a traceback
            if isinstance(error, BrokenPipeError) or (self._was_terminal and error.errno == errno.EIO):
                return len(data)
            raise OSError(error.errno, error.strerror, "the output") from error


def _forgiving(stream: TextIO | None) -> TextIO:
    if stream and stream not in (sys.__stdout__, sys.__stderr__):  # whoever replaced it knows best
        return stream
    if isinstance(stream, io.TextIOWrapper) and stream.isatty() and os.name == "nt":  # its console takes no bytes
        stream.reconfigure(errors="replace")
        return stream
    if not stream:
        return io.TextIOWrapper(_Outlet(os.devnull), errors="replace")
    outlet = io.BufferedWriter(_Outlet(stream.fileno()))
    return io.TextIOWrapper(outlet, stream.encoding, "replace", line_buffering=True)


def run_command(command: click.Command, name: str) -> NoReturn:
    def fail(message: str, code: int) -> NoReturn:
        click.echo(f"{name}: {' '.join(message.splitlines())}", err=True)
        sys.exit(code)

    sys.stdout, sys.stderr = _forgiving(sys.stdout), _forgiving(sys.stderr)
    try:
        sys.exit(command.main(prog_name=name, standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
        sys.exit(0)
    except click.ClickException as error:
        fail(without_password(error.format_message()), error.exit_code)
    except click.Abort as abort:
        fail(str(abort.__cause__ or "") or "interrupted", INTERRUPTED)
    except UserError as error:
        fail(str(error), error.exit_code)
    except MemoryError:
        fail("out of memory", 1)
    except OSError as error:
        fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)


def command_to_paste(*words: object) -> str:
    """A command to paste. Someone who came through `start.py` has none of the commands on their PATH."""
    # A file whose name begins with a dash would pass for an option.
    texts = [f"./{word}" if isinstance(word, Path) and str(word).startswith("-") else str(word) for word in words]
    return f"{os.environ.get('GASNET_LAUNCHER', '')} {shlex.join(texts)}".lstrip()
