"""The commands that make pictures."""

from pathlib import Path
from typing import Any

import click

from spatialfocus.maps.files import check_picture_path, is_picture, write_picture
from spatialfocus_cli.common import example, options, run_options
from spatialfocus_cli.flags import ApiCommand, inputs_argument
lazy from spatialfocus.analyses.fit import fit
lazy from spatialfocus.maps.viewport import Viewport
lazy from spatialfocus.report.writing import write_report
lazy from spatialfocus.runtime.output import check_output_path, write_table
lazy from spatialfocus.runtime.progress import note


def _check_extent(_context: click.Context, _option: click.Parameter, extent: str | None) -> Any:
    if extent is not None:
        Viewport.parse(extent)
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
            check_output_path(path)
        return path

    maps = ".png, .svg, .pdf" + ", or an animated .gif" * animated
    help = f"Write a table (.csv, .json, .jsonl, .parquet, .geojson) or a map ({maps})."
    return options(
        click.option("-o", "--output", metavar="FILE", callback=check, help=help), extent_option
    )


def write_result(table: Any, output: str | None, extent: str | None) -> None:
    if output is not None and is_picture(output):
        write_picture(table, output, extent=extent)
    else:
        write_table(table, output)


@click.command(
    "map",
    ApiCommand,
    api=lambda: fit,
    without=["keep", "by", "patterns"],
    epilog=example(
        'spatialfocus map log.csv --term "red sox" -o red-sox.png',
        "spatialfocus map log.csv --terms-file teams.txt -o centers.pdf",
    ),
)
@inputs_argument
@click.option("-o", "--output", metavar="FILE", required=True, help="A .png, .svg or .pdf.")
@extent_option
@run_options
def map_command(inputs: tuple[str, ...], output: str, extent: str | None, **settings: Any) -> None:
    """Map a term's rate beside its fit. With several terms, or none, map their centers."""
    check_picture_path(output)
    write_picture(fit(list(inputs), **settings), output, extent=extent)


@click.command(
    cls=ApiCommand,
    api=lambda: write_report,
    without=["keep"],
    epilog=example(
        "spatialfocus report log.csv -o report.html",
        'spatialfocus report log.csv -t "red sox" -t yankees --track hurricane -o report.html',
    ),
)
@inputs_argument
@click.option("-o", "--output", metavar="HTML", required=True, help="The file to write.")
@run_options
def report(inputs: tuple[str, ...], output: str, **settings: Any) -> None:
    """Write one HTML file for a colleague to explore, offline."""
    write_report(list(inputs), output, **settings)
    note(f"wrote {output} ({Path(output).stat().st_size / 1e6:.1f} MB)")


COMMANDS = [map_command, report]
