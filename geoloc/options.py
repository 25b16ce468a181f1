"""The options that several of the commands share, and the methods' settings."""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, TypedDict

from spatialfocus.reading.options import ReadKeywords
from spatialfocus.runtime.files import StrPath
from spatialfocus.runtime.options import Option, keywords_of

DEFAULT_COVERAGE = 0.9
_CHOSEN = "chosen from the data"

type RegionsOption = Annotated[
    int | StrPath | None,
    Option(
        "A column of labels ('filename' for the files' names), a file of polygons, or a number of "
        "clusters.",
        "COLUMN|GEOJSON|K",
        by_default="a column 'region', files named c_0, c_1, ..., or else clusters",
    ),
]
type Seed = Annotated[int, Option("For everything random.", "N", within=(0, 2**32))]
type Coverage = Annotated[
    float, Option("How often the radius should hold the true place.", "P", DEFAULT_COVERAGE)
]
type MinConfidence = Annotated[
    float | None,
    Option("Give no answer where the best region is less likely than this.", "P", within=(0, 1)),
]
type Threads = Annotated[
    int | None, Option("Threads to use.", "N", by_default="one per core", within=(1, math.inf))
]
type By = Annotated[str | None, Option("One answer for all the texts of, say, a user.", "COLUMN")]


class DocumentKeywords(ReadKeywords, total=False):
    threads: Threads
    feature_lines: Annotated[
        bool, Option("The input is the C program's lat,lon,feature,... lines.", default=False)
    ]


def _count(help: str, by_default: str) -> Option:
    return Option(help, "N", by_default=by_default, within=(1, math.inf))


class MethodKeywords(TypedDict, total=False):
    """Each is a keyword of the estimators that its help names."""

    seed: Seed
    epochs: Annotated[
        int | None,
        Option("linear, transformer: passes over the texts.", "N", by_default="as suits; 3"),
    ]
    width: Annotated[int, _count("linear: the hidden layer's size.", "128")]
    max_features: Annotated[int, _count("linear: how many features get a vector.", "300000")]
    encoder: Annotated[
        StrPath, Option("transformer: the model.", "NAME|FOLDER", "FacebookAI/xlm-roberta-base")
    ]
    max_tokens: Annotated[int, _count("transformer: where texts are cut off.", "256")]
    batch_size: Annotated[int, _count("transformer: texts to a step.", "32")]
    learning_rate: Annotated[float, Option("transformer: the highest rate.", "X", 2e-5)]
    freeze_embeddings: Annotated[bool, Option("transformer: leave the table of tokens as it is.")]
    checkpoint: Annotated[
        StrPath | None,
        Option("transformer: the state to resume from.", "FILE", by_default="MODEL.checkpoint"),
    ]
    cell_size: Annotated[
        float | None, Option("kde: the grid's step.", "DEGREES", by_default=_CHOSEN)
    ]
    sigma: Annotated[
        float | None, Option("kde: the kernel's width.", "DEGREES", by_default=_CHOSEN)
    ]
    prior: Annotated[
        float | None, Option("kde: a feature's pseudo-count in a cell.", "P", by_default=_CHOSEN)
    ]
    threshold: Annotated[
        int | None, Option("kde: keep features that occur N times.", "N", by_default=_CHOSEN)
    ]
    tune: Annotated[bool, Option("kde: search those four widely, from any that are given.")]
    kde: Annotated[bool, Option("kde: smooth the counts.", default=True)]
    stop_words: Annotated[Sequence[str] | StrPath | None, Option("kde: features to leave out.")]
    unknown: Annotated[bool, Option("kde: give unseen features no mass instead of skipping them.")]
    kullback_leibler: Annotated[bool, Option("kde: rank cells by KL divergence.")]
    centroid: Annotated[bool, Option("kde: answer with the mean of the cell's training texts.")]
    local_words: Annotated[int | None, _count("kde: keep only the N most local words.", "all")]
    pretokenized: Annotated[bool, Option("kde: take features between commas or spaces as given.")]


def split_options(options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The keywords that say how to read the input, and the others."""
    reading = {n: value for n, value in options.items() if n in keywords_of(DocumentKeywords)}
    return reading, {name: value for name, value in options.items() if name not in reading}
