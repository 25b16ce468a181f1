"""The options that say how to read an input, and the command that shows how it was read."""

from typing import Any

import click
from spatialfocus_cli.common import example, given, options, run_options, table_output_option


def _column(role: str, holds: str) -> Any:
    return click.option(f"--{role}-column", metavar="NAME", help=f"The column of {holds}.")


def _choice(flag: str, choices: str, help_text: str) -> Any:
    return click.option(flag, type=click.Choice(choices.split()), help=help_text)


reading_options = options(
    click.option("--since", metavar="TIME", help="Only rows from this date or time on."),
    click.option("--until", metavar="TIME", help="Only rows before this date or time."),
    click.option(
        "--where",
        metavar="COLUMN=VALUE",
        multiple=True,
        help="Only rows with this value. Repeat it for more values or columns.",
    ),
    click.option("--geoip", metavar="DATABASE.mmdb", help="Locate IP addresses with this file."),
    click.option("--totals", metavar="FILE", help="Every place's total, for a table of counts."),
    _column("text", "queries or texts. Columns are found by their usual names; 'none' ignores one"),
    _column("url", "URLs that hold the query"),
    click.option("--query-parameter", metavar="NAME", help="The URL parameter with the query."),
    _column("lat", "latitudes"),
    _column("lon", "longitudes"),
    _column("point", "points: WKT, WKB, GeoJSON or pairs"),
    _choice("--point-order", "lat,lon lon,lat", "The order of a pair."),
    _column("ip", "IP addresses"),
    _column("city", "city names"),
    _column("state", "state names or codes"),
    _column("country", "country names or codes"),
    _column("time", "times"),
    _column("user", "user ids"),
    _column("count", "counts, which weight the rows"),
    _column("total", "totals, in a table of counts"),
    click.option("--timezone", metavar="ZONE", help="Of times with no offset.  [default: UTC]"),
    _choice("--date-order", "dmy mdy ymd", "For dates such as 01/02/2024."),
    _choice("--decimal", ". ,", "The decimal mark, for counts such as 1,234."),
    click.option("--encoding", metavar="NAME", help="The text's encoding.  [default: UTF-8]"),
    _choice("--format", "csv json parquet xlsx access-log text", "Override the detected format."),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    click.option(
        "--keep-imprecise",
        is_flag=True,
        default=None,
        help="Keep rows at 0,0 or located only to a country.",
    ),
    click.option("--keep-crawlers", is_flag=True, default=None, help="Keep crawlers' requests."),
    click.option(
        "--max-skipped",
        type=click.FloatRange(0, 1),
        metavar="SHARE",
        help="Fail if more of the rows are unusable.  [default: 0.5]",
    ),
)


@click.command("inspect", epilog=example("spatialfocus inspect access.log --geoip City.mmdb"))
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True)
@table_output_option
@run_options
@reading_options
def inspect_command(inputs: tuple[str, ...], output: str | None, **reading: Any) -> None:
    """Show how an input is understood, and what it holds."""
    from spatialfocus.inspection import inspect
    from spatialfocus.output import write_table

    write_table(inspect(list(inputs), **given(reading)), output)
