"""The commands that make pictures."""

from pathlib import Path
from typing import Any

import click
from spatialfocus_cli.common import example, options
from spatialfocus_cli.counting import (
    analysis_options,
    background_option,
    inputs_argument,
    keywords,
    max_q_option,
    min_count_option,
    min_distance_option,
    term_options,
)

from spatialfocus.maps.files import check_picture_path, is_picture, write_picture


def _check_extent(_context: click.Context, _option: click.Parameter, extent: str | None) -> Any:
    if extent is not None:
        from spatialfocus.maps.frame import Frame

        Frame.parse(extent)
    return extent


extent_option = click.option(
    "--extent",
    metavar="W,S,E,N",
    callback=_check_extent,
    help="What a map shows: a box in degrees, or world, us or europe.  [default: by the data]",
)


def drawable_output(*, animated: bool) -> Any:
    """-o and --extent, for a command whose result can be a table or a map."""

    def check(_context: click.Context, _option: click.Parameter, path: str | None) -> Any:
        if path is not None and is_picture(path):
            check_picture_path(path, animated=animated)
        elif path is not None:
            from spatialfocus.output import check_output_path

            check_output_path(path)
        return path

    maps = ".png, .svg, .pdf" + ", or an animated .gif" * animated
    help = f"Write a table (.csv, .json, .jsonl, .parquet, .geojson) or a map ({maps})."
    return options(
        click.option("-o", "--output", metavar="FILE", callback=check, help=help), extent_option
    )


def write_result(table: Any, output: str | None, extent: str | None) -> None:
    from spatialfocus.output import write_table

    if output is not None and is_picture(output):
        write_picture(table, output, extent=extent)
    else:
        write_table(table, output)


_centers_option = click.option(
    "--centers", metavar="K|auto", help="Centers for each term.  [default: 1]"
)


@click.command(
    "map",
    epilog=example(
        'spatialfocus map log.csv --term "red sox" -o red-sox.png',
        "spatialfocus map log.csv --terms-file teams.txt -o centers.pdf",
    ),
)
@inputs_argument
@term_options
@click.option("-o", "--output", metavar="FILE", required=True, help="A .png, .svg or .pdf.")
@extent_option
@min_count_option(20)
@_centers_option
@background_option
@min_distance_option
@max_q_option
@analysis_options
def map_command(inputs: tuple[str, ...], output: str, extent: str | None, **settings: Any) -> None:
    """Map a term's rate beside its fit. With several terms, or none, map their centers."""
    from spatialfocus.fitting import fit

    check_picture_path(output)
    write_picture(fit(list(inputs), **keywords(settings)), output, extent=extent)


@click.command(
    epilog=example(
        "spatialfocus report log.csv -o report.html",
        'spatialfocus report log.csv -t "red sox" -t yankees --track hurricane -o report.html',
    )
)
@inputs_argument
@click.option("-o", "--output", metavar="HTML", required=True, help="The file to write.")
@click.option(
    "-t", "--term", "terms", multiple=True, help="List it first, and compare it as a sphere."
)
@click.option("--terms-file", metavar="FILE", help="More terms, one on each line.")
@click.option("--track", "tracked", metavar="TERM", multiple=True, help="Follow it through time.")
@click.option("--title", help="The page's heading.")
@min_count_option(20)
@_centers_option
@background_option
@min_distance_option
@max_q_option
@analysis_options
def report(inputs: tuple[str, ...], output: str, **settings: Any) -> None:
    """Write one HTML file for a colleague to explore, offline."""
    from spatialfocus.progress import note
    from spatialfocus.report.writing import write_report

    write_report(list(inputs), output, **keywords(settings))
    note(f"wrote {output} ({Path(output).stat().st_size / 1e6:.1f} MB)")


COMMANDS = [map_command, report]
