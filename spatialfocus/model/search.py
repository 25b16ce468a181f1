"""The search for a center: from the coarse mesh's best basins down ever finer meshes."""

import math
from typing import cast

import numpy as np

from spatialfocus.model.coarse import Mesh, basins, score_mesh, strongest_cells, surprise
from spatialfocus.model.likelihood import (
    FOCUS_FIELDS,
    LOG_DISTANCE,
    LOG_LIKELIHOOD,
    MAX_ALPHA,
    MAX_RATE,
    Focus,
    X,
    Y,
    Z,
    focus_in,
    maximise,
    measure,
    store,
    with_model,
    with_spots,
)
from spatialfocus.model.sample import Sample, overall_rate, pool, unpool
from spatialfocus.model.spread import END, FINE
from spatialfocus.runtime.kernels import kernel, lean_kernel

_BASINS = 4
_OWN_CELLS = 6
_CLIMBS = 3
_MOST_PEAKS = 5 * _CLIMBS + 1
_MOST_SPOTS = 32
_NEIGHBOURS = 6
_MAX_MESHES = 40
_ZERO = cast(int, np.int64(0))  # given a plain 0, numba compiles each callee once more just for it
# The rest are in nats.
ROUGH = 5e-3
_EXACT = 1e-4
_FLAT = 0.05
_HOPELESS = 3.0
_WORTH_LEAVING_A_CELL = 0.2


@lean_kernel
def moved(focus: Focus, bearing: float, angle: float) -> Focus:
    """The same model with its center `angle` radians away."""
    across = math.hypot(focus.x, focus.y)
    cos_lon, sin_lon = (focus.x / across, focus.y / across) if across > 1e-12 else (1.0, 0.0)
    north, east = math.cos(bearing) * math.sin(angle), math.sin(bearing) * math.sin(angle)
    stay = math.cos(angle)
    return Focus(
        stay * focus.x - north * focus.z * cos_lon - east * sin_lon,
        stay * focus.y - north * focus.z * sin_lon + east * cos_lon,
        stay * focus.z + north * across,
        focus.log_peak,
        focus.alpha,
        focus.log_background,
        -np.inf,
    )


@lean_kernel
def chord(one: Focus, other: Focus) -> float:
    return math.sqrt((one.x - other.x) ** 2 + (one.y - other.y) ** 2 + (one.z - other.z) ** 2)


@lean_kernel
def unrivalled(start: Focus) -> Focus:
    """A leader for a climb that has none."""
    return with_model(start, start.log_peak, start.alpha, start.log_background, -np.inf)


@lean_kernel
def opening_for(sample: Sample) -> float:
    """Pooling costs about `hits * opening^2` in accuracy, so common terms pool less."""
    return min(0.4, max(0.08, 1.0 / sample.hit_total**0.22))


@lean_kernel
def fit_at(sample: Sample, count: int, start: Focus, to_beat: float) -> Focus:
    """The best model with this center, on the `count` points that `pool` filled."""
    measure(sample.points, count, start, sample.min_angle)
    return maximise(sample.points, count, start, ROUGH, to_beat)


@lean_kernel
def _fit_among(sample: Sample, count: int, start: Focus, to_beat: float) -> Focus:
    """Like `fit_at`, but a center that is far from every place is first drawn to the nearest."""
    points, end = sample.points, with_spots(sample.points, count)
    measure(points, count, start, sample.min_angle)
    distances, limit, near = points[LOG_DISTANCE], math.log(sample.max_gap / sample.min_angle), 0
    for i in range(end):
        near += distances[i] <= limit + 1e-3
    if not near:
        for i in range(end):
            near = i if distances[i] < distances[near] else near
        part = math.exp(limit - distances[near])
        x = part * start.x + (1 - part) * points[X, near]
        y = part * start.y + (1 - part) * points[Y, near]
        z = part * start.z + (1 - part) * points[Z, near]
        scale = 1 / math.sqrt(x * x + y * y + z * z)
        at = Focus(x * scale, y * scale, z * scale, 0.0, 0.0, 0.0, 0.0)
        start = with_model(at, start.log_peak, start.alpha, start.log_background, -np.inf)
        measure(points, count, start, sample.min_angle)
    return maximise(points, count, start, ROUGH, to_beat)


