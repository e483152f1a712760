"""How every command ends: one line and a non-zero exit for anything that the user can put right."""

import io
import os
import shlex
import sys
from typing import NoReturn

import click

from protocol.errors import UserError, without_password

INTERRUPTED = 130
HELP = {"help_option_names": ["-h", "--help"], "max_content_width": 100}


def run_command(command: click.Command, name: str) -> NoReturn:
    def fail(message: str, code: int) -> NoReturn:
        click.echo(f"{name}: {' '.join(message.splitlines())}", err=True)
        sys.exit(code)

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        sys.exit(command.main(prog_name=name, standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
        sys.exit(0)
    except click.ClickException as error:
        fail(without_password(error.format_message()), error.exit_code)
    except click.Abort:
        fail("interrupted", INTERRUPTED)
    except UserError as error:
        fail(str(error), error.exit_code)
    except MemoryError:
        fail("out of memory", 1)
    except OSError as error:
        fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)


def to_type(*words: object) -> str:
    """A command to paste. Someone who came through `start.py` has none of the commands on their PATH."""
    return f"{os.environ.get('GASNET_LAUNCHER', '')} {shlex.join(map(str, words))}".lstrip()
