"""A map of where one text may come from."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
import pyarrow as pa
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from geoloc.base import Geolocator
from geoloc.models import load
from spatialfocus.maps.files import check_picture_path, new_picture
from spatialfocus.maps.posterior import draw_posterior
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.files import StrPath


def plot(
    model: StrPath | Geolocator,
    text: str,
    ax: Axes | Figure | None = None,
    *,
    coverage: float = 0.9,
    extent: Any = None,
) -> Axes:
    """Draw a text's probabilities with its answer and radius, by default in a new pyplot figure."""
    model = load(model)
    model.require_positions()
    found = model.locate([text], coverage)
    if pd.isna(found.radius_km[0]):
        raise InputError("the text names no place, so there is nothing to map without a --model")
    answer = pd.Series([*found.points[0], found.radius_km[0]], ["lat", "lon", "radius_km"])
    return draw_posterior(ax, model.posterior(text), answer, text, extent=extent)


def save_plot(
    model: Geolocator, batches: Iterator[pa.RecordBatch], path: StrPath, coverage: float
) -> pa.RecordBatch:
    """Draw the only document of some batches into a file, and hand it back."""
    check_picture_path(path)
    batch = next(batches)
    if len(batch) != 1 or next(batches, None) is not None:
        raise InputError("--plot maps one document: give a single --text, or a file with one row")
    with new_picture(path) as figure:
        plot(model, batch["text"][0].as_py(), figure, coverage=coverage)
    return batch
