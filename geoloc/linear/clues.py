"""What the memory says about a text: clues that point at sites, and their sums for each zone."""

from dataclasses import dataclass

import numpy as np

from geoloc.linear.features import IN_HANDLE, PAIR, SHORT_RUN, WORD, Features, kind_of
from geoloc.linear.memory import MOST_RARE, ZONES_KEPT, Memory
from spatialfocus.parallel import inline_kernel, kernel

# Clues are weighed by channel: the feature's source (its kind, or a run inside a handle, which
# takes the short runs' number) and its band (how many texts had it).
BANDS = 8
CHANNELS = 7 * BANDS
_RARE_BANDS = 4
_FAMILIES = 4  # runs inside handles, other runs, words and pairs, handles
# The columns of a zone's evidence, after the channels.
_AGREEMENT = CHANNELS
_NEARBY = _AGREEMENT + 3 * _FAMILIES
_ANYWHERE = _NEARBY + _FAMILIES
EVIDENCE = _ANYWHERE + _FAMILIES + 3  # the judge fills the last three
# How far a rare feature of each family lifts a zone towards the shortlist.
_URGENCY = (0.3, 0.2, 1.0, 20.0)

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
    ) -> "Clues":
        """`common` has each feature's number among the common ones, or -1."""
        first, counts = memory.rare.find(features.keys[common < 0])
        found = np.empty(ZONES_KEPT * len(common) + counts.sum(), _CLUE)
        offsets = np.zeros_like(features.offsets)
        summaries = memory.summaries.take(common[common >= 0], axis=0)
        lookups = common, summaries, first, counts, memory.rare_sites
        _recall(features.keys, features.offsets, *lookups, site_zone, found, offsets)
        return cls(found[: offsets[-1]], offsets)

    def evidence(
        self, chances: np.ndarray, site_zone: np.ndarray, neighbours: np.ndarray, length: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """A shortlist of zones for each text, given their `chances`, and the evidence for each."""
        shortlist = np.empty((len(chances), min(length, chances.shape[1])), np.int64)
        evidence = np.zeros((*shortlist.shape, EVIDENCE), np.float32)
        _weigh(self.found, self.offsets, chances, site_zone, neighbours, shortlist, evidence)
        return shortlist, evidence


@inline_kernel
def _family(channel: int) -> int:
    source = channel // BANDS
    return np.int64(source > SHORT_RUN) + np.int64(source >= WORD) + np.int64(source > PAIR)


@kernel
def _recall(
    keys: np.ndarray,
    key_offsets: np.ndarray,
    common: np.ndarray,
    summaries: np.ndarray,
    first: np.ndarray,
    counts: np.ndarray,
    rare_sites: np.ndarray,
    site_zone: np.ndarray,
    found: np.ndarray,
    offsets: np.ndarray,
) -> None:
    end = commons = rares = 0
    for text in range(len(offsets) - 1):
        for feature in range(key_offsets[text], key_offsets[text + 1]):
            source = 0 if np.int64(keys[feature]) & IN_HANDLE else kind_of(keys[feature])
            if common[feature] >= 0:
                texts = summaries[commons, 0]
                band = _RARE_BANDS + np.int64(texts > 20) + (texts > 64) + (texts > 400)
                for place in range(1, 1 + ZONES_KEPT):
                    mark, clue = summaries[commons, place], found[end]
                    clue.site, clue.channel = mark >> 16, source * BANDS + band
                    clue.share = (np.float32(mark >> 8 & 255) * np.float32(1 / 255)) ** 2
                    clue.site_share = (np.float32(mark & 255) * np.float32(1 / 255)) ** 2
                    clue.agreement = clue.share**2
                    end += mark != 0
                commons += 1
                continue
            start, texts = first[rares], min(counts[rares], MOST_RARE)
            band = np.int64(texts > 1) + (texts > 2) + (texts > 4)
            earlier = 0
            for at in range(start, start + texts):
                same = at > start and site_zone[rare_sites[at]] == site_zone[rare_sites[at - 1]]
                earlier = earlier + 1 if same else 0
                clue = found[end]
                clue.site, clue.channel = rare_sites[at], source * BANDS + band
                clue.share = clue.site_share = 1 / texts
                clue.agreement = 2 * earlier / texts**2
                end += 1
            rares += 1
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
    zones, length = chances.shape[1], shortlist.shape[1]
    rare, anywhere = np.empty((zones, _FAMILIES), np.float32), np.empty(_FAMILIES, np.float32)
    priority, place = np.empty(zones, np.float32), np.empty(zones, np.int64)
    sums = np.empty((length + 1, EVIDENCE), np.float32)  # the last row takes the other zones
    for text in range(len(chances)):
        rare.fill(0)
        anywhere.fill(0)
        sums.fill(0)
        for at in range(offsets[text], offsets[text + 1]):
            clue = found[at]
            if clue.channel % BANDS < _RARE_BANDS:
                rare[site_zone[clue.site], _family(clue.channel)] += clue.share
                anywhere[_family(clue.channel)] += clue.share
        for zone in range(zones):
            lift = 1.0
            for family in range(_FAMILIES):
                lift += _URGENCY[family] * rare[zone, family]
            priority[zone] = chances[text, zone] * lift * lift
        _rank(priority, place, shortlist[text])
        for at in range(offsets[text], offsets[text + 1]):
            clue = found[at]
            row, band = place[site_zone[clue.site]], clue.channel % BANDS
            sums[row, clue.channel] += clue.share
            column = _AGREEMENT + 3 * _family(clue.channel) + max(band // 2 - 1, 0)
            sums[row, column] += clue.agreement
        for row in range(length):
            for family in range(_FAMILIES):
                sums[row, _ANYWHERE + family] = anywhere[family] / 5
                for rank in range(neighbours.shape[1]):
                    nearby = rare[neighbours[shortlist[text, row], rank], family]
                    sums[row, _NEARBY + family] += nearby / np.float32(rank + 2)
            for column in range(EVIDENCE):
                evidence[text, row, column] = sums[row, column]


@kernel
def _rank(priority: np.ndarray, place: np.ndarray, best: np.ndarray) -> None:
    """Fill `best` with the zones of highest priority, and `place` with each zone's place there."""
    filled = 0
    for zone in range(len(priority)):
        place[zone] = len(best)
        if filled == len(best) and priority[zone] <= priority[best[-1]]:
            continue
        at = min(filled, len(best) - 1)
        while at > 0 and priority[zone] > priority[best[at - 1]]:
            best[at] = best[at - 1]
            at -= 1
        best[at], filled = zone, min(filled + 1, len(best))
    for at in range(len(best)):
        place[best[at]] = at
