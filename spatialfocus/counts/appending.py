"""What new days must be like to join stored counts."""

import dataclasses

import numpy as np

from spatialfocus.counts.areas import union
from spatialfocus.counts.counts import Counts
from spatialfocus.counts.settings import Settings, as_flag
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.files import StrPath
lazy from spatialfocus.places.areas import Areas

_MOST_LOST_IN_RECOUNT = 0.1
_LONGEST_DAY = 48  # hours


def check_settings(new: Settings, old: Settings, output: StrPath) -> None:
    if not (new.has_time and old.has_time):
        raise InputError(f"--append adds days, so both the input and {output} must have times")
    for field in dataclasses.fields(new):
        ours, theirs = getattr(new, field.name), getattr(old, field.name)
        if ours != theirs and field.name != "keep_imprecise":
            raise InputError(
                f"{output} was counted with {as_flag(field.name, theirs)}, and cannot take days "
                f"with {as_flag(field.name, ours)}: count these into another folder"
            )


def check_days_are_new(days: set[int], old: Counts, output: StrPath) -> None:
    if repeated := sorted(days & set(old.days)):
        names = ", ".join(np.array(repeated[:5], "M8[D]").astype(str))
        raise InputError(
            f"{output} already has {names}{' and more' * (len(repeated) > 5)} "
            f"({old.settings.timezone or 'UTC'}): leave that out with --since, or recount it from "
            "all its logs with --append --overwrite"
        )


def joined_areas(new: Areas, old: Areas, output: StrPath) -> Areas:
    ours, theirs = ({key.partition(":")[0] for key in areas.keys} for areas in (new, old))
    if ours.isdisjoint(theirs):
        raise InputError(
            f"{output} has areas of the kind {min(theirs)!r}, and cannot take days with "
            f"{min(ours)!r}: count these into another folder"
        )
    return union([new, old])


def check_recount(new: Counts, old: Counts) -> None:
    """Stray rows, or the rest of a day that was stored in part, must not replace that day."""
    recounted = totals_by_hour(new, hourly=True)
    for day, stored in totals_by_hour(old, hourly=True).items():
        lost = np.maximum(stored - recounted[day], 0).sum() / stored.sum()
        if lost > _MOST_LOST_IN_RECOUNT:
            raise InputError(
                f"recounting would cut {lost:.0%} of what is stored for {np.datetime64(day, 'D')}: "
                "give all of that day's logs, or name the days to recount with --since and --until"
            )


def totals_by_hour(counts: Counts, *, hourly: bool) -> dict[int, np.ndarray]:
    """For each day, the user-hours in each of its hours, or the user-days that each adds."""
    totals = {day: np.zeros(_LONGEST_DAY) for day in counts.days}
    for part in counts.sliced_parts:
        slots = part.slots(counts.settings.whole_queries)
        own = slots["totals"][-1 if hourly else 0]
        totals[part.day] += np.bincount(slots["hours"], own, _LONGEST_DAY)
    return totals
