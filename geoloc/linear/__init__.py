"""The default method: n-grams of words and characters, learned in a minute on a CPU."""

from geoloc.linear.estimator import LinearGeolocator

__all__ = ["LinearGeolocator"]
