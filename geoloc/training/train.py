"""`geoloc train`."""

from typing import Annotated, Literal, Unpack

import numpy as np

from geoloc.base import Geolocator
from geoloc.models import method_class
from geoloc.options import DocumentKeywords, MethodKeywords, RegionsOption, split_options
from geoloc.training.documents import (
    USUAL_LABELS,
    join_batches,
    label_column,
    positions,
    region_source,
    stream_documents,
)
from spatialfocus.reading import Inputs
from spatialfocus.runtime.files import StrPath
from spatialfocus.runtime.options import Option, with_options
from spatialfocus.runtime.progress import note


class TrainKeywords(MethodKeywords, DocumentKeywords, total=False):
    pass


@with_options
def train(
    inputs: Inputs,
    model: StrPath | None = None,
    *,
    method: Annotated[Literal["linear", "kde", "transformer"], Option("How to learn.")] = "linear",
    regions: RegionsOption = None,
    **options: Unpack[TrainKeywords],
) -> Geolocator:
    """Learn from texts with positions, and save the model if `model` is a path."""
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
