"""Days, which start at midnight in the counts' time zone and are numbered from 1970-01-01."""

import datetime
import zoneinfo
from dataclasses import dataclass

import numpy as np

HOUR, DAY = 3600, 86_400
_EPOCH = datetime.datetime(1970, 1, 1)


@dataclass(frozen=True)
class Calendar:
    """Times are Unix seconds.

    >>> india = Calendar("Asia/Kolkata")
    >>> india.start(1) / HOUR, india.day(np.array([66_599, 66_600]))
    (18.5, array([0, 1]))
    """

    timezone: str | None = None

    def start(self, day: int) -> int:
        if self.timezone is None:
            return day * DAY
        midnight = _EPOCH + datetime.timedelta(days=day)
        return int(midnight.replace(tzinfo=zoneinfo.ZoneInfo(self.timezone)).timestamp())

    def day(self, seconds: np.ndarray) -> np.ndarray:
        if self.timezone is None:
            return seconds // DAY
        near = np.unique(np.unique(seconds // DAY)[:, None] + [-1, 0, 1])
        starts = list(map(self.start, near.tolist()))
        return near[np.searchsorted(starts, seconds, side="right") - 1]

    def is_midnight(self, second: int) -> bool:
        return self.start(int(self.day(np.array([second]))[0])) == second
