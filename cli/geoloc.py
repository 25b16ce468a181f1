"""The `geoloc` command: its subcommands, and the way through to the C program's form."""

import sys
from pathlib import Path
from typing import Any

import click

from spatialfocus_cli import geoloc_classic
from spatialfocus_cli.common import (
    CONTEXT,
    Commands,
    example,
    given,
    run,
    run_options,
    table_output_option,
)
from spatialfocus_cli.flags import ApiCommand, inputs_argument
lazy import geoloc
lazy from spatialfocus.runtime.output import write_table


def _model_option(help: str, required: bool = True) -> Any:
    return click.option("-m", "--model", required=required, metavar="MODEL", help=help)


_ANY_MODEL = "A model of any method, or a Hugging Face classifier's folder or name."


@click.group(
    "geoloc",
    cls=Commands,
    context_settings=CONTEXT,
    epilog=example(
        "geoloc train posts.csv -m posts.model",
        'geoloc classify -m posts.model --text "stuck on the tube again"',
    ),
)
@click.version_option(package_name="spatialfocus")
def command() -> None:
    """Find where a text comes from.

    The C program's form works too: geoloc --train, --classify or --eval, with its flags and files.
    See geoloc --train --help.
    """


@command.command(
    cls=ApiCommand,
    api=lambda: geoloc.prepare,
    epilog=example("geoloc prepare posts/ -o data --regions filename"),
)
@inputs_argument
@click.option("-o", "--output", required=True, metavar="FOLDER", help="Where the three parts go.")
@click.option(
    "--split",
    "shares",
    type=(float, float, float),
    metavar="TRAIN VALIDATION TEST",
    help="The parts' shares.  [default: 80 10 10]",
)
@run_options
def prepare(inputs: tuple[str, ...], output: str, **settings: Any) -> None:
    """Clean texts, and split them for training, validation and testing."""
    write_table(geoloc.prepare(list(inputs), output, **given(settings)).report)


@command.command(
    cls=ApiCommand,
    api=lambda: geoloc.train,
    without=["pretokenized"],
    epilog=example(
        "geoloc train posts.csv -m posts.model",
        "geoloc train posts.csv -m states.model --regions states.geojson",
        "geoloc train posts.csv -m grid.model --method kde",
        "geoloc train labelled.csv -m dialects.model --regions dialect",
    ),
)
@inputs_argument
@_model_option("The file to write; for a transformer, the folder.")
@geoloc_classic.renamed_options(short=False)
@run_options
def train(inputs: tuple[str, ...], model: str, **settings: Any) -> None:
    """Learn from texts with positions or labels, and report held-out scores."""
    geoloc.train(list(inputs), model, **given(settings))


@command.command(
    cls=ApiCommand,
    api=lambda: geoloc.classify,
    without=["areas"],
    epilog=example(
        'geoloc classify -m posts.model --text "stuck on the tube again" --top-k 3 --explain',
        'geoloc classify --text "landed in Lagos"',
        "geoloc classify new.csv -m posts.model --by user -o users.geojson",
    ),
)
@click.argument("inputs", metavar="[INPUT]...", nargs=-1)
@_model_option(f"{_ANY_MODEL} With none, only place names are used.", required=False)
@table_output_option
@click.option("--points", is_flag=True, help="In GeoJSON, write points instead of credible areas.")
@run_options
def classify(
    inputs: tuple[str, ...], model: str | None, output: str | None, points: bool, **settings: Any
) -> None:
    """Locate texts: a table's, a text file's lines, or those given with --text."""
    areas = not points and Path(output or "").suffix.lower() == ".geojson"
    tables = geoloc.classify_batches(list(inputs) or None, model, areas=areas, **given(settings))
    write_table(tables, output)


@command.command(
    "eval",
    cls=ApiCommand,
    api=lambda: geoloc.evaluate,
    epilog=example(
        "geoloc eval data/validation.parquet -m posts.model",
        "geoloc eval data/validation.parquet -m posts.model --table regions -o regions.csv",
    ),
)
@inputs_argument
@_model_option(_ANY_MODEL)
@table_output_option
@run_options
def evaluate(inputs: tuple[str, ...], model: str, output: str | None, **settings: Any) -> None:
    """Score a model, with intervals, beside a baseline that ignores the text."""
    write_table(geoloc.evaluate(list(inputs), model, **given(settings)), output)


def main() -> None:
    first = sys.argv[1] if len(sys.argv) > 1 else "--help"
    if first in {*command.commands, "-h", "--help", "--version"}:
        run(command)
    # A mistyped subcommand should hear of the subcommands; the C form may begin with a file.
    mistyped = first.isalpha() and not Path(first).exists()
    run(command if mistyped else geoloc_classic.command)
