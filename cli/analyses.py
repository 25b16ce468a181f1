"""The commands that analyse counts. Each has the options of the function of its name."""

from pathlib import Path
from typing import Any

import click

import spatialfocus
from spatialfocus_cli.common import example, run_options, table_output_option
from spatialfocus_cli.flags import ApiCommand, inputs_argument
from spatialfocus_cli.pictures import drawable_output, write_result


def _analysis(
    name: str, summary: str, *examples: str, output: Any = table_output_option, **flags: Any
) -> click.Command:
    @click.command(
        name,
        ApiCommand,
        help=summary,
        epilog=example(*(f"spatialfocus {name} {line}" for line in examples)),
        api=lambda: getattr(spatialfocus, name),
        without=["keep"],
        **flags,
    )
    @inputs_argument
    @output
    @run_options
    def command(
        inputs: tuple[str, ...], output: str | None, extent: str | None = None, **options: Any
    ) -> None:
        table = getattr(spatialfocus, name)(list(inputs), **options)
        if name == "spheres" and Path(output or "").suffix.lower() == ".geojson":
            table = spatialfocus.territories(table)
        write_result(table, output, extent)

    return command


COMMANDS = [
    _analysis(
        "inspect",
        "Show how an input is understood, and what it holds.",
        "access.log --geoip City.mmdb",
    ),
    _analysis(
        "fit",
        "Find where each term belongs, and how local it is.",
        'log.csv --term "red sox"',
        "log.csv -o terms.csv",
    ),
    _analysis(
        "rates",
        "Give each term's rate and index in each place or region.",
        "searches.csv -t bubbler --regions states",
        "searches.csv -t bubbler --regions counties -o bubbler.png",
        output=drawable_output(animated=False),
    ),
    _analysis(
        "homes",
        "Outline where terms are at home.",
        'log.csv -t "red sox" -t cubs -o homes.geojson',
        output=drawable_output(animated=False),
    ),
    _analysis(
        "patterns",
        "Group the terms that share a geography.",
        "log.csv",
        "log.csv -o patterns.png",
        output=drawable_output(animated=False),
    ),
    _analysis(
        "evaluate",
        "Compare the model and three baselines with known centers.",
        "log.csv --truth homes.csv",
        required=["truth"],
    ),
    _analysis(
        "track",
        "Follow a term's center through time.",
        "log.csv --term hurricane -o track.geojson",
        output=drawable_output(animated=True),
        required=["terms"],
    ),
    _analysis(
        "trends", "List the terms that flare up somewhere, move or spread.", "log.csv --top 20"
    ),
    _analysis(
        "distinctive",
        "List what each place searches for more than others do.",
        "log.csv",
        'log.csv --near "Portland, ME" --radius 80',
    ),
    _analysis(
        "spheres",
        "Show where each of several rival terms leads.",
        'log.csv -t "red sox" -t yankees -o rivals.png',
        output=drawable_output(animated=False),
        required=["terms"],
    ),
]
