"""`geoloc eval`."""

import dataclasses
from typing import Annotated, Any, Literal, Unpack

import numpy as np
import pandas as pd
import pyarrow as pa

from geoloc.answers.classify import Request, batch_rows
from geoloc.answers.groups import Groups, group_posteriors
from geoloc.base import Answers, Geolocator, errors_km
from geoloc.models import load
from geoloc.options import DEFAULT_COVERAGE, By, Coverage, DocumentKeywords, MinConfidence
from geoloc.scoring.metrics import Verdicts, distance_metrics
from geoloc.training.documents import USUAL_LABELS, join_batches, positions, stream_documents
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

    With `by`, a group's true position is the medoid of its texts.
    """
    model = load(model)
    Request(coverage=coverage, min_confidence=min_confidence).check(model)
    if table != "metrics" and not len(model.regions_):
        raise InputError(f"the table of {table} needs a model with regions")
    placed = not np.isnan(model.regions_.lat).any()
    usual = [] if placed and not model.region_column_ else [model.region_column_, *USUAL_LABELS]
    candidates = list(dict.fromkeys(filter(None, [regions] if regions else usual)))
    keep = list(filter(None, [regions, by]))
    rows = join_batches(
        stream_documents(inputs, located=True, keep=keep, keep_if_present=candidates, **reading)
    )
    texts, (lat, lon) = as_strings(rows["text"]), positions(rows)
    known, truth = _true_regions(model.regions_, rows, candidates, required=bool(regions))
    if by:
        groups = Groups.by(rows[KEEP + by])
        homes = [each[medoid(lat[each], lon[each])] for each in groups.members()]
        lat, lon, truth = lat[homes], lon[homes], truth[homes]
        blocks = (
            model.answers(found, coverage) for found in group_posteriors(model, texts, groups)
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
    scores = pd.concat(scored, ignore_index=True)
    if min_confidence:
        scores = scores[scores["confidence"] >= min_confidence]
        if scores.empty:
            raise InputError(f"no answer has a probability of {min_confidence}: ask for less")
    if table == "regions":
        return _region_table(known, scores)
    if table == "calibration":
        return _verdicts(scores).reliability()
    values: dict[str, float] = {"documents": len(lat)}
    values |= {"answered": 100 * len(scores) / len(lat)} if min_confidence else {}
    values |= _metrics(scores, coverage)
    return pd.DataFrame({"metric": values.keys(), "value": np.round(list(values.values()), 4)})


def _true_regions(
    regions: RegionSet, rows: pa.Table, columns: list[str], required: bool
) -> tuple[RegionSet, np.ndarray]:
    """The model's regions, with medoids even if it has none, and the region of each row."""
    lat, lon = positions(rows)
    if not len(regions):
        return regions, np.zeros(len(rows), int)
    present = (as_labels(rows[KEEP + c]) for c in columns if KEEP + c in rows.column_names)
    labels = next((each for each in present if (regions.number(each) >= 0).any()), None)
    placed = not np.isnan(regions.lat).any()
    if labels is None and (required or not placed):
        examples = ", ".join(regions.labels[:3])
        raise InputError(f"no text has a label of the model ({examples}, ...): check --regions")
    if labels is None:
        if columns:
            note("No text has a label of the model: their regions follow from their positions.")
        return regions, regions.assign(lat, lon)
    if not placed:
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
    if len(regions):
        columns |= vars(Verdicts.judge(answers.probabilities, truth))
        medoids = np.r_[np.c_[regions.lat, regions.lon], [[np.nan, np.nan]]]
        columns["medoid"] = errors_km(medoids[columns["best"]], lat, lon)
        columns["oracle"] = errors_km(medoids[np.minimum(truth, len(regions))], lat, lon)
        columns["error"] = np.where(np.isnan(columns["error"]), columns["medoid"], columns["error"])
    return pd.DataFrame(columns)


def _verdicts(scores: pd.DataFrame) -> Verdicts:
    return Verdicts(*(scores[field.name].to_numpy() for field in dataclasses.fields(Verdicts)))


def _metrics(scores: pd.DataFrame, coverage: float) -> dict[str, Any]:
    values = _verdicts(scores).summary() if "truth" in scores else {}
    for column, prefix in (("error", ""), ("medoid", "medoid_"), ("oracle", "oracle_")):
        if column in scores and len(errors := scores[column].dropna()):
            values |= distance_metrics(errors.to_numpy(), prefix)
            if len(errors) < len(scores):
                lacking = len(scores) - len(errors)
                warn(f"{prefix}median_km and its kin leave out {lacking:,} texts with no medoid")
    if scores["radius"].notna().all():
        values["radius_stated"] = 100 * coverage
        values["radius_coverage"] = 100 * (scores["error"] <= scores["radius"]).mean()
        values["median_radius_km"] = scores["radius"].median()
    return values


def _region_table(regions: RegionSet, scores: pd.DataFrame) -> pd.DataFrame:
    described = {"region": regions.names, "place": regions.places, "lat": regions.lat}
    described |= {"lon": regions.lon, "spread_km": regions.spread_km}
    table = pd.DataFrame(described).join(_verdicts(scores).by_region(len(regions)))
    table["median_km"] = scores.groupby("truth")["error"].median()
    return table.round(4)
