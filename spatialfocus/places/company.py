"""Reading a name in the company of its column: "Montana" among US states is not in Bulgaria."""

import functools
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from spatialfocus.places.gazetteer import Place, areas_of_kind, dominant

type Scope = tuple[str, str]  # a country, and a state or ""

# The shares of a column's names that may be from outside its main country or state.
_STRAY_SHARES = (0.02, 0.1, 0.3, 0.6)
_LEAST_NAMES_OF_COUNTRY, _LEAST_NAMES_OF_STATE = 2, 4
_MOST_SCOPES = 8


@dataclass(frozen=True)
class Company:
    """The countries and states that a column is about, and the share of its names in each."""

    shares: dict[Scope, float] = field(default_factory=dict)

    @classmethod
    def of(cls, names: Sequence[Sequence[Place]]) -> Company:
        """From the candidates for each distinct name.

        A column is taken to name places in proportion to their people, mostly within one country
        or state. The likeliest of these takes its names, and so on while any beats the whole world.
        """
        left = [candidates for candidates in names if candidates]
        count = len(left)
        shares: dict[Scope, float] = {}
        while len(shares) < _MOST_SCOPES and (scope := _likeliest(left)):
            rest = [c for c in left if not any(scope in _scopes(place) for place in c)]
            shares[scope], left = (len(left) - len(rest)) / count, rest
        return cls(shares)

    def share(self, place: Place) -> float:
        """Of the names, those in the place's country."""
        return sum(share for scope, share in self.shares.items() if scope[0] == place.scope[0])

    def choose(self, candidates: Sequence[Place]) -> Place | None:
        """The candidate that is far likelier than the others, or else far larger."""
        if len(candidates) == 1:
            return candidates[0]
        elsewhere = max(1 - sum(self.shares.values()), _STRAY_SHARES[0] / 4)
        weighed = {}
        for place in candidates:
            lifts = (self.shares.get(scope, 0) / _share_of_world(scope) for scope in _scopes(place))
            weight = round((place.population + 1) * (elsewhere + sum(lifts)) * 1000)
            weighed[replace(place, population=weight)] = place
        likeliest = dominant(list(weighed))
        return weighed[likeliest] if likeliest else dominant(candidates)


def _likeliest(names: Sequence[Sequence[Place]]) -> Scope | None:
    lifts: dict[Scope, list[float]] = defaultdict(list)
    for candidates in names:
        people: dict[Scope, float] = defaultdict(float)
        for place in candidates:
            for scope in _scopes(place):
                people[scope] += place.population + 1
        in_all = sum(place.population + 1 for place in candidates)
        for scope, count in people.items():
            lifts[scope].append(count / in_all / _share_of_world(scope))

    def log_odds(scope: Scope) -> float:
        outside = len(names) - len(lifts[scope])
        return math.log(_share_of_world(scope)) + max(
            outside * math.log(stray)
            + sum(math.log(stray + (1 - stray) * lift) for lift in lifts[scope])
            for stray in _STRAY_SHARES
        )

    least = (_LEAST_NAMES_OF_COUNTRY, _LEAST_NAMES_OF_STATE)
    odds = {scope: log_odds(scope) for scope in lifts if len(lifts[scope]) >= least[bool(scope[1])]}
    return max((scope for scope in odds if odds[scope] > 0), key=odds.__getitem__, default=None)


def _scopes(place: Place) -> set[Scope]:
    country, state = place.scope
    return {(country, ""), (country, "" if place.kind == "state" else state)}


def _share_of_world(scope: Scope) -> float:
    return _shares_of_world().get(scope, 1e-4)


@functools.cache
def _shares_of_world() -> dict[Scope, float]:
    countries = areas_of_kind("country")
    world = sum(country.population for country in countries)
    # No scope is so small that a chance namesake in it would outweigh a real city elsewhere.
    return {p.scope: max(p.population / world, 1e-4) for p in areas_of_kind("state") + countries}
