"""The options that say how to count and slice an input, which mean the same in every analysis."""

from collections.abc import Sequence
from typing import Any

import click
from spatialfocus_cli.common import given, options, run_options
from spatialfocus_cli.reading import reading_options

inputs_argument = click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)

counting_options = options(
    click.option(
        "--unit",
        type=click.Choice(["word", "phrase", "query"]),
        help="What a term is: a word, one to three words, or a whole query.  [default: phrase]",
    ),
    click.option("--cell-size", type=float, metavar="DEGREES", help="[default: 0.1]"),
    click.option("--aliases", metavar="CSV", help="Other spellings of terms: redsox,red sox."),
    click.option(
        "--keep-contacts",
        is_flag=True,
        default=None,
        help="Count handles, e-mail addresses and phone numbers as words.",
    ),
    click.option("--memory-limit", metavar="SIZE", help="Spill to disk beyond it.  [default: 2GB]"),
)

analysis_options = options(
    run_options,
    counting_options,
    click.option(
        "--within",
        metavar="PLACE|GEOJSON",
        multiple=True,
        help="Only the cells in this area. Repeat it for more areas.",
    ),
    reading_options,
)

term_options = options(
    click.option(
        "-t", "--term", "terms", multiple=True, help="Words in a row. Repeat it for more terms."
    ),
    click.option("--terms-file", metavar="FILE", help="More terms, one on each line."),
    click.option("--whole", is_flag=True, default=None, help="Take terms as whole queries."),
)

min_distance_option = click.option(
    "--min-distance",
    type=float,
    metavar="KM",
    help="d0: the rate is level within this of a center.  [default: by the cells' spacing]",
)

background_option = click.option(
    "--background", is_flag=True, default=None, help="Add a fitted constant rate to the model."
)

max_q_option = click.option(
    "--max-q",
    type=float,
    metavar="Q",
    help="The share of false discoveries to allow; 1 shows everything.  [default: 0.05]",
)

cluster_option = click.option(
    "--cluster", metavar="ADDRESS|local", help="Run on a Dask scheduler's workers."
)


def min_count_option(default: int) -> Any:
    return click.option(
        "--min-count",
        type=click.FloatRange(0),
        metavar="N",
        help=f"Leave out rarer terms, unless named.  [default: {default}]",
    )


def keywords(values: dict[str, Any], *, terms_required: bool = False) -> dict[str, Any]:
    """A command's options as the keywords of its API call."""
    values = given(values)
    terms: Sequence[str] = values.pop("terms", ())
    if path := values.pop("terms_file", None):
        from spatialfocus.counting.terms import read_lines

        terms = [*terms, *read_lines(path)]
    elif terms_required and not terms:
        raise click.UsageError("name a term with --term or --terms-file")
    return values | {"terms": list(terms)} if terms or path else values
