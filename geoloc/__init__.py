"""Find where a text comes from.

`prepare`, `train`, `classify` and `evaluate` do what the commands do, on paths or DataFrames.
The estimators behind them follow scikit-learn's conventions.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from geoloc.base import Geolocator
    from geoloc.classifying import classify, classify_batches
    from geoloc.evaluating import evaluate
    from geoloc.kde import KDEGeolocator
    from geoloc.linear import LinearGeolocator
    from geoloc.models import load
    from geoloc.plotting import plot
    from geoloc.preparing import prepare
    from geoloc.training import train
    from geoloc.transformer import TransformerGeolocator

_HOMES = {
    "Geolocator": "base",
    "KDEGeolocator": "kde",
    "LinearGeolocator": "linear",
    "TransformerGeolocator": "transformer",
    "classify": "classifying",
    "classify_batches": "classifying",
    "evaluate": "evaluating",
    "load": "models",
    "plot": "plotting",
    "prepare": "preparing",
    "train": "training",
}

__all__ = [
    "Geolocator",
    "KDEGeolocator",
    "LinearGeolocator",
    "TransformerGeolocator",
    "classify",
    "classify_batches",
    "evaluate",
    "load",
    "plot",
    "prepare",
    "train",
]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that each command waits only for what it needs.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"geoloc.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
