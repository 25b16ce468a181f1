"""The KDE model file. Kept apart from the estimator so that opening one imports little."""

from dataclasses import asdict
from typing import Any

from geoloc.kde.model import KDEModel
from geoloc.kde.scoring import Scoring
from geoloc.kde.smoothing import Smoothing
from spatialfocus.runtime.container import Container, is_container
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.files import StrPath
lazy from geoloc.classic.c_model import read_c_model

KIND = "kde geolocator"
VERSION = 2


def pack(model: KDEModel, scoring: Scoring, settings: dict[str, Any]) -> Container:
    """A model with how to score it by default, and the estimator's `settings` that made it."""
    header = {"smoothing": asdict(model.smoothing), "scoring": asdict(scoring)}
    return Container(KIND, VERSION, header | {"settings": settings}, model.to_arrays())


def pack_classic(model: KDEModel, **settings: Any) -> Container:
    """As `pack`, for a model of feature lines that the estimator did not make."""
    sigma = model.smoothing.sigma
    settings |= {"cell_size": model.smoothing.grid.cell_size, "pretokenized": True}
    return pack(model, Scoring(), settings | ({"sigma": sigma} if sigma else {"kde": False}))


def unpack(container: Container) -> tuple[KDEModel, Scoring]:
    """The inverse of `pack`."""
    try:
        smoothing = Smoothing(**container.settings["smoothing"])
        scoring = Scoring(**container.settings["scoring"])
        return KDEModel.from_arrays(smoothing, container.arrays), scoring
    except (KeyError, TypeError, ValueError) as error:
        raise InputError("the model file is damaged: make or copy it again") from error


def open_container(path: StrPath) -> Container:
    """Open our own file or one that the C program wrote, whatever it is called."""
    if is_container(path):
        return Container.load(path, {KIND: VERSION})
    return pack_classic(read_c_model(path))
