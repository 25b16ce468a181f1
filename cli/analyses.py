"""The commands that turn counts into tables."""

from pathlib import Path
from typing import Any

import click
from spatialfocus_cli.common import example, table_output_option
from spatialfocus_cli.counting import (
    analysis_options,
    background_option,
    cluster_option,
    inputs_argument,
    keywords,
    max_q_option,
    min_count_option,
    min_distance_option,
    term_options,
)
from spatialfocus_cli.pictures import drawable_output, write_result

import spatialfocus

_min_users_option = click.option(
    "--min-users", type=click.IntRange(0), metavar="N", help="Hold back rows with fewer users."
)


@click.command(
    epilog=example(
        'spatialfocus fit log.csv --term "red sox"', "spatialfocus fit log.csv -o terms.csv"
    )
)
@inputs_argument
@term_options
@min_count_option(20)
@click.option("--centers", metavar="K|auto", help="Centers for each term.  [default: 1]")
@background_option
@min_distance_option
@max_q_option
@click.option("--by", metavar="COLUMN|month|day", help="Fit each segment or period apart.")
@click.option(
    "--seed", type=click.IntRange(0), metavar="S", help="Of the restarts for several centers."
)
@cluster_option
@table_output_option
@analysis_options
def fit(inputs: tuple[str, ...], output: str | None, **options: Any) -> None:
    """Find where each term belongs, and how local it is."""
    spatialfocus.write_table(spatialfocus.fit(list(inputs), **keywords(options)), output)


@click.command(epilog=example("spatialfocus evaluate log.csv --truth homes.csv"))
@inputs_argument
@click.option("--truth", metavar="CSV", required=True, help="Known centers: term, lat, lon.")
@background_option
@min_distance_option
@click.option("--per-term", is_flag=True, default=None, help="List each term's errors.")
@click.option("--whole", is_flag=True, default=None, help="Take terms as whole queries.")
@table_output_option
@analysis_options
def evaluate(inputs: tuple[str, ...], output: str | None, **options: Any) -> None:
    """Compare the model and three baselines with known centers."""
    spatialfocus.write_table(spatialfocus.evaluate(list(inputs), **keywords(options)), output)


@click.command(epilog=example("spatialfocus track log.csv --term hurricane -o track.geojson"))
@inputs_argument
@term_options
@click.option("--window", metavar="DURATION", help="Such as 6h, 2d or 1w.  [default: 24h]")
@click.option("--step", metavar="DURATION", help="From one window to the next.  [default: 1h]")
@click.option(
    "--smoothing",
    type=float,
    metavar="X",
    help="Nats per square km that the center moves; 0 for none.  [default: from the data]",
)
@min_distance_option
@_min_users_option
@drawable_output(animated=True)
@analysis_options
def track(inputs: tuple[str, ...], output: str | None, extent: str | None, **options: Any) -> None:
    """Follow a term's center through time."""
    table = spatialfocus.track(list(inputs), **keywords(options, terms_required=True))
    write_result(table, output, extent)


@click.command(epilog=example("spatialfocus trends log.csv --top 20"))
@inputs_argument
@term_options
@click.option("--step", metavar="DURATION", help="The steps of time to compare.  [default: 24h]")
@click.option("--top", type=click.IntRange(1), metavar="N", help="Events to list.  [default: 50]")
@min_count_option(20)
@max_q_option
@min_distance_option
@table_output_option
@analysis_options
def trends(inputs: tuple[str, ...], output: str | None, **options: Any) -> None:
    """List the terms that flare up somewhere, move or spread."""
    spatialfocus.write_table(spatialfocus.trends(list(inputs), **keywords(options)), output)


@click.command(
    epilog=example(
        "spatialfocus distinctive log.csv",
        'spatialfocus distinctive log.csv --near "Portland, ME" --radius 80',
    )
)
@inputs_argument
@term_options
@click.option("--near", metavar="PLACE|LAT,LON", multiple=True, help="A circle round this place.")
@click.option("--radius", type=float, metavar="KM", help="Round each place.  [default: 50]")
@click.option("--by", metavar="COLUMN", help="Take this column's values as the locations.")
@click.option("--regions", metavar="GEOJSON", help="Take these polygons as the locations.")
@click.option(
    "--places", type=int, metavar="N", help="The busiest to list; 0 for all.  [default: 250]"
)
@click.option(
    "--top", type=click.IntRange(1), metavar="N", help="Terms for each location.  [default: 10]"
)
@min_count_option(5)
@max_q_option
@table_output_option
@analysis_options
def distinctive(inputs: tuple[str, ...], output: str | None, **options: Any) -> None:
    """List what each place searches for more than others do."""
    spatialfocus.write_table(spatialfocus.distinctive(list(inputs), **keywords(options)), output)


@click.command(epilog=example('spatialfocus spheres log.csv -t "red sox" -t yankees -o rivals.png'))
@inputs_argument
@term_options
@click.option("--exponent", type=float, metavar="C", help="N queries have N^C votes.  [default: 2]")
@click.option("--color", "colors", metavar="#RRGGBB", multiple=True, help="One for each term.")
@_min_users_option
@drawable_output(animated=False)
@analysis_options
def spheres(
    inputs: tuple[str, ...], output: str | None, extent: str | None, **options: Any
) -> None:
    """Show where each of several rival terms leads."""
    table: Any = spatialfocus.spheres(list(inputs), **keywords(options, terms_required=True))
    if Path(output or "").suffix.lower() == ".geojson":
        table = spatialfocus.territories(table)
    write_result(table, output, extent)


COMMANDS = [fit, evaluate, track, trends, distinctive, spheres]
