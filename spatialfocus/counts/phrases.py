"""Keeping a list of terms from filling up with pieces of one phrase."""

from collections.abc import Iterator, Sequence

from spatialfocus.counts.terms import pieces

# A longer phrase stands in for a term if it accounts for this much of the term's weight.
_MOSTLY = 0.6
_LONGEST_COMPARED = 12

Words = tuple[str, ...]


def without_fragments(terms: Sequence[str], weights: Sequence[float]) -> list[int]:
    """The positions worth listing in a ranked list, where `weights` are counts beyond the usual.

    "red" and "sox" give way to "red sox", which accounts for them. "red sox tickets", ranked
    lower, then gives way too.

    >>> without_fragments(["sox", "red sox", "red sox tickets", "fenway"], [100, 90, 30, 20])
    [1, 3]
    """
    split = pieces(terms)
    heaviest_around: dict[Words, float] = {}
    for words, weight in zip(split, weights, strict=True):
        for part in _parts(words):
            heaviest_around[part] = max(heaviest_around.get(part, 0), weight)
    kept: list[int] = []
    listed: set[Words] = set()
    inside: set[Words] = set()
    heads: set[Words] = set()
    tails: set[Words] = set()
    for index, words in enumerate(split):
        if heaviest_around.get(words, 0) >= _MOSTLY * weights[index] or words in inside:
            continue
        own_heads = {words[:length] for length in range(2, min(len(words), _LONGEST_COMPARED))}
        own_tails = {words[-len(head) :] for head in own_heads}
        if listed.isdisjoint(_parts(words)) and not (own_heads & tails or own_tails & heads):
            kept.append(index)
            listed.add(words)
            inside.update(_parts(words))
            heads |= own_heads
            tails |= own_tails
    return kept


def _parts(words: Words) -> Iterator[Words]:
    for length in range(1, min(len(words), _LONGEST_COMPARED)):
        for start in range(len(words) - length + 1):
            yield words[start : start + length]
