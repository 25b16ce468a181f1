"""From zones to sites.

Within a zone, a site's chance is in proportion to its share of the zone's texts plus the weighted
clues that point at it. The weights, two to a channel, are those that suit held-out texts best.
"""

import numpy as np
lazy from scipy.optimize import minimize
lazy from scipy.sparse import csr_array

from geoloc.linear.clues import CHANNELS, Clues
from spatialfocus.runtime.kernels import kernel

_USUAL_WEIGHT = 0.05


def spread(
    zones: np.ndarray, clues: Clues, site_zone: np.ndarray, prior: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Texts by sites, from the probabilities of texts by zones."""
    posterior = np.empty((len(zones), len(prior)), np.float32)
    starts = np.searchsorted(site_zone, np.arange(zones.shape[1] + 1))
    _spread(zones, clues.found, clues.offsets, site_zone, starts, prior, weights, posterior)
    return posterior


def clue_sums(clues: Clues, sites: np.ndarray, site_zone: np.ndarray) -> np.ndarray:
    """What each weight multiplies: [0] at each text's own site, and [1] in all of its zone."""
    text = np.repeat(np.arange(len(sites)), np.diff(clues.offsets))
    in_zone = site_zone[clues.found["site"]] == site_zone[sites][text]
    found, text = clues.found[in_zone], text[in_zone]
    cell, sums = text * CHANNELS + found["channel"], np.empty((2, len(sites), CHANNELS, 2))
    for whole_zone, counted in enumerate([found["site"] == sites[text], True]):
        for power in range(2):
            amounts = counted * found["site_share"] ** (power + 1)
            totals = np.bincount(cell, amounts, len(sites) * CHANNELS)
            sums[whole_zone, :, :, power] = totals.reshape(-1, CHANNELS)
    return sums.reshape(2, len(sites), 2 * CHANNELS)


def usual_weights() -> np.ndarray:
    return np.full((CHANNELS, 2), _USUAL_WEIGHT, np.float32)


def fit_weights(sums: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """The likeliest weights, given `clue_sums` and the prior of each text's own site."""
    at_site, in_zone = csr_array(sums[0]), csr_array(sums[1])

    def loss(logs: np.ndarray) -> tuple[float, np.ndarray]:
        weights = _USUAL_WEIGHT * np.exp(logs)
        site, zone = prior + at_site @ weights, 1 + in_zone @ weights
        slopes = weights * ((1 / zone) @ in_zone - (1 / site) @ at_site)
        return np.log(zone / site).sum() + np.square(logs).sum() / 8, slopes + logs / 4

    start = np.zeros(2 * CHANNELS)
    found = minimize(loss, start, jac=True, bounds=[(-9, 9)] * len(start), options={"maxiter": 50})
    return (_USUAL_WEIGHT * np.exp(found.x)).reshape(CHANNELS, 2).astype(np.float32)


@kernel
def _spread(
    zones: np.ndarray,
    found: np.ndarray,
    offsets: np.ndarray,
    site_zone: np.ndarray,
    starts: np.ndarray,
    prior: np.ndarray,
    weights: np.ndarray,
    posterior: np.ndarray,
) -> None:
    totals = np.empty(zones.shape[1], np.float32)
    for text in range(len(zones)):
        masses = posterior[text]
        totals.fill(1)
        for site in range(len(prior)):
            masses[site] = prior[site]
        for at in range(offsets[text], offsets[text + 1]):
            clue = found[at]
            weight = weights[clue.channel, 0] + weights[clue.channel, 1] * clue.site_share
            masses[clue.site] += weight * clue.site_share
            totals[site_zone[clue.site]] += weight * clue.site_share
        for zone in range(len(totals)):
            part, scale = masses[starts[zone] : starts[zone + 1]], zones[text, zone] / totals[zone]
            for site in range(len(part)):
                part[site] *= scale
