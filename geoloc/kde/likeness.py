"""A density of the training texts, each weighted by how much it is like the text at hand.

On few long texts Naive Bayes drowns in the noise of words that say nothing of place. Here a word
counts by its locality, and by the texts that have it rather than by its logarithm.
"""

from dataclasses import dataclass

import numpy as np
lazy from scipy import sparse

from geoloc.answers.sites import Sites
from geoloc.linear.network import Bags
from geoloc.linear.ridge import locality
from geoloc.linear.scales import Scales
from geoloc.training.examples import Examples
from spatialfocus.places.sphere import km_to_chord
from spatialfocus.text.words import Tokens

WIDTHS = (0.5, 1.5, 4.0)  # of the kernel, in sigmas


@dataclass(frozen=True)
class Likeness:
    """Each feature's weight, and its total at each site in compressed rows; the sites' `texts`, and
    their mean likeness to any text."""

    weights: np.ndarray
    starts: np.ndarray
    sites: np.ndarray
    totals: np.ndarray
    texts: np.ndarray
    usual: np.ndarray

    @classmethod
    def learn(cls, tokens: Tokens, examples: Examples, sites: Sites, site: np.ndarray) -> Likeness:
        texts, has = np.bincount(site).astype(np.float32), _presence(tokens)
        shares = texts / texts.sum()
        targets = Scales.around(sites.vectors, shares, 0).targets(shares)[0][site]
        bags = Bags(has.indices.astype(np.uint32), has.data, has.indptr.astype(np.int64))
        weights = locality(bags, has.shape[1], examples.writers(), targets).astype(np.float32)
        vectors = _unit_rows(has, weights)
        at = sparse.csr_array((np.ones(len(site), np.float32), (np.arange(len(site)), site)))
        totals = (vectors.T @ at).tocsr()
        usual = (vectors.mean(axis=0) @ totals).astype(np.float32)
        return cls(weights, totals.indptr, totals.indices, totals.data, texts, usual)

    def kernels(self, sites: Sites, sigma_km: float) -> np.ndarray:
        """Widths by sites by sites. Each column is scaled to make its noise the same."""
        squares = np.maximum(2 - 2 * sites.vectors @ sites.vectors.T, 0)
        reaches = km_to_chord(sigma_km * np.array(WIDTHS))[:, None, None]
        kernels = np.exp(-np.minimum(squares / (2 * reaches**2), 50))
        return (kernels / np.sqrt(self.texts @ kernels + 1)[:, None]).astype(np.float32)

    def excess(self, tokens: Tokens) -> np.ndarray:
        """Texts by sites: the likeness of the site's texts, beyond what is usual for both."""
        shape = len(self.weights), len(self.texts)
        totals = sparse.csr_array((self.totals, self.sites, self.starts), shape)
        found = (_unit_rows(_presence(tokens), self.weights) @ totals).toarray()
        found -= np.outer(np.diff(tokens.offsets) > 0, self.usual)
        return found - np.outer(found.sum(axis=1), self.texts / self.texts.sum())


def _presence(tokens: Tokens) -> sparse.csr_array:
    entries = np.ones(len(tokens.ids), np.float32), tokens.ids, tokens.offsets
    matrix = sparse.csr_array(entries, (len(tokens), len(tokens.vocabulary)), copy=True)
    matrix.sum_duplicates()
    return matrix.sign()


def _unit_rows(matrix: sparse.csr_array, weights: np.ndarray) -> sparse.csr_array:
    weighted = matrix @ sparse.diags_array(weights)
    return sparse.diags_array(1 / np.sqrt((weighted * weighted).sum(axis=1) + 1e-9)) @ weighted
