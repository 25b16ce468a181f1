"""The grid classifier of Hulden, Silfverberg and Francom (AAAI 2015)."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from geoloc.kde.estimator import KDEGeolocator

__all__ = ["KDEGeolocator"]


def __getattr__(name: str) -> Any:
    # The C-style commands use the engine alone, and need not wait for the estimator's imports.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from geoloc.kde.estimator import KDEGeolocator

    return KDEGeolocator
