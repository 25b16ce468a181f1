"""What the memory says about a text: clues that point at sites, and their sums for each zone."""

from dataclasses import dataclass

import numpy as np

from geoloc.linear.features import IN_HANDLE, Features, kind_of
from geoloc.linear.memory import MOST_RARE, ZONES_KEPT, Memory
from geoloc.linear.prefetch import AHEAD, prefetch
from spatialfocus.runtime.kernels import inline_kernel, kernel, lean_kernel

# Clues are weighed by channel: the feature's source (its kind, or a run inside a handle, which
# takes the short runs' number) and its band (how many texts had it).
BANDS = 8
_SOURCES = 6
CHANNELS = _SOURCES * BANDS
_RARE_BANDS = 4
_BAND = np.searchsorted([1, 2, 4, MOST_RARE, 20, 64, 400], np.arange(402)).astype(np.uint8)
_SHARE = np.square(np.arange(256, dtype=np.float32) / 255)
_FAMILIES = 4  # runs inside handles, other runs, words and pairs, handles
# The columns of a zone's evidence, after the channels.
_AGREEMENT = CHANNELS
_NEARBY = OWN_EVIDENCE = _AGREEMENT + 3 * _FAMILIES
_ANYWHERE = _NEARBY + _FAMILIES
EVIDENCE = _ANYWHERE + _FAMILIES + 3  # the judge fills the last three
# How far a rare feature of each family lifts a zone towards the shortlist.
_URGENCY = np.array([0.3, 0.2, 1.0, 20.0], np.float32)
_FAMILY = np.repeat([0, 1, 1, 2, 2, 3], BANDS).astype(np.uint8)
_AGREEMENT_COLUMN = (
    _AGREEMENT + 3 * _FAMILY + np.tile([0, 0, 0, 0, 1, 1, 2, 2], _SOURCES).astype(np.uint8)
)

_CLUE = np.dtype(
    [
        ("site", np.uint16),
        ("channel", np.uint16),
        ("share", np.float32),  # of the feature's texts; a zone's clues add up
        ("agreement", np.float32),  # the share of pairs of those texts that are both in the zone
        ("site_share", np.float32),
    ]
)


