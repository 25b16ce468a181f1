"""The `spatialfocus` command."""

from pathlib import Path
from typing import Any

import click

import spatialfocus
from spatialfocus_cli import analyses, pictures
from spatialfocus_cli.common import CONTEXT, Commands, example, run, run_options
from spatialfocus_cli.flags import ApiCommand, inputs_argument
lazy from spatialfocus.demo import REPORT, demo
lazy from spatialfocus.runtime.output import aligned, for_terminal
lazy from spatialfocus.runtime.progress import note


@click.group(
    "spatialfocus",
    cls=Commands,
    context_settings=CONTEXT,
    epilog=example("spatialfocus demo", "spatialfocus inspect log.csv", "spatialfocus fit log.csv"),
)
@click.version_option(package_name="spatialfocus")
def command() -> None:
    """Find where the terms of a query log belong.

    INPUT is one or more logs (files, globs, folders, or - for standard input), a table of counts,
    or the folder that `spatialfocus count` wrote.
    """


@command.command(
    "demo", cls=ApiCommand, api=lambda: demo, epilog=example("spatialfocus demo -o tour")
)
@click.option("-o", "--output", metavar="DIR", default="spatialfocus-demo", help="For its files.")
@run_options
def demo_command(output: str, **options: Any) -> None:
    """Analyse a simulated log, and show the findings beside the planted truth."""
    click.echo(f"Simulating a query log in {output}. The places are real; the searches are not.")
    for finding in demo(output, **options):
        click.secho(f"\n{finding.title}", bold=True)
        click.echo(f"$ spatialfocus {finding.command}\n\n{aligned(for_terminal(finding.table))}")
        if finding.check:
            click.echo(f"\n{finding.check}")
    click.echo(f"\nOpen {Path(output, REPORT)} in a browser for the maps.")


@command.command(
    cls=ApiCommand,
    api=lambda: spatialfocus.simulate,
    epilog=example("spatialfocus simulate -o log.csv --rows 1000000 --seed 1"),
)
@click.option("-o", "--output", metavar="LOG", required=True, help=".csv, .csv.gz or .parquet.")
@run_options
def simulate(output: str, **options: Any) -> None:
    """Write a simulated log, and its planted truth beside it as .truth.csv."""
    spatialfocus.simulate(output, **options)


@command.command(
    cls=ApiCommand,
    api=lambda: spatialfocus.count,
    epilog=example(
        "spatialfocus count 'logs/*.csv.gz' -o counts",
        "spatialfocus count new-day.csv -o counts --append",
    ),
)
@inputs_argument
@click.option(
    "-o", "--output", metavar="COUNTS", required=True, help="The folder to store them in."
)
@run_options
def count(inputs: tuple[str, ...], output: str, **options: Any) -> None:
    """Count logs once, for quick analyses later. The counts are as sensitive as the log."""
    days = spatialfocus.count(list(inputs), output, **options)
    span = " to ".join(dict.fromkeys(days["day"].iloc[[0, -1]]))
    note(f"counted into {output} (days: {span}; total n: {days['total'].sum():,.0f})")


for other in (*analyses.COMMANDS, *pictures.COMMANDS):
    command.add_command(other)


def main() -> None:
    run(command)
