"""Counting by the definitions, with sets, for logs of plain lower-case words."""

import math
from collections import Counter, defaultdict

import numpy as np
import pandas as pd

WORDS = ["red", "sox", "cubs", "rain", "tickets", "today"]


def random_log(seed, rows=400, days=3, users=25):
    random = np.random.default_rng(seed)
    spots = np.array(
        [[42.31, -71.02], [42.39, -71.08], [41.88, -87.63], [-17.0, 180.0], [90.0, 5.0]]
    )
    lat, lon = spots[random.integers(len(spots), size=rows)].T
    seconds = 1_772_323_200 + random.integers(days * 86_400, size=rows)
    return pd.DataFrame(
        {
            "lat": lat,
            "lon": lon,
            "time": pd.to_datetime(seconds, unit="s", utc=True),
            "user": [f"user-{number}" for number in random.integers(users, size=rows)],
            "query": [" ".join(random.choice(WORDS, random.integers(1, 6))) for _ in range(rows)],
            "device": random.choice(["phone", "desk"], rows),
        }
    )


def terms_of(query, unit):
    words = query.split()
    if unit == "query":
        return {query}
    lengths = {"word": [1], "phrase": [1, 2, 3], "any": range(1, 9)}[unit]
    return {" ".join(words[i : i + n]) for n in lengths for i in range(len(words) - n + 1)}


def plain_counts(log, unit, hourly=False):
    """{(term, cell, hour or 0): count}, with the totals under the empty term."""
    visitors = defaultdict(set)
    for number, row in enumerate(log.to_dict("records")):
        north = min(math.floor((row["lat"] + 90) * 10 + 1e-9), 1799)
        cell = north * 3600 + math.floor((row["lon"] + 180) * 10 + 1e-9) % 3600
        hour = int(row["time"].timestamp()) // 3600 if "time" in row else 0
        for term in terms_of(row["query"], unit) | {""}:
            visitors[term, cell, hour if hourly else 0].add((row.get("user", number), hour // 24))
    return Counter({key: len(seen) for key, seen in visitors.items()})


def read_back(view, blocks=None):
    """The same from one of the package's views: by default, its whole vocabulary."""
    found = Counter()
    for block in [view.totals, *(view.vocabulary(0) if blocks is None else blocks)]:
        entries = zip(
            block.rows, view.cells.ids[block.cells], block.layers, block.counts, strict=True
        )
        found.update(
            {(block.terms[row], cell, layer): count for row, cell, layer, count in entries}
        )
    return found


def everything(view, expected):
    """`read_back` of all the terms in `expected`, however rare."""
    return read_back(view, [view.lookup(sorted({term for term, _, _ in expected} - {""}))])
