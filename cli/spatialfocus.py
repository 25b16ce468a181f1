"""The `spatialfocus` command."""

from pathlib import Path
from typing import Any

import click
from spatialfocus_cli import analyses, pictures
from spatialfocus_cli.common import CONTEXT, Commands, example, given, run, run_options
from spatialfocus_cli.counting import cluster_option, counting_options, inputs_argument
from spatialfocus_cli.reading import inspect_command, reading_options

import spatialfocus

_seed_option = click.option("--seed", type=click.IntRange(0), metavar="S", help="[default: 0]")
_rows_option = click.option("--rows", type=click.IntRange(1), metavar="N", help="[default: 300000]")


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


@command.command(epilog=example("spatialfocus demo -o tour"))
@click.option("-o", "--output", metavar="DIR", default="spatialfocus-demo", help="For its files.")
@_rows_option
@_seed_option
@run_options
def demo(output: str, **options: Any) -> None:
    """Analyse a simulated log, and show the findings beside the planted truth."""
    from spatialfocus.demo import REPORT, demo
    from spatialfocus.output import aligned

    click.echo(f"Simulating a query log in {output}. The places are real; the searches are not.")
    for finding in demo(output, **given(options)):
        click.secho(f"\n{finding.title}", bold=True)
        click.echo(f"$ spatialfocus {finding.command}\n\n{aligned(finding.table)}")
    click.echo(f"\nOpen {Path(output, REPORT)} in a browser for the maps.")


@command.command(epilog=example("spatialfocus simulate -o log.csv --rows 1000000 --seed 1"))
@click.option("-o", "--output", metavar="LOG", required=True, help=".csv, .csv.gz or .parquet.")
@_rows_option
@_seed_option
@click.option("--days", type=int, metavar="N", help="[default: 14]")
@click.option("--region", type=click.Choice(["us", "world"]), help="[default: us]")
@click.option(
    "--unevenness",
    type=click.FloatRange(0),
    metavar="CV",
    help="Random variation of planted terms' rates between neighbourhoods.  [default: 0]",
)
@click.option("--overwrite", is_flag=True, help="Replace a file that is no earlier simulation.")
@run_options
def simulate(output: str, **options: Any) -> None:
    """Write a simulated log, and its planted truth beside it as .truth.csv."""
    spatialfocus.simulate(output, **given(options))


@command.command(
    epilog=example(
        "spatialfocus count 'logs/*.csv.gz' -o counts",
        "spatialfocus count new-day.csv -o counts --append",
    )
)
@inputs_argument
@click.option(
    "-o", "--output", metavar="COUNTS", required=True, help="The folder to store them in."
)
@click.option("--append", is_flag=True, help="Add new UTC days to stored counts.")
@click.option("--overwrite", is_flag=True, help="Replace the counts, or with --append those days.")
@click.option("--keep", metavar="COLUMN", multiple=True, help="Keep it for --where and --by.")
@cluster_option
@run_options
@counting_options
@reading_options
def count(inputs: tuple[str, ...], output: str, **options: Any) -> None:
    """Count logs once, for quick analyses later. The counts are as sensitive as the log."""
    from spatialfocus.progress import note

    days = spatialfocus.count(list(inputs), output, **given(options))
    span = " to ".join(dict.fromkeys(days["day"].iloc[[0, -1]]))
    note(f"counted into {output} (days: {span}; total n: {days['total'].sum():,.0f})")


for other in (inspect_command, *analyses.COMMANDS, *pictures.COMMANDS):
    command.add_command(other)


def main() -> None:
    run(command)
