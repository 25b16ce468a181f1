"""`geoloc --train`, `--classify` and `--eval`, as in the C program."""

import sys
from typing import Any

import click

from spatialfocus_cli.common import CONTEXT, example, given, options, run_options
lazy from geoloc import classic


def renamed_options(*, short: bool) -> Any:
    """The C program's flags that are not spelled as their keywords. `geoloc train` has them too."""

    def option(letter: str, flag: str, name: str, **settings: Any) -> Any:
        return click.option(*[letter] * short, flag, name, default=None, **settings)

    return options(
        option("-n", "--nokde", "kde", flag_value=False, help="Use plain counts per cell."),
        option("-s", "--stopwords", "stop_words", metavar="FILE", help="Features to leave out."),
        option("-u", "--unk", "unknown", is_flag=True, help="Give unseen features no mass."),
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
@click.option("-S", "--sigma", type=float, metavar="DEGREES", help="Kernel width.  [default: 3]")
@click.option("-x", "--threshold", type=int, metavar="N", help="Keep features that occur N times.")
@click.option("-p", "--prior", type=float, metavar="P", help="Pseudo-count.  [default: 0.01]")
@click.option("-k", "--kullback-leibler", is_flag=True, default=None, help="Rank by KL divergence.")
@click.option("-c", "--centroid", is_flag=True, default=None, help="Answer with the cell's mean.")
@renamed_options(short=True)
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
