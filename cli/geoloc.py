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
    options,
    run,
    run_options,
    table_output_option,
)
from spatialfocus_cli.flags import ApiCommand
lazy import geoloc
lazy from spatialfocus.reading.options import ReadKeywords
lazy from spatialfocus.runtime.output import write_table


def _flag(*names: str, help: str) -> Any:
    return click.option(*names, is_flag=True, default=None, help=help)


def _model_option(help: str) -> Any:
    return click.option("-m", "--model", required=True, metavar="MODEL", help=help)


_inputs = click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
_regions_option = click.option(
    "--regions",
    metavar="COLUMN|GEOJSON|K",
    help="A column of labels ('filename' for the files' names), a file of polygons, or a number "
    "of clusters.  [default: a column 'region', files named c_0, c_1, ..., or else clusters]",
)
_seed_option = click.option(
    "--seed", type=click.IntRange(0, 2**32), metavar="N", help="For everything random."
)
_document_options = options(
    _flag("--feature-lines", help="The input is the C program's lat,lon,feature,... lines."),
    run_options,
)
_answer_options = options(
    _model_option("A model of any method, or a Hugging Face classifier's folder or name."),
    click.option(
        "--coverage",
        type=float,
        metavar="P",
        help="How often the radius should hold the true place.  [default: 0.9]",
    ),
    click.option(
        "--min-confidence",
        type=float,
        metavar="P",
        help="Give no answer where the best region is less likely than this.",
    ),
    click.option("--by", metavar="COLUMN", help="One answer for all the texts of, say, a user."),
)


def _setting(flag: str, kind: Any, help: str) -> Any:
    metavar = {int: "N", float: "X", str: "NAME|FOLDER"}[kind]
    return click.option(flag, type=kind, metavar=metavar, help=help)


_method_options = options(
    _setting("--epochs", int, "Passes over the texts.  [default: linear 1 to 3; transformer 3]"),
    _setting("--width", int, "linear: the hidden layer's size.  [default: 128]"),
    _setting("--max-features", int, "linear: how many features get a vector.  [default: 300000]"),
    _setting("--encoder", str, "transformer: the model.  [default: FacebookAI/xlm-roberta-base]"),
    _setting("--max-tokens", int, "transformer: where texts are cut off.  [default: 256]"),
    _setting("--batch-size", int, "transformer: texts to a step.  [default: 32]"),
    _setting("--learning-rate", float, "transformer: the highest rate.  [default: 2e-5]"),
    _flag("--freeze-embeddings", help="transformer: leave the table of tokens as it is."),
    geoloc_classic.kde_options,
)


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
    api=lambda: ReadKeywords,
    epilog=example("geoloc prepare posts/ -o data --regions filename"),
)
@_inputs
@click.option("-o", "--output", required=True, metavar="FOLDER", help="Where the three parts go.")
@_regions_option
@click.option(
    "--split",
    "shares",
    type=(float, float, float),
    metavar="TRAIN VALIDATION TEST",
    help="The parts' shares.  [default: 80 10 10]",
)
@_seed_option
@_flag("--overwrite", help="Replace parts that are already in the folder.")
@run_options
def prepare(inputs: tuple[str, ...], output: str, **settings: Any) -> None:
    """Clean texts, and split them for training, validation and testing."""
    write_table(geoloc.prepare(list(inputs), output, **given(settings)).report)


@command.command(
    cls=ApiCommand,
    api=lambda: ReadKeywords,
    epilog=example(
        "geoloc train posts.csv -m posts.model",
        "geoloc train posts.csv -m states.model --regions states.geojson",
        "geoloc train posts.csv -m grid.model --method kde --tune",
    ),
)
@_inputs
@_model_option("The file to write; for a transformer, the folder.")
@click.option("--method", type=click.Choice(["linear", "kde", "transformer"]), default="linear")
@_regions_option
@_seed_option
@_method_options
@_document_options
def train(inputs: tuple[str, ...], model: str, **settings: Any) -> None:
    """Learn from texts with positions."""
    geoloc.train(list(inputs), model, **given(settings))


@command.command(
    cls=ApiCommand,
    api=lambda: ReadKeywords,
    epilog=example(
        'geoloc classify -m posts.model --text "stuck on the tube again" --top-k 3 --explain',
        "geoloc classify new.csv -m posts.model --by user -o users.geojson",
    ),
)
@click.argument("inputs", metavar="[INPUT]...", nargs=-1)
@click.option("--text", multiple=True, metavar="TEXT", help="A text to locate. Repeat it for more.")
@_answer_options
@click.option("--top-k", type=int, metavar="K", help="A row for each of the K likeliest regions.")
@_flag("--explain", help="Add the words that decided, with what each adds to the log odds.")
@click.option("--keep", multiple=True, metavar="COLUMN", help="Copy this column to the result.")
@_flag("--points", help="In GeoJSON, write the points instead of the credible areas.")
@click.option("--plot", metavar="FILE", help="Also map the one document: .png, .svg or .pdf.")
@table_output_option
@click.option("--cluster", metavar="ADDRESS|local", help="Share the work out with Dask.")
@_document_options
def classify(
    inputs: tuple[str, ...],
    model: str,
    output: str | None,
    points: bool | None,
    plot: str | None,
    **settings: Any,
) -> None:
    """Locate texts: a table's, a text file's lines, or those given with --text."""
    areas = not points and Path(output or "").suffix.lower() == ".geojson"
    tables = geoloc.classify_batches(
        list(inputs) or None, model, areas=areas, plot=plot, **given(settings)
    )
    write_table(tables, output)


@command.command(
    "eval",
    cls=ApiCommand,
    api=lambda: ReadKeywords,
    epilog=example(
        "geoloc eval data/validation.parquet -m posts.model",
        "geoloc eval data/validation.parquet -m posts.model --table regions -o regions.csv",
    ),
)
@_inputs
@_answer_options
@click.option(
    "--table",
    type=click.Choice(["metrics", "regions", "calibration"]),
    default="metrics",
    help="The summary, a row for each region, or the bins behind the calibration error.",
)
@click.option("--regions", metavar="COLUMN", help="The true regions.  [default: as in training]")
@table_output_option
@_document_options
def evaluate(inputs: tuple[str, ...], model: str, output: str | None, **settings: Any) -> None:
    """Score a model on texts with known positions."""
    write_table(geoloc.evaluate(list(inputs), model, **given(settings)), output)


def main() -> None:
    first = sys.argv[1] if len(sys.argv) > 1 else "--help"
    if first in {*command.commands, "-h", "--help", "--version"}:
        run(command)
    # A mistyped subcommand should hear of the subcommands; the C form may begin with a file.
    mistyped = first.isalpha() and not Path(first).exists()
    run(command if mistyped else geoloc_classic.command)