@dataclass(frozen=True)
class Clues:
    """Text `i` has the clues `found[offsets[i]:offsets[i + 1]]`."""

    found: np.ndarray
    offsets: np.ndarray

    @classmethod
    def recall(
        cls, memory: Memory, features: Features, common: np.ndarray, site_zone: np.ndarray
    ) -> Clues:
        """`common` has each feature's row of the memory's summaries."""
        marked, unknown = np.empty((2, len(common) + 1), np.uint32)
        marked_count, unknown_count = _sort_out(common, memory.summaries, marked, unknown)
        marked, unknown = marked[:marked_count], unknown[:unknown_count]
        first, counts = memory.rare.find_all(features.keys[unknown])
        seen = np.flatnonzero(counts)
        rare = np.array([unknown[seen], first[seen], np.minimum(counts[seen], MOST_RARE)])
        found = np.empty(ZONES_KEPT * len(marked) + int(rare[2].sum()), _CLUE)
        offsets = np.zeros_like(features.offsets)
        lookups = marked, memory.summaries.take(common[marked], axis=0), rare, memory.rare_sites
        _recall(features.keys, features.offsets, *lookups, site_zone, found, offsets)
        return cls(found[: offsets[-1]], offsets)

    def evidence(
        self, chances: np.ndarray, site_zone: np.ndarray, neighbours: np.ndarray, length: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """A shortlist of zones for each text, given their `chances`, and the evidence for each."""
        shortlist = np.empty((len(chances), min(length, chances.shape[1])), np.int64)
        evidence = np.empty((*shortlist.shape, EVIDENCE), np.float32)
        _weigh(self.found, self.offsets, chances, site_zone, neighbours, shortlist, evidence)
        return shortlist, evidence


@lean_kernel
def _sort_out(
    common: np.ndarray, summaries: np.ndarray, marked: np.ndarray, unknown: np.ndarray
) -> tuple[int, int]:
    """List and count the common features that have marks, and the features that are not common."""
    marked_count = unknown_count = 0
    for feature in range(len(common)):
        prefetch(
            summaries, common[min(feature + 3 * AHEAD, len(common) - 1)] * summaries.strides[0]
        )
        marked[np.uint64(marked_count)] = unknown[np.uint64(unknown_count)] = feature
        marked_count += summaries[common[feature], 1] != 0
        unknown_count += common[feature] == len(summaries) - 1
    return marked_count, unknown_count


@inline_kernel
def _channel(key: np.uint64, texts: int) -> int:
    return (
        kind_of(key) * (1 - (np.int64(key) & IN_HANDLE)) * BANDS + _BAND[min(texts, len(_BAND) - 1)]
    )


@lean_kernel
def _recall(
    keys: np.ndarray,
    key_offsets: np.ndarray,
    marked: np.ndarray,
    summaries: np.ndarray,
    rare: np.ndarray,
    rare_sites: np.ndarray,
    site_zone: np.ndarray,
    found: np.ndarray,
    offsets: np.ndarray,
) -> None:
    """The rows of `rare` are the features, where their sites start, and how many there are."""
    end = number = other = 0
    for text in range(len(offsets) - 1):
        while number < len(marked) and marked[number] < key_offsets[text + 1]:
            channel = _channel(keys[marked[number]], summaries[number, 0])
            for place in range(1, 1 + ZONES_KEPT):
                mark, clue = summaries[number, place], found[np.uint64(end)]
                clue.site, clue.channel = mark >> 16, channel
                clue.share, clue.site_share = _SHARE[mark >> 8 & 255], _SHARE[mark & 255]
                clue.agreement = clue.share * clue.share
                end += mark != 0
            number += 1
        while other < rare.shape[1] and rare[0, other] < key_offsets[text + 1]:
            prefetch(rare_sites, 2 * np.int64(rare[1, min(other + AHEAD, rare.shape[1] - 1)]))
            texts, earlier, last_zone = rare[2, other], 0, -1
            channel, share = _channel(keys[rare[0, other]], texts), np.float32(1 / texts)
            for at in range(rare[1, other], rare[1, other] + texts):
                clue, zone = found[np.uint64(end)], site_zone[rare_sites[at]]
                earlier, last_zone = (earlier + 1) * (zone == last_zone), zone
                clue.site, clue.channel = rare_sites[at], channel
                clue.share = clue.site_share = share
                clue.agreement = 2 * earlier * share * share
                end += 1
            other += 1
        offsets[text + 1] = end


@kernel
def _weigh(
    found: np.ndarray,
    offsets: np.ndarray,
    chances: np.ndarray,
    site_zone: np.ndarray,
    neighbours: np.ndarray,
    shortlist: np.ndarray,
    evidence: np.ndarray,
) -> None:
    """Fill `shortlist` and `evidence`."""
    zones, length = chances.shape[1], shortlist.shape[1]
    rare, anywhere = np.empty((zones, _FAMILIES), np.float32), np.empty(_FAMILIES, np.float32)
    priority, place = np.empty(zones, np.float32), np.empty(zones, np.uint32)
    sums = np.empty((length + 1, EVIDENCE), np.float32)  # the last row takes the other zones
    for text in range(len(chances)):
        rare.fill(0)
        anywhere.fill(0)
        sums.fill(0)
        priority.fill(1)
        clues = found[offsets[text] : offsets[text + 1]]
        for clue in clues:
            zone, family = np.uint32(site_zone[clue.site]), _FAMILY[clue.channel]
            share = clue.share * np.float32(clue.channel % BANDS < _RARE_BANDS)
            rare[zone, family] += share
            anywhere[family] += share
            priority[zone] += _URGENCY[family] * share
        for each in range(zones):
            priority[each] *= priority[each] * chances[text, each]
        _choose(priority, place, shortlist[text])
        for clue in clues:
            row = place[np.uint32(site_zone[clue.site])]
            sums[row, clue.channel] += clue.share
            sums[row, _AGREEMENT_COLUMN[clue.channel]] += clue.agreement
        for row in range(length):
            for rank in range(neighbours.shape[1]):
                other, weight = neighbours[shortlist[text, row], rank], 1 / np.float32(rank + 2)
                for family in range(_FAMILIES):
                    sums[row, _NEARBY + family] += np.float32(weight) * rare[other, family]
            for family in range(_FAMILIES):
                sums[row, _ANYWHERE + family] = anywhere[family] / 5
            for column in range(EVIDENCE):
                evidence[text, row, column] = sums[row, column]


@lean_kernel
def _choose(priority: np.ndarray, place: np.ndarray, best: np.ndarray) -> None:
    """Fill `best` with the zones of highest priority, and `place` with each zone's place there.

    Positive floats sort as their bits do, so the bar to clear is found bit by bit, without sorting.
    """
    bits, bar = priority.view(np.int32), np.int32(0)
    for bit in range(30, 17, -1):
        higher, clearing = np.int32(bar | 1 << bit), np.int32(0)
        for zone in range(len(bits)):
            clearing = np.int32(clearing + (bits[zone] >= higher))
        bar = higher if clearing >= len(best) else bar
    place.fill(len(best))
    filled = 0
    for least in (bar + (1 << 18), bar + 0):  # those within 3% of the bar take what room is left
        for zone in range(len(bits)):
            if bits[zone] >= least and place[zone] == len(best) and filled < len(best):
                best[filled], place[zone] = zone, filled
                filled += 1
