"""`geoloc eval`."""

import dataclasses
from typing import Annotated, Any, Literal, Unpack

import numpy as np
import pandas as pd
import pyarrow as pa

from geoloc.answers.answers import Answers
from geoloc.answers.checks import errors_km
from geoloc.answers.classify import Request, batch_rows
from geoloc.answers.groups import Groups, group_posteriors
from geoloc.base import Geolocator
from geoloc.models import load
from geoloc.options import DEFAULT_COVERAGE, By, Coverage, DocumentKeywords, MinConfidence
from geoloc.scoring.metrics import Verdicts
from geoloc.scoring.summary import summarise
from geoloc.threads import own_threads
from geoloc.training.documents import USUAL_LABELS, join_batches, positions, stream_documents, users
from geoloc.training.given import as_authors
from geoloc.training.regions import RegionSet, as_labels, make_regions, medoid
from spatialfocus.reading import KEEP, Inputs
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.files import StrPath
from spatialfocus.runtime.options import Option, with_options
from spatialfocus.runtime.progress import note, progress_bar, warn
from spatialfocus.runtime.threads import slices
from spatialfocus.text.words import as_strings


@with_options
def evaluate(
    inputs: Inputs,
    model: StrPath | Geolocator,
    *,
    table: Annotated[
        Literal["metrics", "regions", "calibration"],
        Option("The summary, a row for each region, or the bins behind the calibration error."),
    ] = "metrics",
    regions: Annotated[
        str | None, Option("The true regions.", "COLUMN", by_default="as in training")
    ] = None,
    coverage: Coverage = DEFAULT_COVERAGE,
    min_confidence: MinConfidence = None,
    by: By = None,
    **reading: Unpack[DocumentKeywords],
) -> pd.DataFrame:
    """Score a model on texts with known positions.

    The metrics have a `value`, its 95% interval from `low` to `high`, and the `baseline`: the value
    for a constant answer. With `by`, a group's true position is the medoid of its texts.
    """
    model, keywords = load(model), dict[str, Any](reading)
    Request(coverage=coverage, min_confidence=min_confidence).check(model)
    if table != "metrics" and not len(model.regions_):
        raise InputError(f"the table of {table} needs a model with regions")
    with own_threads(keywords.pop("threads", None)):
        known, scores = _score_all(inputs, model, regions, coverage, by, keywords)
    documents = len(scores)
    if min_confidence:
        scores = scores[scores["confidence"] >= min_confidence]
        if scores.empty:
            raise InputError(f"no answer has a probability of {min_confidence}: ask for less")
    if table == "regions":
        return _region_table(known, scores)
    if table == "calibration":
        return Verdicts.of(scores).reliability()
    counts: dict[str, float] = {"documents": documents}
    counts |= {"answered": 100 * len(scores) / documents} if min_confidence else {}
    return summarise(counts, scores, _blind_scores(model, known, scores, coverage), coverage)


def _score_all(
    inputs: Inputs,
    model: Geolocator,
    regions: str | None,
    coverage: float,
    by: str | None,
    reading: dict[str, Any],
) -> tuple[RegionSet, pd.DataFrame]:
    """The regions, and a row for each answer with its true position and its `author`."""
    placed = model.knows_positions
    usual = [] if placed and not model.region_column_ else [model.region_column_, *USUAL_LABELS]
    candidates = list(dict.fromkeys(filter(None, [regions] if regions else usual)))
    keep = list(filter(None, [regions, by]))
    rows = join_batches(
        stream_documents(
            inputs, located=placed or None, keep=keep, keep_if_present=candidates, **reading
        )
    )
    texts, (lat, lon) = as_strings(rows["text"]), positions(rows)
    known, truth = _true_regions(model.regions_, rows, candidates, required=bool(regions))
    author = as_authors(users(rows), len(rows))
    if by:
        groups = Groups.by(rows[KEEP + by])
        homes = [each[_typical(lat[each], lon[each], truth[each])] for each in groups.members()]
        lat, lon, truth, author = lat[homes], lon[homes], truth[homes], author[homes]
        blocks = (
            model.answers(found, coverage, levels=levels)
            for found, levels in group_posteriors(model, texts, groups)
        )
    else:
        blocks = (
            model.locate(texts[part], coverage) for part in slices(len(texts), batch_rows(model))
        )

    scored = []
    with progress_bar("evaluating", len(lat), " texts") as bar:
        done = 0
        for answers in blocks:
            part = slice(done, done := done + len(answers.points))
            scored.append(_score(answers, known, lat[part], lon[part], truth[part]))
            bar.update(len(answers.points))
    return known, pd.concat(scored, ignore_index=True).assign(author=author)


