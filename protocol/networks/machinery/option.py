"""The `--network FILE` option that both commands have."""

from pathlib import Path

import click


def load_network_file(path: Path) -> str:
    """Run a network's file, and return the kind's name."""
    # These are imported late, so that `--help` stays quick.
    from protocol.networks.machinery.user_kind import load_network
    from protocol.user_code.loading import Source

    return load_network(Source.read(path))


def _load_networks(context: click.Context, option: click.Parameter, paths: tuple[Path, ...]) -> None:
    for path in paths:
        load_network_file(path)


# Short of the Python API, a network's file is run only if `--network` names it.
network_files = click.option(
    "--network",
    type=click.Path(path_type=Path),
    multiple=True,
    callback=_load_networks,
    expose_value=False,
    metavar="FILE",
    help="Run this file, which defines a kind of network.",
)
