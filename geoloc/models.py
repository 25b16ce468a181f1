"""The methods by name, and opening a model of any of them."""

import re
import sys
from pathlib import Path

import geoloc
from geoloc.base import Geolocator
from spatialfocus.runtime.container import Container, is_container
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.files import StrPath

_CLASSES = {
    "linear": "LinearGeolocator",
    "kde": "KDEGeolocator",
    "transformer": "TransformerGeolocator",
}


def method_class(method: str) -> type[Geolocator]:
    if method not in _CLASSES:
        raise InputError(f"there is no method {method!r}: use {', '.join(_CLASSES)}")
    return getattr(geoloc, _CLASSES[method])


def load(model: StrPath | Geolocator) -> Geolocator:
    """Open a model of any method, told apart by content.

    That includes the C program's models, and a Hugging Face classifier by folder or by name.
    """
    if isinstance(model, Geolocator):
        return model
    path = Path(model)
    if path.is_dir() or _is_hub_name(path):
        return method_class("transformer").load(model)
    if not is_container(path):
        return method_class("kde").load(model)
    # The kind says which method to import, and only that method knows its newest version.
    container = Container.load(model, {f"{name} geolocator": sys.maxsize for name in _CLASSES})
    chosen = method_class(container.kind.split()[0])
    if chosen.method == "transformer":
        return chosen.load(path.parent)
    newer = container.version > chosen.format_version
    return chosen.load(model) if newer else chosen.from_container(container)


def _is_hub_name(path: Path) -> bool:
    """Whether it reads as owner/name, and not as a mistyped file."""
    looks_like_one = re.fullmatch(r"\w[\w-]*/[\w-]+(\.\d[\w-]*)*", path.as_posix())
    return bool(looks_like_one) and not path.parent.exists()
