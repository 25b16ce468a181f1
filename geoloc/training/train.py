"""`geoloc train`."""

from typing import Annotated, Literal, Unpack

import numpy as np

from geoloc.base import Geolocator
from geoloc.models import method_class
from geoloc.options import DocumentKeywords, MethodKeywords, RegionsOption, split_options
from geoloc.threads import own_threads
from geoloc.training.documents import (
    USUAL_LABELS,
    join_batches,
    label_column,
    positions,
    region_source,
    stream_documents,
    users,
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
    """Learn from texts with positions or labels, and save the model if `model` is a path."""
    reading, settings = split_options(options)
    threads = reading.pop("threads", None)
    estimator = method_class(method)().set_params(**settings)
    if reading.get("feature_lines") and "pretokenized" in estimator.get_params():
        estimator.set_params(pretokenized=True)
    if model is not None:
        estimator.plan_to_save(model)
    keep = list(filter(None, [label_column(regions)]))
    usual = USUAL_LABELS if regions is None else ()
    with own_threads(threads):
        table = join_batches(
            stream_documents(inputs, located=None, keep=keep, keep_if_present=usual, **reading)
        )
        source, estimator.region_column_ = region_source(table, regions)
        pairs = np.column_stack(positions(table)) if "lat" in table.column_names else None
        estimator.fit(table["text"], pairs, source, users(table))
    note(f"Learned {len(table):,} texts in {len(estimator.regions_):,} regions.")
    if estimator.held_out_:
        note(_report(**estimator.held_out_))
    if model is not None:
        estimator.save(model)
    return estimator


def _report(texts: float, **scores: float) -> str:
    def described(prefix: str) -> str:
        errors = [
            f"{kind} error {km:,.{0 if km >= 100 else 1}f} km"
            for kind in ("median", "mean")
            if (km := scores.get(f"{prefix}{kind}_km")) is not None
        ]
        return ", ".join([*errors, f"top-1 accuracy {scores[f'{prefix}top1']:.1f}%"])

    return (
        f"On {texts:,.0f} held-out texts: {described('')}.\n"
        f"The baseline, which ignores the text: {described('baseline_')}."
    )
