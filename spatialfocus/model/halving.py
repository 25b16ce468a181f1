"""One term's rates on one tree of the forest: how its count divides at each cut, from the top down.

The share that goes to one side has a beta prior round that side's share of all queries. The prior's
strength is a hidden state, from "anything goes" to "the rate is the same", which a node tends to
hand on to its children. So the data choose the scales, region by region, and a border stays sharp.
This is a Pólya tree with Markov states. Only nodes that hold the term are visited.
"""

from typing import NamedTuple

import numpy as np

from spatialfocus.model.forest import CONCENTRATION, FIRST, SECOND_CHILD, STOP, TOTAL, Forest
from spatialfocus.runtime.kernels import inline_kernel, lean_kernel
from spatialfocus.runtime.vector_math import exp, log

# Chosen on a tenth of the posts' training words, where nearby values score within 0.005 nats.
_STRENGTHS = (0.6, 4.0, 30.0, 3000.0)
_STATES = len(_STRENGTHS)
_INHERITED = 0.8  # the part of a node's prior over states that is its parent's posterior
# Fewer places than this are small enough for their count to point at someone.
_FEW_PLACES = 8

# A visit's numbers: its node, its range of the term's entries, and its cut, or -1.
NODE, _LOW, _HIGH, CUT = range(4)
# Its amounts. LIFT is its rate over the overall rate, and UNSEEN_LIFT is what that would be, had
# one of its occurrences not been seen.
COUNT, USERS, LIFT, UNSEEN_LIFT = range(4)
# A cut's rows: its first side's share of the queries, both sides' independent occurrences, and
# then a weight for each state. Cut `c` makes the visits `2c + 1` and `2c + 2`.
_SHARE, _ONE, _OTHER, _WEIGHTS = range(4)


class Term(NamedTuple):
    """A term's count and users in each of `places`, its chance, and the users that a cut needs."""

    places: np.ndarray
    counts: np.ndarray
    users: np.ndarray
    clump: float
    kappa: float
    floor: float


class Visits(NamedTuple):
    """Room for the nodes that a term reaches in one tree."""

    entries: np.ndarray
    numbers: np.ndarray
    amounts: np.ndarray
    cuts: np.ndarray


def room_for_visits(places: int) -> Visits:
    return Visits(
        np.empty(places, np.uint32),
        np.empty((2 * places, 4), np.int32),
        np.empty((2 * places, 4)),
        np.empty((_WEIGHTS + _STATES, places)),
    )


