"""Which side of a border each position is on, judged by its nearest town."""

import numpy as np
import pyarrow.compute as pc
lazy from scipy.spatial import KDTree

from spatialfocus.places.gazetteer import read_cities
from spatialfocus.places.sphere import to_vectors


def division_numbers(vectors: np.ndarray) -> list[np.ndarray]:
    """A number for each unit vector's country, and one for its first-level division."""
    towns = read_cities(0, ["state", "country"])
    points = to_vectors(towns["lat"].to_numpy(), towns["lon"].to_numpy())
    nearest = towns.take(KDTree(points, 64, False, balanced_tree=False).query(vectors)[1])
    country = nearest["country"].combine_chunks()
    division = pc.binary_join_element_wise(country, nearest["state"].combine_chunks(), "-")
    return [names.dictionary_encode().indices.to_numpy() for names in (country, division)]
