"""The search for a center: from the coarse mesh's best basins down ever finer meshes."""

import math

import numpy as np

from spatialfocus.focus.coarse import Mesh, basins, score_mesh, strongest_cells
from spatialfocus.focus.likelihood import (
    MAX_ALPHA,
    MAX_RATE,
    Focus,
    maximise,
    measure,
    with_model,
)
from spatialfocus.focus.tree import Sample, overall_rate, pool, unpool
from spatialfocus.parallel import kernel

_BASINS = 4
_OWN_CELLS = 6
_CLIMBS = 3
_NEIGHBOURS = 6
_MAX_MESHES = 40
# The rest are in nats.
ROUGH = 5e-3
_EXACT = 1e-4
_FLAT = 0.05
_HOPELESS = 3.0
_WORTH_LEAVING_A_CELL = 0.2


@kernel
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


@kernel
def chord(one: Focus, other: Focus) -> float:
    return math.sqrt((one.x - other.x) ** 2 + (one.y - other.y) ** 2 + (one.z - other.z) ** 2)


@kernel
def unrivalled(start: Focus) -> Focus:
    """A leader for a climb that has none."""
    return with_model(start, start.log_peak, start.alpha, start.log_background, -np.inf)


@kernel
def opening_for(sample: Sample) -> float:
    """Pooling costs about `hits * opening^2` in accuracy, so common terms pool less."""
    return min(0.4, max(0.08, 1.0 / sample.hits.sum() ** 0.22))


@kernel
def fit_at(sample: Sample, count: int, start: Focus, to_beat: float) -> Focus:
    """The best model with this center, on the `count` points that `pool` filled."""
    measure(sample.points, count, start, sample.min_angle)
    return maximise(sample.points, count, start, ROUGH, to_beat)


@kernel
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


@kernel
def climb(sample: Sample, start: Focus, step: float, finest: float, leader: Focus) -> Focus:
    """Move to the best point of a ring round the center; shrink the ring when none is better.

    The climb ends early if it cannot overtake the `leader`, or is only finding its peak again.
    """
    best, opening, moves = start, opening_for(sample), 0
    anchor, reach, count = start, -1.0, 0
    for mesh in range(_MAX_MESHES):
        if chord(best, anchor) + step > reach or step < reach / 16:
            anchor, reach = best, 2.1 * step
            count = pool(sample, anchor, reach, opening)
            best = fit_at(sample, count, best, -np.inf)
        center, worst = best, best.log_likelihood
        for neighbour in range(_NEIGHBOURS):
            # Turning the ring each time gets the search along the ridges at d0 from a cell.
            bearing = 2 * math.pi * (neighbour + 0.382 * mesh) / _NEIGHBOURS
            trial = fit_at(sample, count, moved(center, bearing, step), best.log_likelihood)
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


@kernel
def settle(sample: Sample, start: Focus) -> Focus:
    """The best model with this center, pooled finely enough to compare with other centers."""
    return fit_at(sample, pool(sample, start, 0.0, opening_for(sample)), start, -np.inf)


@kernel
def with_background(sample: Sample, start: Focus) -> Focus:
    """A start for the background model: half the hits anywhere, and a steeper peak."""
    log_rate = math.log(min(overall_rate(sample), 0.99) / 2)
    alpha = max(start.alpha, 1.0)
    return with_model(start, max(start.log_peak, log_rate + 2), alpha, log_rate, -np.inf)


@kernel
def _climb_best(
    sample: Sample, starts: list[Focus], steps: list[float], climbs: int, found: list[Focus]
) -> None:
    """Settle all starts, and add to `found` where the most promising ones lead."""
    promise = np.empty(len(starts))
    for i in range(len(starts)):
        starts[i] = settle(sample, starts[i])
        promise[i] = starts[i].log_likelihood
    leader = promise.max()
    rate = min(overall_rate(sample), MAX_RATE)
    no_focus = sample.hits.sum() * (math.log(rate) + (1 / rate - 1) * math.log1p(-rate))
    margin = _HOPELESS + 0.2 * max(leader - no_focus, 0.0)
    for _ in range(min(climbs, len(starts))):
        i = int(np.argmax(promise))
        if promise[i] < leader - margin:
            break
        promise[i] = -np.inf
        best = _best(found) if found else unrivalled(starts[i])
        top = settle(sample, climb(sample, starts[i], steps[i], sample.min_angle, best))
        found.append(top)
        for j in range(len(starts)):
            if chord(starts[j], top) < sample.min_angle:
                promise[j] = -np.inf


@kernel
def search(
    sample: Sample, mesh: Mesh, log_z: np.ndarray, background: bool
) -> tuple[Focus, np.ndarray]:
    """The maximum-likelihood focus, and the other peaks that were met, pooled as by `settle`."""
    gains, rungs = score_mesh(mesh, log_z, sample.hit_cells, sample.hits)
    wide = basins(mesh, log_z, gains, rungs, overall_rate(sample), _BASINS)
    own = strongest_cells(sample, mesh, log_z, gains, rungs, False, _OWN_CELLS)
    wide_steps = [mesh.spacing / 2 for _ in wide]
    own_steps = [1.5 * sample.min_angle for _ in own]
    peaks = wide[:0]
    _climb_best(sample, wide, wide_steps, _CLIMBS, peaks)
    _climb_best(sample, own, own_steps, _CLIMBS, peaks)
    if background:
        own = strongest_cells(sample, mesh, log_z, gains, rungs, True, _OWN_CELLS)
        own = [with_background(sample, start) for start in own]
        wide = [with_background(sample, peak) for peak in peaks]
        _climb_best(sample, wide, [mesh.spacing / 2 for _ in wide], _CLIMBS, peaks)
        _climb_best(sample, own, own_steps, _CLIMBS, peaks)
    # The coarse mesh gave one start for this whole neighbourhood, which may hold a second peak.
    leader = _best(peaks)
    nearby = climb(sample, leader, 1.7 * mesh.spacing, 2 * mesh.spacing, unrivalled(leader))
    if chord(nearby, leader) > 0:
        peaks.append(
            settle(sample, climb(sample, nearby, mesh.spacing / 2, sample.min_angle, leader))
        )
    best = polish(sample, _best(peaks))
    # Within d0 of a cell the likelihood is nearly flat, and its slope says little about the term.
    cell = _best(own)
    if cell.log_likelihood > best.log_likelihood - _WORTH_LEAVING_A_CELL:
        best = cell
    rivals = np.empty((len(peaks) + len(own), len(best)))
    for row, rival in enumerate(peaks + own):
        for field in range(len(rival)):
            rivals[row, field] = rival[field]
    return fit_exactly(sample, best), rivals


@kernel
def polish(sample: Sample, start: Focus) -> Focus:
    return settle(
        sample,
        climb(sample, start, 0.7 * sample.min_angle, sample.min_angle / 200, unrivalled(start)),
    )


@kernel
def _best(candidates: list[Focus]) -> Focus:
    best = candidates[0]
    for candidate in candidates:
        if candidate.log_likelihood > best.log_likelihood:
            best = candidate
    return best
