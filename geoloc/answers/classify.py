"""`geoloc classify`."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Unpack

import numpy as np
import pandas as pd
import pyarrow as pa

from geoloc.answers.answers import Answers
from geoloc.answers.calibration import Levels
from geoloc.answers.credible_areas import credible_area
from geoloc.answers.explain import explain
from geoloc.answers.groups import Groups, group_posteriors
from geoloc.base import Geolocator
from geoloc.models import load
from geoloc.options import (
    DEFAULT_COVERAGE,
    By,
    Coverage,
    DocumentKeywords,
    MinConfidence,
    split_options,
)
from geoloc.threads import own_threads
from geoloc.training.given import as_texts
from spatialfocus.counts.options import Cluster
from spatialfocus.places import nearest_names
from spatialfocus.runtime.cluster import open_workers
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.files import StrPath
from spatialfocus.runtime.options import Option, with_options
from spatialfocus.runtime.output import GEOMETRY
from spatialfocus.runtime.progress import note
from spatialfocus.runtime.threads import slices
from spatialfocus.text.words import as_strings
lazy from geoloc.answers.plot import save_plot
lazy from geoloc.names import NamesGeolocator
lazy from geoloc.training.documents import join_batches, stream_documents
lazy from spatialfocus.reading import Inputs

_BATCH_ROWS = 1 << 16
_BATCH_PROBABILITIES = 1 << 23


class ClassifyKeywords(DocumentKeywords, total=False):
    text: Annotated[
        str | Sequence[str] | Iterable[str | None] | None,
        Option("A text to locate. Give one or several.", "TEXT"),
    ]
    coverage: Coverage
    min_confidence: MinConfidence
    by: By
    top_k: Annotated[
        int | None, Option("A row for each of the K likeliest regions.", "K", within=(1, math.inf))
    ]
    explain: Annotated[bool, Option("Add the words that decided, with their log odds.")]
    areas: Annotated[bool, Option("Add the credible area as a shapely `geometry`.")]
    keep: Annotated[Sequence[str], Option("Copy this column to the result.", "COLUMN", ())]
    plot: Annotated[StrPath | None, Option("Also map the one document: .png, .svg, .pdf.", "FILE")]
    cluster: Cluster


@dataclass(frozen=True)
class Request:
    """What to say about each document."""

    top_k: int | None = None
    coverage: float = DEFAULT_COVERAGE
    min_confidence: float | None = None
    explain: bool = False
    areas: bool = False

    def check(self, model: Geolocator) -> None:
        if not 0 < self.coverage < 1:
            raise InputError(f"--coverage must lie between 0 and 1, not {self.coverage}")
        if self.areas:
            model.require_positions()
        if (self.top_k or self.min_confidence) and not len(model.regions_):
            raise InputError(
                "--top-k and --min-confidence need a model with regions: make one with geoloc train"
            )


@with_options
def classify(
    inputs: Inputs | None = None,
    model: StrPath | Geolocator | None = None,
    **options: Unpack[ClassifyKeywords],
) -> pd.DataFrame:
    """Locate each document of `inputs`, or each of `text=[...]`, in order.

    The columns are `lat`, `lon`, `place`, `radius_km`, `region` and `probability`. The result for
    a DataFrame or a Series of texts has its index, so it can be joined back. With no `model`,
    only the places that a text names are used.
    """
    given = inputs if inputs is not None else options.get("text")
    if isinstance(inputs, pd.Series):
        inputs, options["text"] = None, inputs
    table = pd.concat(classify_batches(inputs, model, **options), ignore_index=True)
    one_each = not (options.get("top_k") or options.get("by"))
    if isinstance(given, pd.DataFrame | pd.Series) and one_each and len(given) == len(table):
        table.index = given.index
    return table


@with_options
def classify_batches(
    inputs: Inputs | None = None,
    model: StrPath | Geolocator | None = None,
    **options: Unpack[ClassifyKeywords],
) -> Iterator[pd.DataFrame]:
    """The rows of `classify`, a table at a time."""
    reading, asked = split_options(options)
    asked["areas"] = reading.pop("areas", False)  # texts to classify have no areas to read
    with own_threads(reading.pop("threads", None)):
        yield from _classify(inputs, model, reading, asked)


def _classify(
    inputs: Inputs | None,
    model: StrPath | Geolocator | None,
    reading: dict[str, Any],
    asked: dict[str, Any],
) -> Iterator[pd.DataFrame]:
    text, by, plot, cluster = (asked.pop(name, None) for name in ("text", "by", "plot", "cluster"))
    keep = asked.pop("keep", ())
    if (inputs is None) == (text is None):
        raise InputError("give either an INPUT or --text")
    keep = [keep] if isinstance(keep, str) else list(keep)
    if by and (keep or plot or cluster):
        raise InputError("--by cannot be combined with --keep, --plot or --cluster")
    if text is not None and (by or keep):
        raise InputError("--text has no columns for --by or --keep: give an INPUT instead")
    if model is None:
        note(
            "With no --model, texts are located by the places that they name, and by nothing else."
        )
    model, request = NamesGeolocator() if model is None else load(model), Request(**asked)
    request.check(model)
    if text is not None:
        batches = iter(
            [pa.record_batch({"text": as_texts([text] if isinstance(text, str) else text)})]
        )
    else:
        batches = stream_documents(inputs, located=False, keep=[by] if by else keep, **reading)
    if plot is not None:
        batches = iter([save_plot(model, batches, plot, request.coverage)])
    if by:
        yield from _classify_groups(model, request, join_batches(batches), by)
        return
    pieces = _pieces(batches, batch_rows(model))
    if cluster is None:  # the model spreads each piece over the threads itself
        yield from (_classify_piece(model, request, piece) for piece in pieces)
        return
    with open_workers(cluster) as workers:
        yield from workers.map(_classify_piece, pieces, model, request)


def batch_rows(model: Geolocator) -> int:
    """How many texts to give a model at once: fewer, the more regions it has."""
    return min(_BATCH_ROWS, _BATCH_PROBABILITIES // max(len(model.regions_), 1))


def _pieces(batches: Iterable[pa.RecordBatch], size: int) -> Iterator[tuple[int, pa.RecordBatch]]:
    """Batches of at most `size`, each with the number of documents before it."""
    before = 0
    for batch in batches:
        for rows in slices(len(batch), size) or [slice(0, 0)]:
            yield before + rows.start, batch[rows]
        before += len(batch)


def _classify_piece(
    model: Geolocator, request: Request, piece: tuple[int, pa.RecordBatch]
) -> pd.DataFrame:
    before, batch = piece
    texts = as_strings(batch["text"])
    leading = {name.partition(":")[2]: batch[name].to_pandas() for name in batch.schema.names[1:]}
    trailing: dict[str, Any] = {"words": explain(model, texts)} if request.explain else {}
    if request.areas:
        blocks = model.map_posteriors(
            lambda _, found: _areas(model, request, found, [model.levels_] * len(found)), texts
        )
        trailing[GEOMETRY] = np.concatenate(list(blocks))
    return _table(model, request, model.locate(texts, request.coverage), before, leading, trailing)


def _classify_groups(
    model: Geolocator, request: Request, table: pa.Table, by: str
) -> Iterator[pd.DataFrame]:
    texts, groups = as_strings(table["text"]), Groups.by(table.columns[-1])
    members, before = groups.members(), 0
    for posterior, levels in group_posteriors(model, texts, groups):
        rows = slice(before, before + len(posterior))
        leading = {by: groups.names[rows], "texts": [len(each) for each in members[rows]]}
        trailing: dict[str, Any] = {}
        if request.explain:
            joined = [" ".join(texts.take(each).tolist()) for each in members[rows]]
            trailing["words"] = explain(model, as_strings(joined))
        if request.areas:
            trailing[GEOMETRY] = _areas(model, request, posterior, levels)
        answers = model.answers(posterior, request.coverage, levels=levels)
        yield _table(model, request, answers, before, leading, trailing)
        before = rows.stop


def _areas(
    model: Geolocator, request: Request, posterior: np.ndarray, levels: list[Levels]
) -> np.ndarray:
    needed = (each.of_area(request.coverage) for each in levels)
    return np.array(
        list(map(credible_area, [model.sites_] * len(levels), posterior, needed, strict=True)),
        object,
    )


def _table(
    model: Geolocator,
    request: Request,
    answers: Answers,
    before: int,
    leading: dict[str, Any],
    trailing: dict[str, Any],
) -> pd.DataFrame:
    """The rows for some answers, between other columns with a value for each document."""
    (lat, lon), regions = answers.points.T, model.regions_
    ranked = _best_columns(answers.probabilities, request.top_k or 1)
    document = np.repeat(np.arange(len(lat)), max(ranked.shape[1], 1))
    columns: dict[str, Any] = {}
    if request.top_k:
        columns["document"] = before + document + 1
        columns["rank"] = np.resize(np.arange(ranked.shape[1]) + 1, len(document))
    columns |= {
        "lat": lat.round(5)[document],
        "lon": lon.round(5)[document],
        "place": pd.array(nearest_names(np.where(answers.has_clue, lat, np.nan), lon), "string")[
            document
        ],
        "radius_km": np.ceil(10 * answers.radius_km[document]) / 10,
    }
    if len(regions):
        region = ranked.ravel()
        columns["region"] = pd.array(regions.labels, "string")[region]
        columns["probability"] = answers.probabilities[document, region].astype(float).round(5)
        if request.top_k:
            columns["region_place"] = pd.array(
                [place or None for place in regions.places], "string"
            )[region]
            columns["region_lat"] = regions.lat.round(5)[region]
            columns["region_lon"] = regions.lon.round(5)[region]
    for name, values in trailing.items():
        columns[name] = (values if name == GEOMETRY else pd.array(values, "string"))[document]
    table = pd.DataFrame(columns)
    if GEOMETRY in table:
        table.loc[table["lat"].isna(), GEOMETRY] = None
    if request.min_confidence:
        unsure = answers.probabilities.max(axis=1)[document] < request.min_confidence
        table.loc[unsure, table.columns.difference(["document", "rank", "probability"])] = None
    for place, (name, values) in enumerate(leading.items()):
        copied = pd.Series(values).take(document).array
        table.insert(place, f"input_{name}" if name in table else name, copied)
    return table


def _best_columns(probabilities: np.ndarray, count: int) -> np.ndarray:
    if count == 1 and probabilities.size:
        return probabilities.argmax(axis=1)[:, None]
    return np.argsort(-probabilities, axis=1, kind="stable")[:, :count]
