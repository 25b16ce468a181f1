"""Chance in time: how far a place's count in one step strays from what the steps beside it give."""

import numpy as np

from spatialfocus.stats.chance import Chance

_MOST_COMPARISONS = 30_000
_BASIS = 25  # the count, in the steps beside, that a comparison rests on


def chance_in_time(hits: np.ndarray, totals: np.ndarray, by_place: Chance) -> Chance:
    """From typical terms' `hits` by term, place and step, and the `totals` by place and step."""
    steps = totals.shape[1]
    stride = hits.size // _MOST_COMPARISONS + 1
    chosen = np.random.default_rng(0).choice(hits.size, hits.size // stride, replace=False)
    term, place, step = np.unravel_index(chosen, hits.shape)
    own, size = hits[term, place, step], totals[place, step]
    running = [
        np.cumulative_sum(a, axis=-1, include_initial=True) for a in (hits, totals, totals**2)
    ]
    basis, around, squares = np.zeros((3, len(own)))
    for reach in 2 ** np.arange(steps.bit_length() + 1):
        lacking = basis < _BASIS * by_place.unit
        first, stop = np.maximum(step - reach, 0), np.minimum(step + reach + 1, steps)
        basis[lacking] = (running[0][term, place, stop] - running[0][term, place, first] - own)[
            lacking
        ]
        around[lacking] = (running[1][place, stop] - running[1][place, first] - size)[lacking]
        squares[lacking] = (running[2][place, stop] - running[2][place, first] - size**2)[lacking]
    known = (basis >= _BASIS * by_place.unit) & (size > 0) & (around > 0)
    basis, around = basis[known], around[known]
    concentration = (squares[known] / around**2).clip(0, 1)
    means = basis * size[known] / around
    found = Chance.fitted(own[known], means, basis, concentration, term[known])
    larger = max(found, by_place, key=lambda chance: chance.unit * chance.clump)
    return Chance(larger.unit, larger.clump, found.kappa)
