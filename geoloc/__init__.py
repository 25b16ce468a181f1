"""Find where a text comes from.

`prepare`, `train`, `classify` and `evaluate` do what the commands do, on paths or DataFrames.
The estimators behind them follow scikit-learn's conventions.
"""

lazy from geoloc.answers.classify import classify, classify_batches
lazy from geoloc.answers.plot import plot
lazy from geoloc.base import Geolocator
lazy from geoloc.kde import KDEGeolocator
lazy from geoloc.linear import LinearGeolocator
lazy from geoloc.models import load
lazy from geoloc.names import NamesGeolocator
lazy from geoloc.scoring.evaluate import evaluate
lazy from geoloc.training.prepare import prepare
lazy from geoloc.training.train import train
lazy from geoloc.transformer import TransformerGeolocator

__all__ = [
    "Geolocator",
    "KDEGeolocator",
    "LinearGeolocator",
    "NamesGeolocator",
    "TransformerGeolocator",
    "classify",
    "classify_batches",
    "evaluate",
    "load",
    "plot",
    "prepare",
    "train",
]