def _typical(lat: np.ndarray, lon: np.ndarray, region: np.ndarray) -> int:
    """Which text stands for a group: the medoid, or else one with its commonest label."""
    if np.isnan(lat).any():
        return int(np.argmax(region == np.bincount(region).argmax()))
    return medoid(lat, lon)


def _blind_scores(
    model: Geolocator, regions: RegionSet, scores: pd.DataFrame, coverage: float
) -> pd.DataFrame:
    """As `_score`, for the training texts' medoid and commonest regions. A model that does not
    know those takes them from the texts being scored."""
    lat, lon = scores["lat"].to_numpy(), scores["lon"].to_numpy()
    truth = scores["truth"].to_numpy() if len(regions) else np.zeros(len(scores), int)
    point = model.blind_point_
    if not len(point):
        point = np.c_[lat, lon][_typical(lat, lon, truth)]
    counts = regions.counts if len(regions.counts) else np.bincount(truth, minlength=len(regions))
    shares = (counts / counts.sum())[: len(regions)].astype(np.float32)
    radius = np.quantile(errors_km(point[None], lat, lon), coverage)
    constant = Answers(point[None], np.array([radius]), shares[None], np.zeros(1, bool))
    return pd.concat(
        _score(
            constant.take(np.zeros(len(lat[part]), int)), regions, lat[part], lon[part], truth[part]
        )
        for part in slices(len(lat), batch_rows(model))
    )


def _true_regions(
    regions: RegionSet, rows: pa.Table, columns: list[str], required: bool
) -> tuple[RegionSet, np.ndarray]:
    """The model's regions, with medoids even if it has none, and the region of each row."""
    lat, lon = positions(rows)
    if not len(regions):
        return regions, np.zeros(len(rows), int)
    present = (as_labels(rows[KEEP + c]) for c in columns if KEEP + c in rows.column_names)
    labels = next((each for each in present if (regions.number(each) >= 0).any()), None)
    placed = regions.are_placed
    if labels is None and (required or not placed):
        examples = ", ".join(regions.labels[:3])
        raise InputError(f"no text has a label of the model ({examples}, ...): check --regions")
    if labels is None:
        if columns:
            note("No text has a label of the model: their regions follow from their positions.")
        return regions, regions.assign(lat, lon)
    if not placed and np.isfinite(lat).all():
        note("The model knows no positions: its regions' medoids are those of these texts.")
        found = make_regions(lat, lon, labels)[0]
        own = found.number(regions.names)
        medoids = {
            name: np.where(own >= 0, getattr(found, name)[own], getattr(regions, name))
            for name in ("lat", "lon", "places", "spread_km")
        }
        regions, blank_from = dataclasses.replace(regions, **medoids), found
    else:
        blank_from = regions
    labels = np.array(labels.tolist(), object)
    if (blank := pd.isna(labels)).any():
        if not blank_from.are_placed:
            raise InputError(f"{blank.sum():,} texts have neither a position nor a label")
        labels[blank] = np.array(blank_from.labels)[blank_from.assign(lat[blank], lon[blank])]
    truth = regions.number(labels)
    if (unknown := truth < 0).any():
        warn(
            f"{unknown.sum():,} texts are from regions that the model lacks, such as "
            f"{labels[unknown][0]!r}: they count as wrong"
        )
        truth[unknown] = len(regions) + pd.factorize(labels[unknown])[0]
    return regions, truth


def _score(
    answers: Answers, regions: RegionSet, lat: np.ndarray, lon: np.ndarray, truth: np.ndarray
) -> pd.DataFrame:
    """A row for each answer. Distances are NaN where the position that they need is unknown."""
    columns = {"error": errors_km(answers.points, lat, lon), "radius": answers.radius_km}
    columns |= {"lat": lat, "lon": lon}
    if len(regions):
        columns |= vars(Verdicts.judge(answers.probabilities, truth))
        medoids = np.r_[np.c_[regions.lat, regions.lon], [[np.nan, np.nan]]]
        columns["medoid"] = errors_km(medoids[columns["best"]], lat, lon)
        columns["oracle"] = errors_km(medoids[np.minimum(truth, len(regions))], lat, lon)
        columns["error"] = np.where(np.isnan(columns["error"]), columns["medoid"], columns["error"])
    return pd.DataFrame(columns)


def _region_table(regions: RegionSet, scores: pd.DataFrame) -> pd.DataFrame:
    described = {"region": regions.names, "place": regions.places, "lat": regions.lat}
    described |= {"lon": regions.lon, "spread_km": regions.spread_km}
    table = pd.DataFrame(described).join(Verdicts.of(scores).by_region(len(regions)))
    table["median_km"] = scores.groupby("truth")["error"].median()
    return table.round(4)
