"""Places that a text names: on their own, and as a clue for the linear method."""

lazy from geoloc.names.estimator import NamesGeolocator

__all__ = ["NamesGeolocator"]
