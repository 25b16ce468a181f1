"""Where each feature was seen in training.

A handle, a street or a misspelling that occurs twice says more about a place than any common word,
yet gradient descent can learn little from two examples. So they are simply remembered.

Features are counted by sorting their keys. Numbering them for the core's `tally` takes three times
as long as all of this, on 60,000 posts.
"""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from geoloc.linear.features import IN_HANDLE, KIND_SHIFT, PAIR, SHORT_RUN, ParsedTexts, kind_of
from geoloc.linear.index import KeyIndex, frozen
from spatialfocus.runtime.kernels import kernel, lean_kernel
from spatialfocus.runtime.threads import thread_map

MOST_RARE = 8
ZONES_KEPT = 7
_LEAST_SHARE = 0.03
MOST_SITES = 1 << 16
_RANGES = 256
_KEYS_AT_ONCE = 200_000_000
_MOST_PASSES = 8


@dataclass(frozen=True)
class Memory:
    """A rare feature keeps the site of every text that had it, in `rare_sites`.

    A common one keeps a row of `summaries`: the number of texts that had it, then a mark for each
    of the zones where it stood out most, or 0. From the top, a mark has 16 bits for the zone's
    busiest site, and 8 each for the square roots of the zone's and that site's share of the texts.
    A last row of zeros stands for all other features.
    """

    rare: KeyIndex
    rare_sites: np.ndarray
    summaries: np.ndarray


@dataclass(frozen=True)
class Memories:
    """The common features, their kinds, and the memory of all texts and of those not held out."""

    common: KeyIndex
    kinds: np.ndarray
    whole: Memory
    partial: Memory