@lean_kernel
def visit_tree(forest: Forest, tree: int, term: Term, visits: Visits) -> int:
    """Fill in the visits, and count them. Those without a cut share out all the places."""
    made = _descend(forest.links[tree], forest.rank[tree], forest.sums[tree], term, visits)
    _weigh_states(visits.cuts, made // 2)
    _share_out(visits.numbers, visits.amounts, visits.cuts, made)
    return made


@lean_kernel
def add_to_entries(visits: Visits, visit: int, amount: int, sums: np.ndarray) -> None:
    """Add one of a visit's amounts to the sum of each entry of the term that lies in it."""
    for i in range(visits.numbers[visit, _LOW], visits.numbers[visit, _HIGH]):
        sums[visits.entries[i]] += visits.amounts[visit, amount]


@lean_kernel
def _descend(
    links: np.ndarray, rank: np.ndarray, sums: np.ndarray, term: Term, visits: Visits
) -> int:
    entries, numbers, amounts, cuts = visits
    places, counts, users = term.places, term.counts, term.users
    amounts[0, COUNT] = amounts[0, USERS] = 0.0
    for entry in range(len(places)):
        entries[entry] = entry
        amounts[0, COUNT] += counts[entry]
        amounts[0, USERS] += users[entry]
    numbers[0, NODE], numbers[0, _LOW], numbers[0, _HIGH] = 0, 0, len(places)
    visit, made = -1, 1
    while (visit := visit + 1) < made:
        node, low, high = numbers[visit, NODE], numbers[visit, _LOW], numbers[visit, _HIGH]
        one, other, numbers[visit, CUT] = node + 1, links[node, SECOND_CHILD], -1
        if not other or amounts[visit, USERS] < term.floor:
            continue
        middle, a, a_users, edge = low, 0.0, 0.0, links[other, FIRST]
        for i in range(low, high):
            entry = entries[np.uint32(i)]
            before = rank[places[entry]] < edge
            entries[np.uint32(i)], entries[np.uint32(middle)] = entries[np.uint32(middle)], entry
            a, a_users = a + before * counts[entry], a_users + before * users[entry]
            middle += before
        b, b_users = max(amounts[visit, COUNT] - a, 0.0), amounts[visit, USERS] - a_users
        cut = numbers[visit, CUT] = made // 2
        numbers[made, NODE], numbers[made, _LOW], numbers[made, _HIGH] = one, low, middle
        amounts[made, COUNT], amounts[made, USERS] = a, a_users
        made += 1
        numbers[made, NODE], numbers[made, _LOW], numbers[made, _HIGH] = other, middle, high
        amounts[made, COUNT], amounts[made, USERS] = b, b_users
        made += 1

        share = sums[one, TOTAL] / sums[node, TOTAL]
        share = min(max(share, 1e-12), 1 - 1e-12)
        # A few places' count, if it is of too few users, must not be read back from their rates.
        hide_a = a_users < term.floor and edge - links[one, FIRST] < _FEW_PLACES
        hide_b = b_users < term.floor and links[other, STOP] - edge < _FEW_PLACES
        if hide_a and hide_b:
            a, b = (a + b) * share, (a + b) * (1 - share)
        elif hide_a:
            a = min(b * share / (1 - share), term.floor / 2)
        elif hide_b:
            b = min(a * (1 - share) / share, term.floor / 2)
        uneven = share * (1 - share) * (sums[one, CONCENTRATION] + sums[other, CONCENTRATION])
        scale = 1 / (term.clump + term.kappa * (a + b) * uneven)
        cuts[_SHARE, cut], cuts[_ONE, cut], cuts[_OTHER, cut] = share, a * scale, b * scale
    return made


@inline_kernel
def _log_factorial(x: float) -> float:
    """Burnside's formula, less the terms that cancel in a beta-binomial. It vectorises."""
    return (x + 0.5) * log(x + 0.5)


@lean_kernel
def _weigh_states(cuts: np.ndarray, count: int) -> None:
    """The beta-binomial likelihood of each cut's counts in each state, up to a factor."""
    shares, ones, others = cuts[_SHARE], cuts[_ONE], cuts[_OTHER]
    for state in range(_STATES):
        strength, weights = _STRENGTHS[state], cuts[_WEIGHTS + state]
        whole = _log_factorial(strength)
        for i in range(count):
            p, q = strength * shares[i], strength * (1 - shares[i])
            weights[i] = whole - _log_factorial(p) - _log_factorial(q)
        for i in range(count):
            a, b = ones[i] + strength * shares[i], others[i] + strength * (1 - shares[i])
            weights[i] += _log_factorial(a) + _log_factorial(b) - _log_factorial(a + b)
    for state in range(_STATES - 1, -1, -1):
        strength, weights, first = _STRENGTHS[state], cuts[_WEIGHTS + state], cuts[_WEIGHTS]
        for i in range(count):
            a, b = ones[i] + strength * shares[i], others[i] + strength * (1 - shares[i])
            factors = strength * shares[i] * (1 - shares[i]) * (a + b) / (a * b)
            weights[i] = exp(min(max(weights[i] - first[i], -60.0), 60.0)) * factors


@lean_kernel
def _share_out(numbers: np.ndarray, amounts: np.ndarray, cuts: np.ndarray, made: int) -> None:
    """From the top down, each cut's posterior over the states, and with it its sides' lifts."""
    amounts[0, LIFT] = amounts[0, UNSEEN_LIFT] = 1.0
    for visit in range(made):
        cut = numbers[visit, CUT]
        if cut < 0:
            continue
        share, a, b = cuts[_SHARE, cut], cuts[_ONE, cut], cuts[_OTHER, cut]
        total = one = other = unseen_one = unseen_other = 0.0
        for state in range(_STATES):
            prior = (1 - _INHERITED) / _STATES
            if visit:
                prior += _INHERITED * cuts[_WEIGHTS + state, (visit - 1) // 2]
            weight = cuts[_WEIGHTS + state, cut] = cuts[_WEIGHTS + state, cut] * prior
            p, q = _STRENGTHS[state] * share, _STRENGTHS[state] * (1 - share)
            whole = a + b + _STRENGTHS[state]
            total += weight
            one, other = one + weight * (a + p) / whole, other + weight * (b + q) / whole
            unseen_one += weight * (whole - min(a, 1.0)) / (max(a - 1, 0.0) + p)
            unseen_other += weight * (whole - min(b, 1.0)) / (max(b - 1, 0.0) + q)
        for state in range(_STATES):
            cuts[_WEIGHTS + state, cut] /= total
        lift, unseen, child = amounts[visit, LIFT] / total, amounts[visit, UNSEEN_LIFT], 2 * cut + 1
        amounts[child, LIFT], amounts[child + 1, LIFT] = (
            lift * one / share,
            lift * other / (1 - share),
        )
        amounts[child, UNSEEN_LIFT] = unseen * total / (unseen_one * share)
        amounts[child + 1, UNSEEN_LIFT] = unseen * total / (unseen_other * (1 - share))
