"""The grid classifier of Hulden, Silfverberg and Francom (AAAI 2015)."""

lazy from geoloc.kde.estimator import KDEGeolocator

__all__ = ["KDEGeolocator"]
