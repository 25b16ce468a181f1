"""The `geoplot` command."""

import sys

import click

from spatialfocus_cli.common import CONTEXT, example, run, run_options
lazy from spatialfocus.maps.files import check_picture_path, new_picture
lazy from spatialfocus.maps.matrix import draw_matrix, read_matrix
lazy from spatialfocus.runtime.progress import note


@click.command(
    "geoplot",
    context_settings=CONTEXT,
    epilog=example("geoloc --classify --print-matrix document.txt | geoplot --us --contour --png"),
)
@click.option("--world", "region", flag_value="world", help="Show the whole world (the default).")
@click.option("--us", "region", flag_value="us", help="Show the contiguous United States.")
@click.option("--europe", "region", flag_value="europe", help="Show Europe.")
@click.option("--extent", metavar="W,S,E,N", help="Show this box instead.")
@click.option(
    "--proj", type=click.Choice(["cyl", "merc"]), default="cyl", help="Cylindrical or Mercator."
)
@click.option("--grid", type=float, metavar="DEGREES", help="Draw grid lines this far apart.")
@click.option("--contour", is_flag=True, help="Draw filled contours instead of cells.")
@click.option("--png", is_flag=True, help="Write geoplot.png (the default).")
@click.option("--pdf", is_flag=True, help="Write geoplot.pdf.")
@click.option("-o", "--output", metavar="FILE", help="Write this .png, .svg or .pdf instead.")
@run_options
def command(
    region: str | None,
    extent: str | None,
    proj: str,
    grid: float | None,
    contour: bool,
    png: bool,
    pdf: bool,
    output: str | None,
) -> None:
    """Map the matrix that `geoloc --classify --print-matrix` prints, read from standard input."""
    if sys.stdin.isatty():
        raise click.UsageError("pipe in the output of geoloc --classify --print-matrix")
    paths = [output] if output else ["geoplot.png"] * (png or not pdf) + ["geoplot.pdf"] * pdf
    check_picture_path(paths[0])
    matrix, frame = read_matrix(sys.stdin.buffer), extent or region or "world"
    for path in paths:
        with new_picture(path) as figure:
            draw_matrix(
                figure, matrix, extent=frame, mercator=proj == "merc", grid=grid, contour=contour
            )
        note(f"wrote {path}")


def main() -> None:
    run(command)
