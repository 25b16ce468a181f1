"""`geoloc --train`, `--classify` and `--eval`, as in the C program, and the KDE options."""

import sys
from typing import Any

import click

from spatialfocus_cli.common import CONTEXT, example, given, options, run_options
lazy from geoloc import classic

_HELP = {
    "sigma": "Kernel width in degrees.  [default: 3]",
    "nokde": "Use plain counts per cell.",
    "threshold": "Keep features that occur at least N times.  [default: 1]",
    "stopwords": "Leave out the features in FILE, one to a line.",
    "kullback_leibler": "Rank cells by KL divergence instead of Naive Bayes.",
    "centroid": "Answer with the mean of the cell's training documents, not its middle.",
    "prior": "Pseudo-count of each feature in each cell.  [default: 0.01]",
    "unk": "Give unseen features no mass instead of skipping them.",
}


def _flag(*names: str, help: str, value: Any = True) -> Any:
    return click.option(*names, flag_value=value, default=None, help=help)


def _shared_options(*, short: bool) -> Any:
    """The options of both forms of the command. Each is None unless it is given."""

    def names(letter: str, *others: str) -> tuple[str, ...]:
        return (letter, *others) if short else others

    return options(
        click.option(*names("-S", "--sigma"), type=float, metavar="S", help=_HELP["sigma"]),
        _flag(*names("-n", "--nokde", "kde"), value=False, help=_HELP["nokde"]),
        click.option(*names("-x", "--threshold"), type=int, metavar="N", help=_HELP["threshold"]),
        click.option(
            *names("-s", "--stopwords", "stop_words"), metavar="FILE", help=_HELP["stopwords"]
        ),
        _flag(*names("-k", "--kullback-leibler"), help=_HELP["kullback_leibler"]),
        _flag(*names("-c", "--centroid"), help=_HELP["centroid"]),
        click.option(*names("-p", "--prior"), type=float, metavar="P", help=_HELP["prior"]),
        _flag(*names("-u", "--unk", "unknown"), help=_HELP["unk"]),
    )


kde_options = options(
    click.option("--cell-size", type=float, metavar="DEGREES", help="Grid size.  [default: 1]"),
    _shared_options(short=False),
    _flag("--tune", help="Choose the cell size, sigma, prior and threshold on a held-out part."),
    click.option(
        "--local-words",
        type=click.IntRange(1),
        metavar="N",
        help="Keep only the N words with the strongest spatial focus.",
    ),
)


class _Abbreviating(click.Command):
    """Accepts the start of a long option for the whole, as the C program's getopt does."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # --threads is ours, and must not make an old script's --thr ambiguous.
        known = {name for option in self.get_params(ctx) for name in option.opts} - {"--threads"}

        def in_full(argument: str) -> str:
            start, equals, value = argument.partition("=")
            matches = [name for name in known if start[:2] == "--" and name.startswith(start)]
            return matches[0] + equals + value if len(matches) == 1 else argument

        end = args.index("--") if "--" in args else len(args)
        return super().parse_args(ctx, [*map(in_full, args[:end]), *args[end:]])


@click.command(
    "geoloc",
    cls=_Abbreviating,
    context_settings=CONTEXT,
    epilog=example(
        "geoloc --train --longranularity=72 training.txt",
        "geoloc --classify --longranularity=72 --centroid documents.txt",
    ),
)
@click.argument("files", nargs=-1, metavar="[FILE]...")
@click.option(
    "-r", "--train", "mode", flag_value="train", help="Train on lat,lon,feature,... lines."
)
@click.option("-C", "--classify", "mode", flag_value="classify", help="Place lines of features.")
@click.option(
    "-e", "--eval", "mode", flag_value="eval", help="Measure the error on training lines."
)
@click.option("-m", "--modelfile", metavar="FILE", help="The model.  [default: model<G>.gz]")
@click.option("-l", "--longranularity", default=360, metavar="G", help="Columns in the grid.")
@_shared_options(short=True)
@click.option("-M", "--print-matrix", is_flag=True, help="Print every cell's probability.")
@click.option(
    "-N", "--nomatrix", is_flag=True, expose_value=False, help="Accepted; models are always small."
)
@run_options
def command(
    files: tuple[str, ...],
    mode: str | None,
    modelfile: str | None,
    longranularity: int,
    print_matrix: bool,
    **choices: Any,
) -> None:
    """Train, classify (the default) or evaluate, with the flags and formats of the C geoloc.

    FILE may be gzipped. With no FILE, or with -, standard input is read. The model remembers
    --longranularity, --sigma, --nokde, --threshold and --stopwords.
    """
    if not files and sys.stdin.isatty():
        raise click.UsageError("give a file of documents, or pipe them in")
    inputs, model = files or "-", modelfile or f"model{longranularity}.gz"
    training = {name: choices.pop(name) for name in ("sigma", "kde", "threshold", "stop_words")}
    if mode == "train":
        classic.train(inputs, model, longranularity=longranularity, **given(training))
    elif mode == "eval":
        sys.stdout.writelines(classic.evaluate(inputs, model, **given(choices)))
    else:
        texts = classic.classify(inputs, model, print_matrix=print_matrix, **given(choices))
        sys.stdout.writelines(texts)
