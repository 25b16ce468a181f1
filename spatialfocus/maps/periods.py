"""Periods of time in words."""

from datetime import datetime, timedelta


def period(start: datetime, end: datetime) -> str:
    """From `start` up to `end`, no more finely than they need.

    >>> period(datetime(1990, 1, 1), datetime(1993, 1, 1))
    '1990 to 1992'
    >>> period(datetime(2026, 3, 4), datetime(2026, 3, 5))
    'Mar 4, 2026'
    >>> period(datetime(2026, 3, 4, 6), datetime(2026, 3, 4, 9))
    'Mar 4, 2026, 06:00 to 09:00'
    """
    last, both = end - timedelta(seconds=1), (start, end)
    if any(time.hour or time.minute for time in both):
        until = f"{end:%b} {end.day}, " * (start.date() != end.date()) + f"{end:%H:%M %Z}"
        return f"{start:%b} {start.day}, {start:%Y, %H:%M} to {until}".strip()
    if any(time.day > 1 for time in both):
        ends = [f"{time:%b} {time.day}, {time:%Y}" for time in (start, last)]
        if start.year == last.year and ends[0] != ends[1]:
            ends[0] = ends[0].partition(",")[0]
    else:
        pattern = "%b %Y" if any(time.month > 1 for time in both) else "%Y"
        ends = [f"{start:{pattern}}", f"{last:{pattern}}"]
    return " to ".join(dict.fromkeys(ends))
