"""The `--network FILE` option that both commands have."""

from pathlib import Path

import click


def _load_networks(context: click.Context, option: click.Parameter, paths: tuple[Path, ...]) -> None:
    if paths:
        # These are imported late, so that `--help` stays quick.
        from protocol.networks.machinery.user_kind import load_network
        from protocol.user_code.loading import Source

        context.meta["networks"] = [load_network(Source.read(path)) for path in paths]


# The only way, short of the Python API, that a network's file gets run.
network_files = click.option(
    "--network",
    type=click.Path(path_type=Path),
    multiple=True,
    callback=_load_networks,
    expose_value=False,
    metavar="FILE",
    help="Run this file, which defines a kind of network.",
)
