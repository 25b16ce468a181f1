"""The C program's three modes, on paths. Those that print there yield the same text here."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from geoloc.classic.lines import Lines, Paths, as_paths, read_feature_lines, read_stop_words
from geoloc.classic.rounding import as_printed, single_precision, without_traces
from geoloc.kde.files import open_container, pack_classic, unpack
from geoloc.kde.model import KDEModel, keep_features
from geoloc.kde.scoring import Scoring, best_cells, best_points, posteriors
from geoloc.kde.smoothing import Smoothing
from spatialfocus.places.sphere import EARTH_RADIUS_KM, distance_km
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.files import StrPath, atomic_path
from spatialfocus.runtime.progress import note, progress_bar, warn

_C_EARTH_RADIUS_KM = 6372.795
_REPORT_EVERY = 100
_RULE = "-" * 26


def train(
    inputs: Paths,
    model_path: StrPath,
    *,
    longranularity: int = 360,
    sigma: float = 3.0,
    kde: bool = True,
    threshold: int = 1,
    stop_words: StrPath | None = None,
) -> None:
    """Write a model of `lat,lon,feature,...` lines. An earlier one stays until it is complete."""
    smoothing = Smoothing(longranularity, sigma if kde else None)
    inputs = as_paths(inputs)
    if Path(model_path).resolve() in {Path(path).resolve() for path in inputs}:
        raise InputError(f"the model would overwrite its own input, {model_path}: choose another")
    listed = None if stop_words is None else read_stop_words(stop_words)
    with atomic_path(model_path) as draft:
        lines = Lines.join(_counted(read_feature_lines(inputs, located=True), "Reading"))
        tokens = keep_features(lines.tokens, threshold, listed)
        model = KDEModel.train(tokens, *single_precision(lines.lat, lines.lon), smoothing)
        model = replace(model, document_mass=without_traces(model.document_mass))
        words = None if listed is None else listed.tolist()
        pack_classic(model, threshold=threshold, stop_words=words).write(draft, compress=True)
    note(f"Wrote {model_path}: {len(tokens):,} documents, {len(model.vocabulary):,} features.")


def classify(
    inputs: Paths, model_path: StrPath, *, print_matrix: bool = False, **choices: Any
) -> Iterator[str]:
    """A `lat,lon` line per document, or its whole grid. `choices` are fields of `Scoring`."""
    model, scoring = _open(model_path, choices)
    for lines in _documents(inputs, model, located=False):
        if print_matrix:
            row_format = "\t".join(["%g"] * model.smoothing.columns) + "\n"
            for grid in posteriors(model, lines.tokens, scoring):
                yield "".join(row_format % tuple(row.tolist()) for row in grid)
        else:
            points = best_points(model, lines.tokens, scoring)
            yield "%g,%g\n" * len(points) % tuple(points.ravel().tolist())


def evaluate(inputs: Paths, model_path: StrPath, **choices: Any) -> Iterator[str]:
    """A line for every hundredth document, then the mean and median error in km."""
    model, scoring = _open(model_path, choices)
    errors, done, total_km = [], 0, 0.0
    for lines in _documents(inputs, model, located=True):
        cells = best_cells(model, lines.tokens, scoring)
        lat, lon = model.position_of(cells, centroid=scoring.centroid)
        if scoring.centroid:
            lat, lon = as_printed(lat), as_printed(lon)
        km = distance_km(lat, lon, *single_precision(lines.lat, lines.lon))
        km *= _C_EARTH_RADIUS_KM / EARTH_RADIUS_KM
        numbers = done + np.arange(1, len(km) + 1)
        means = (total_km + np.cumsum(km)) / numbers
        yield "".join(
            f"{numbers[at]}: {lat[at]:g},{lon[at]:g}\t{km[at]:g}\t{cells[at]}\t"
            f"running mean: {means[at]:g}\n"
            for at in np.flatnonzero(numbers % _REPORT_EVERY == 0)
        )
        errors.append(km)
        done, total_km = done + len(km), total_km + km.sum()
    yield (
        f"{_RULE}\nDATA POINTS: {done}\nMEAN DISTANCE: {total_km / done:g}\n"
        f"MEDIAN DISTANCE: {np.median(np.concatenate(errors)):g}\n{_RULE}\n"
    )


def _open(path: StrPath, choices: dict[str, Any]) -> tuple[KDEModel, Scoring]:
    model, remembered = unpack(open_container(path))
    return model, replace(remembered, **choices)


def _documents(inputs: Paths, model: KDEModel, *, located: bool) -> Iterator[Lines]:
    documents = blind = 0
    for lines in _counted(read_feature_lines(inputs, located), "Classifying"):
        yield lines
        documents += len(lines.tokens)
        blind += int((np.diff(lines.tokens.renumber(model.vocabulary).offsets) == 0).sum())
    if 2 * blind > documents:
        warn(
            f"{blind:,} of {documents:,} documents have no feature that the model knows: "
            "features are separated by commas or spaces, and must be spelled as in training"
        )


def _counted(parts: Iterator[Lines], description: str) -> Iterator[Lines]:
    with progress_bar(description, unit=" documents") as bar:
        for lines in parts:
            yield lines
            bar.update(len(lines.tokens))