def memorise(
    blocks: Sequence[tuple[ParsedTexts, np.ndarray]], site_zone: np.ndarray, zone_shares: np.ndarray
) -> Memories:
    """Count features by site. With each block of texts come their tags: 2 * site + held out."""
    # A text has about three features to a byte. Very many are taken in several passes, by key.
    size = 3 * sum(parsed.texts.nbytes for parsed, _ in blocks)
    passes = min(1 + size // _KEYS_AT_ONCE, _MOST_PASSES)
    found: list[tuple[np.ndarray, ...]] = []
    for ranges in np.array_split(np.arange(_RANGES), passes):
        runs = list(thread_map(functools.partial(_sorted_keys, ranges), blocks))
        summarise = functools.partial(_summarise_range, runs, site_zone, zone_shares)
        found += thread_map(summarise, range(len(ranges)))
        runs.clear()
    common, summaries, partial_summaries, rare, partial_rare = map(
        np.concatenate, zip(*found, strict=True)
    )
    return Memories(
        KeyIndex.build(common, 1),
        (common >> KIND_SHIFT & 7).astype(np.uint8),
        _memory(rare, summaries),
        _memory(partial_rare, partial_summaries),
    )


def _memory(rare: np.ndarray, summaries: np.ndarray) -> Memory:
    sites = frozen((rare >> 1).astype(np.uint16))
    return Memory(KeyIndex.build(rare, 4), sites, frozen(np.pad(summaries, [(0, 1), (0, 0)])))


def _sorted_keys(ranges: np.ndarray, block: tuple[ParsedTexts, np.ndarray]) -> list[np.ndarray]:
    """The block's keys, tagged and sorted, in each of some consecutive ranges of first bytes."""
    parsed, tags = block
    features = parsed.features()
    keys = features.keys
    keys &= ~np.uint64(IN_HANDLE)
    keys |= np.repeat(tags.astype(np.uint32), np.diff(features.offsets))
    if len(ranges) < _RANGES:
        keys = keys[(keys >> 56) - np.uint64(ranges[0]) < len(ranges)]
    keys.sort()
    cuts = np.searchsorted(keys, ranges.astype(np.uint64) << 56).tolist()
    return [keys[start:stop] for start, stop in itertools.pairwise([*cuts, len(keys)])]


def _summarise_range(
    runs: list[list[np.ndarray]], site_zone: np.ndarray, zone_shares: np.ndarray, number: int
) -> tuple[np.ndarray, ...]:
    keys = np.concatenate([run[number] for run in runs])
    keys.sort()
    common = np.empty(len(keys) // (MOST_RARE + 1), np.uint64)
    summaries = np.zeros((2, len(common), 1 + ZONES_KEPT), np.uint32)
    rare = np.empty((2, len(keys)), np.uint64)
    count, whole, partial = _summarise(keys, site_zone, zone_shares, common, summaries, rare)
    parts = common[:count], *summaries[:, :count], rare[0, :whole], rare[1, :partial]
    return tuple(part.copy() for part in parts)


@kernel
def _summarise(
    keys: np.ndarray,
    site_zone: np.ndarray,
    zone_shares: np.ndarray,
    common: np.ndarray,
    summaries: np.ndarray,
    rare: np.ndarray,
) -> tuple[int, int, int]:
    """Fill the last three, with and without the held-out texts; return how far they are filled.

    The second memory is asked only about held-out texts, so it needs only their features.
    """
    count = whole = partial = start = 0
    excesses = np.empty(ZONES_KEPT)
    while start < len(keys):
        end, held, kind = start, 0, kind_of(keys[start])
        while end < len(keys) and (keys[end] ^ keys[start]) >> np.uint64(KIND_SHIFT) == 0:
            held += (keys[end] & np.uint64(1)) != 0
            end += 1
        if end - start > MOST_RARE:
            common[count] = keys[start]
            for without in range(2):
                row = summaries[without, count]
                row[0] = end - start - without * held
                if kind != SHORT_RUN and (held or not without):
                    _mark_zones(keys[start:end], without, site_zone, zone_shares, excesses, row)
            count += 1
        elif kind != SHORT_RUN:
            # Pairs seen once are a fifth of all features, and say next to nothing.
            fewest = 2 if kind == PAIR else 1
            for at in range(start, end):
                rare[0, whole] = rare[1, partial] = keys[at]
                whole += end - start >= fewest
                if held and end - start - held >= fewest:
                    partial += (keys[at] & np.uint64(1)) == 0
        start = end
    return count, whole, partial


@lean_kernel
def _mark_zones(
    keys: np.ndarray,
    without: int,
    site_zone: np.ndarray,
    zone_shares: np.ndarray,
    excesses: np.ndarray,
    row: np.ndarray,
) -> None:
    """Mark the zones that most exceed their expected count. Sites are in the order of zones."""
    total, at = row[0], 0
    for place in range(ZONES_KEPT):
        excesses[place] = 0
    while at < len(keys):
        site = np.int64(keys[at]) >> 1 & 0xFFFF
        zone, busiest, in_zone, in_busiest, in_site = site_zone[site], site, 0, 0, 0
        while at < len(keys):
            last, site = site, np.int64(keys[at]) >> 1 & 0xFFFF
            if site_zone[site] != zone:
                break
            counted = int(1 - (np.int64(keys[at]) & without))
            in_zone += counted
            in_site = counted + (in_site if site == last else 0)
            if in_site > in_busiest:
                busiest, in_busiest = site, in_site
            at += 1
        excess = in_zone - 3 * total * zone_shares[zone] / (1 + 3 * zone_shares[zone])
        place = ZONES_KEPT - 1
        if in_zone < max(2, _LEAST_SHARE * total) or excess <= excesses[place]:
            continue
        while place > 0 and excess > excesses[place - 1]:
            excesses[place], row[1 + place] = excesses[place - 1], row[place]
            place -= 1
        zone_root = int(255 * np.sqrt(in_zone / total) + 0.5)
        site_root = int(255 * np.sqrt(in_busiest / total) + 0.5)
        excesses[place], row[1 + place] = excess, busiest << 16 | zone_root << 8 | site_root
