"""One opinion of the zones from the network and the ridge, at the scales where each is right."""

from dataclasses import dataclass

import numpy as np

from geoloc.answers.calibration import best_weights, softmax
from geoloc.linear.scales import Scales

_MOST_VALUES = 1 << 21


@dataclass(frozen=True)
class Opinions:
    """For each text, the network's log probabilities and the ridge's estimates; and the log of
    each zone's share of the texts that they learned from."""

    network: np.ndarray
    ridge: np.ndarray
    log_shares: np.ndarray


@dataclass(frozen=True)
class Blend:
    """`trust` weighs the zones' shares and the network's own scores. `spread` weighs its belief in
    each neighbourhood of `members`, and `readout` the ridge's estimates."""

    trust: np.ndarray
    members: np.ndarray
    spread: np.ndarray
    readout: np.ndarray

    @classmethod
    def network_alone(cls, zones: int) -> Blend:
        nothing = np.empty((0, zones), np.float32)
        return cls(np.array([0, 1], np.float32), nothing.T, nothing, nothing)

    def scores(self, opinions: Opinions) -> np.ndarray:
        scores = self.trust[1] * opinions.network
        scores += self.trust[0] * opinions.log_shares
        scores += _nearby(opinions, self.members) @ self.spread
        if len(self.readout):
            scores += opinions.ridge @ self.readout
        return scores


def fit_blend(
    checks: list[tuple[Opinions, np.ndarray]], scales: Scales, readouts: list[np.ndarray]
) -> tuple[Blend, float]:
    """The blend that makes held-out texts' zones likeliest, and its mean log loss on them."""
    spreads, zones = scales.spreads(), len(scales.members)
    rows = slice(max(_MOST_VALUES // zones, 1000) // len(checks))
    readouts = readouts if checks[0][0].ridge.shape[1] else []
    terms = []
    for opinions, _ in checks:
        some = Opinions(opinions.network[rows], opinions.ridge[rows], opinions.log_shares)
        nearby = _nearby(some, scales.members)
        own = [np.broadcast_to(some.log_shares, some.network.shape), some.network]
        own += [nearby @ spread for spread in spreads] + [some.ridge @ out for out in readouts]
        terms.append(np.stack(own))
    usual = np.r_[0.3, 0.7, np.zeros(len(spreads) + len(readouts))]
    truth = np.concatenate([own[rows] for _, own in checks])
    weights, loss = best_weights(np.concatenate(terms, axis=1), truth, usual)
    trust, by_spread, by_readout = np.split(weights, [2, 2 + len(spreads)])

    def total(factors: np.ndarray, matrices: list[np.ndarray]) -> np.ndarray:
        return np.tensordot(factors, matrices, 1) if matrices else np.empty((0, zones), np.float32)

    return Blend(
        trust, scales.members, total(by_spread, spreads), total(by_readout, readouts)
    ), loss


def _nearby(opinions: Opinions, members: np.ndarray) -> np.ndarray:
    """The log of how much likelier the network makes each neighbourhood."""
    usual = np.exp(opinions.log_shares) @ members + np.float32(1e-9)
    return np.log(softmax(opinions.network) @ members / usual + np.float32(1e-3))
