"""`geoloc train`."""

from typing import Any

import numpy as np

from geoloc.base import Geolocator
from geoloc.documents import (
    USUAL_LABELS,
    join_batches,
    label_column,
    positions,
    region_source,
    split_options,
    stream_documents,
)
from geoloc.models import method_class
from spatialfocus.reading import Inputs
from spatialfocus.runtime.files import StrPath
from spatialfocus.runtime.progress import note


def train(
    inputs: Inputs,
    model: StrPath | None = None,
    *,
    method: str = "linear",
    regions: int | StrPath | None = None,
    **options: Any,
) -> Geolocator:
    """Learn from texts with positions, and save the model if `model` is a path.

    `regions` is a column ("filename" is each file's name), a GeoJSON file or a number of clusters.
    `options` are the method's settings and the reading options, with `feature_lines=True` for the
    C program's format.
    """
    reading, settings = split_options(options)
    estimator = method_class(method)().set_params(**settings)
    if reading.get("feature_lines") and "pretokenized" in estimator.get_params():
        estimator.set_params(pretokenized=True)
    if model is not None:
        estimator.plan_to_save(model)
    keep = list(filter(None, [label_column(regions)]))
    usual = USUAL_LABELS if regions is None else ()
    table = join_batches(
        stream_documents(inputs, located=True, keep=keep, keep_if_present=usual, **reading)
    )
    source, estimator.region_column_ = region_source(table, regions)
    estimator.fit(table["text"], np.column_stack(positions(table)), source)
    note(f"Learned {len(table):,} texts in {len(estimator.regions_):,} regions.")
    if model is not None:
        estimator.save(model)
    return estimator