@lean_kernel
def fit_exactly(sample: Sample, start: Focus) -> Focus:
    """The best model with this center, on all cells. It leaves them measured in the points."""
    count = unpool(sample)
    measure(sample.points, count, start, sample.min_angle)
    best = maximise(sample.points, count, start, _EXACT, -np.inf)
    if MAX_ALPHA / 4 < best.alpha < MAX_ALPHA:
        # Newton steps only creep towards a maximum at infinity.
        capped = with_model(best, best.log_peak, MAX_ALPHA, best.log_background, -np.inf)
        capped = maximise(sample.points, count, capped, _EXACT, best.log_likelihood)
        if capped.log_likelihood >= best.log_likelihood:
            return capped
    return best


@lean_kernel
def climb(sample: Sample, start: Focus, step: float, finest: float, leader: Focus) -> Focus:
    """Move to the best point of a ring round the center; shrink the ring when none is better.

    The climb ends early if it cannot overtake the `leader`, or is only finding its peak again.
    """
    best, opening, moves = start, opening_for(sample), 0
    step, finest = max(step, sample.spread.finest), max(finest, sample.spread.finest)
    anchor, reach, count = start, -1.0, _ZERO
    for mesh in range(_MAX_MESHES):
        if chord(best, anchor) + step > reach or step < reach / 16:
            anchor, reach = best, 2.1 * step
            count = pool(sample, anchor, reach, opening)
            best = _fit_among(sample, count, best, -np.inf)
        center, worst = best, best.log_likelihood
        for neighbour in range(_NEIGHBOURS):
            # Turning the ring each time gets the search along the ridges at d0 from a cell.
            bearing = 2 * math.pi * (neighbour + 0.382 * mesh) / _NEIGHBOURS
            trial = _fit_among(sample, count, moved(center, bearing, step), best.log_likelihood)
            worst = min(worst, trial.log_likelihood)
            if trial.log_likelihood > best.log_likelihood:
                best = trial
        relief, behind = best.log_likelihood - worst, leader.log_likelihood - best.log_likelihood
        if behind > _FLAT and chord(best, leader) < step / 2:
            break
        if best.log_likelihood > center.log_likelihood + 2 * ROUGH:
            moves += 1
            step = min(step * (2 if moves > 2 else 1), 0.3)
        elif step <= finest or relief < _FLAT or behind > relief + _HOPELESS:
            break
        else:
            step, moves = step / 2, 0
    return best


@lean_kernel
def settle(sample: Sample, start: Focus) -> Focus:
    """The best model with this center, pooled finely enough to compare with other centers."""
    return _fit_among(sample, pool(sample, start, 0.0, opening_for(sample)), start, -np.inf)


@lean_kernel
def with_background(sample: Sample, start: Focus) -> Focus:
    """A start for the background model: half the hits anywhere, and a steeper peak."""
    log_rate = math.log(min(overall_rate(sample), 0.99) / 2)
    alpha = max(start.alpha, 1.0)
    return with_model(start, max(start.log_peak, log_rate + 2), alpha, log_rate, -np.inf)


@lean_kernel
def _climb_best(
    sample: Sample, starts: np.ndarray, step: float, peaks: np.ndarray, found: int
) -> int:
    """Settle all starts, add where the best lead to the `found` peaks, and count the peaks."""
    for i in range(len(starts)):
        store(settle(sample, focus_in(starts[i])), starts[i])
    leader = _best(starts).log_likelihood
    rate = min(overall_rate(sample), MAX_RATE)
    no_focus = sample.hit_total * (math.log(rate) + (1 / rate - 1) * math.log1p(-rate))
    least, spent = leader - _HOPELESS - 0.2 * max(leader - no_focus, 0.0), 0  # a bit for each start
    for _ in range(_CLIMBS):
        chosen, promise = -1, least
        for i in range(len(starts) - 1, -1, -1):
            if not spent >> i & 1 and starts[i, LOG_LIKELIHOOD] >= promise:
                chosen, promise = i, starts[i, LOG_LIKELIHOOD]
        if chosen < 0:
            break
        start = focus_in(starts[chosen])
        best = _best(peaks[:found]) if found else unrivalled(start)
        top = settle(sample, climb(sample, start, step, sample.min_angle, best))
        store(top, peaks[found])
        found += 1
        for i in range(len(starts)):
            spent |= (i == chosen or chord(focus_in(starts[i]), top) < sample.min_angle) << i
    return found


