"""The `geoloc` command."""

import sys

import click

from spatialfocus_cli.common import CONTEXT, run


@click.group("geoloc", context_settings=CONTEXT)
def command() -> None:
    """Find where a text comes from."""


def main() -> None:
    first = sys.argv[1] if len(sys.argv) > 1 else "--help"
    if first.startswith("-") and first not in {"-h", "--help", "--version"}:
        from spatialfocus_cli import geoloc_classic

        run(geoloc_classic.command)
    run(command)
