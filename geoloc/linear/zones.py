"""Zones, the classes that the model learns: the regions, with the large ones cut into pieces."""

from dataclasses import dataclass, replace

import numpy as np
lazy from scipy.spatial import KDTree

from geoloc.answers.sites import Sites, gather_sites, group_directions
from geoloc.linear.index import frozen
from geoloc.linear.memory import MOST_SITES
from geoloc.training.regions import cluster, usual_region_count

_NEIGHBOURS = 6
_MOST_CITIES = 0.1  # of the sites
_USUAL_SITES = 16_384
_ZONES_PER_REGION = 2  # of the usual number of regions


@dataclass(frozen=True)
class Zones:
    """The zone of each site, in rising order; each zone's region; and its nearest other zones.

    A site that has no texts is a large city that a text may name.
    """

    of_site: np.ndarray
    region: np.ndarray
    neighbours: np.ndarray
    has_texts: np.ndarray

    def shares(self, sites: np.ndarray) -> np.ndarray:
        """Each zone's share of texts that lie at `sites`, never quite 0."""
        counts = np.bincount(self.of_site[sites], minlength=len(self.region)) + 0.5
        return counts / counts.sum()

    def site_prior(self, sites: np.ndarray) -> np.ndarray:
        """Each site's share of its zone's texts, likewise."""
        counts = np.bincount(sites, minlength=len(self.of_site)) + np.where(
            self.has_texts, 0.5, 0.01
        )
        return frozen((counts / np.bincount(self.of_site, counts)[self.of_site]).astype("f4"))


def make_zones(
    lat: np.ndarray, lon: np.ndarray, region: np.ndarray, seed: int
) -> tuple[Zones, Sites, np.ndarray]:
    """Zones and sites for examples, and each example's site."""
    sizes = np.bincount(region)
    pieces = np.rint(_ZONES_PER_REGION * usual_region_count(len(lat)) * sizes / len(lat)).astype(
        int
    )
    piece = np.zeros(len(lat), np.int64)
    for number in np.flatnonzero((pieces > 1) & np.isfinite(lat).all()):
        rows = region == number
        piece[rows] = cluster(lat[rows], lon[rows], pieces[number], seed)
    _, first, zone = np.unique(
        region * (piece.max() + 1) + piece, return_index=True, return_inverse=True
    )
    cells = min(len(lat) // 2 + 16, _USUAL_SITES)
    sites, site = gather_sites(lat, lon, zone, cells)
    while len(sites) > MOST_SITES / (
        1 + _MOST_CITIES
    ):  # regions that overlap make several sites in a cell
        cells //= 2
        sites, site = gather_sites(lat, lon, zone, cells)
    neighbours = np.empty((len(first), 0), np.int64)
    if np.isfinite(lat).all():
        centers = group_directions(sites.vectors, sites.region, np.bincount(site))
        ranks = np.arange(1, min(_NEIGHBOURS + 1, len(centers)) + 1)
        neighbours = KDTree(centers).query(centers, k=ranks)[1][:, 1:].copy()
    own = frozen(sites.region), region[first].astype(np.int32), frozen(neighbours)
    zones = Zones(*own, np.ones(len(sites), bool))
    return zones, replace(sites, region=zones.region[sites.region]), site


def add_cities(
    zones: Zones, sites: Sites, lat: np.ndarray, lon: np.ndarray, reach_km: float
) -> tuple[Zones, Sites, np.ndarray]:
    """With new sites at the first few positions, in the nearest zones; and where the old went."""
    lat, lon = (degrees[: int(_MOST_CITIES * len(sites))] for degrees in (lat, lon))
    zone = np.r_[zones.of_site, zones.of_site[sites.nearest(lat, lon)]]
    order = np.argsort(zone, kind="stable")
    all_lat, all_lon = np.r_[sites.lat, lat], np.r_[sites.lon, lon]
    reach = np.r_[sites.reach_km, np.full(len(lat), reach_km)]
    return (
        replace(zones, of_site=frozen(zone[order]), has_texts=order < len(sites)),
        Sites(all_lat[order], all_lon[order], reach[order], zones.region[zone[order]]),
        np.argsort(order)[: len(sites)],
    )