@kernel
def search(
    sample: Sample, mesh: Mesh, log_z: np.ndarray, background: bool
) -> tuple[Focus, np.ndarray]:
    """The maximum-likelihood focus, and the other peaks that were met, pooled as by `settle`."""
    gains, rungs = score_mesh(mesh, log_z, sample)
    rivals, wide = (
        np.empty((_OWN_CELLS + _MOST_PEAKS + _MOST_SPOTS, FOCUS_FIELDS)),
        np.empty((_MOST_PEAKS, FOCUS_FIELDS)),
    )
    cells = min(_OWN_CELLS, len(sample.hits))
    own, peaks, found = rivals[:cells], rivals[cells:], _ZERO
    for second_round in range(1 + background):
        strongest_cells(sample, mesh, log_z, gains, rungs, second_round > 0, own)
        if second_round:
            starts = wide[:found]
            for i in range(found):
                store(with_background(sample, focus_in(peaks[i])), starts[i])
            for i in range(cells):
                store(with_background(sample, focus_in(own[i])), own[i])
        else:
            starts = wide[: basins(mesh, log_z, gains, rungs, overall_rate(sample), wide[:_BASINS])]
        found = _climb_best(sample, starts, mesh.spacing / 2, peaks, found)
        found = _climb_best(sample, own, 1.5 * sample.min_angle, peaks, found)
    spots = rivals[len(rivals) - _MOST_SPOTS :]
    spots = spots[: _spots_of_strongest_area(sample, _best(peaks[:found]), spots)]
    if len(spots):
        found = _climb_best(sample, spots, 1.5 * sample.min_angle, peaks, found)
    # The coarse mesh gave one start for this whole neighbourhood, which may hold a second peak.
    leader = _best(peaks[:found])
    nearby = climb(sample, leader, 1.7 * mesh.spacing, 2 * mesh.spacing, unrivalled(leader))
    if chord(nearby, leader) > 0:
        nearby = climb(sample, nearby, mesh.spacing / 2, sample.min_angle, leader)
        store(settle(sample, nearby), peaks[found])
        found += 1
    best = polish(sample, _best(peaks[:found]))
    # Within d0 of a cell the likelihood is nearly flat, and its slope says little about the term.
    cell = _best(own)
    if cell.log_likelihood > best.log_likelihood - _WORTH_LEAVING_A_CELL:
        best = cell
    for i in range(len(spots)):
        store(focus_in(spots[i]), peaks[found + i])
    return fit_exactly(sample, best), rivals[: cells + found + len(spots)]


@lean_kernel
def _spots_of_strongest_area(sample: Sample, model: Focus, starts: np.ndarray) -> int:
    """Fill `starts` from all over the area that most exceeds the overall rate, and count them.

    Any of its towns could be the center, and the likelihood may have a peak at each.
    """
    if not len(sample.spread.radii):
        return 0
    rate, area, most = overall_rate(sample), 0, -1.0
    for hit in range(len(sample.hits)):
        gain = surprise(sample.hits[hit], sample.totals[sample.hit_cells[hit]] * rate)
        if gain > most:
            area, most = sample.hit_cells[hit], gain
    spans, spots, count = sample.spread.spans, sample.spread.spots, 0
    for spot in range(spans[area, FINE], spans[area, END]):
        at = Focus(spots[spot, 0], spots[spot, 1], spots[spot, 2], 0.0, 0.0, 0.0, 0.0)
        apart = count < len(starts)
        for i in range(count):
            apart &= chord(focus_in(starts[i]), at) > sample.spread.radii[area] / 3
        if apart:
            start = with_model(at, model.log_peak, model.alpha, model.log_background, -np.inf)
            store(start, starts[count])
            count += 1
    return count


@lean_kernel
def polish(sample: Sample, start: Focus) -> Focus:
    return settle(
        sample,
        climb(sample, start, 0.7 * sample.min_angle, sample.min_angle / 200, unrivalled(start)),
    )


@lean_kernel
def _best(foci: np.ndarray) -> Focus:
    best = 0
    for i in range(len(foci)):
        if foci[i, LOG_LIKELIHOOD] > foci[best, LOG_LIKELIHOOD]:
            best = i
    return focus_in(foci[best])
