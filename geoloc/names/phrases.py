"""Finding listed phrases among the words of texts, by their hashes."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spatialfocus.runtime.container import as_numpy
from spatialfocus.text.hashes import hash_strings
from spatialfocus.text.words import Tokens, as_strings, tokenize

_ACCENTED = r"[\x{c0}-\x{4ff}\x{1e00}-\x{1fff}]"  # Latin, Greek and Cyrillic
_FILTER_BITS = 22
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Words:
    """Text `i` has the words `keys[offsets[i]:offsets[i + 1]]`."""

    keys: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of(cls, tokens: Tokens) -> Words:
        """Without their accents, which the gazetteer's other names lack."""
        keys = hash_strings(tokens.vocabulary)
        accented = pc.match_substring_regex(tokens.vocabulary, _ACCENTED)
        if accented.true_count:
            apart = pc.utf8_normalize(tokens.vocabulary.filter(accented), "NFD")
            plain = pc.replace_substring_regex(apart, r"[\x{300}-\x{36f}]", "")
            keys[as_numpy(accented)] = hash_strings(plain)
        return cls(keys[tokens.ids], tokens.offsets)


@dataclass(frozen=True)
class Mentions:
    """In the order of the words: each one's text, phrase, first word, and number of words."""

    text: np.ndarray
    phrase: np.ndarray
    start: np.ndarray
    length: np.ndarray

    def take(self, chosen: np.ndarray) -> Mentions:
        return Mentions(*(values[chosen] for values in vars(self).values()))


@dataclass(frozen=True)
class Phrases:
    """The sorted `keys` of phrases and of their beginnings, and which of them are `whole`.

    `present` has a bit for the top of each key, which rules out most words without a search.
    """

    keys: np.ndarray
    whole: np.ndarray
    present: np.ndarray

    @classmethod
    def build(cls, spellings: pa.Array) -> tuple[Phrases, np.ndarray]:
        """The table, and each spelling's number in it; -1 if it has no word."""
        words = Words.of(tokenize(spellings, keep_contacts=True))
        lengths, steps = np.diff(words.offsets), [np.empty(0, np.uint64)]
        own = np.zeros(len(lengths), np.uint64)
        for step in range(lengths.max(initial=0)):
            rows = np.flatnonzero(lengths > step)
            own[rows] = _extend(own[rows], words.keys[words.offsets[rows] + step])
            steps.append(own[rows])
        keys = np.unique(np.concatenate(steps), return_index=True)[0]
        numbers = np.where(lengths > 0, keys.searchsorted(own), -1)
        whole, present = np.zeros(len(keys), bool), np.zeros(len(keys) and 1 << _FILTER_BITS, bool)
        whole[numbers[lengths > 0]] = present[keys >> (64 - _FILTER_BITS)] = True
        return cls(keys, whole, np.packbits(present, bitorder="little")), numbers

    def __len__(self) -> int:
        return len(self.keys)

    def number(self, keys: np.ndarray) -> np.ndarray:
        """Where each key is in the table, or -1."""
        numbers, top = np.full(len(keys), -1), (keys >> (64 - _FILTER_BITS)).view(np.int64)
        if len(self):
            maybe = np.flatnonzero(self.present[top >> 3] >> (top & 7) & 1)
            at = np.minimum(self.keys.searchsorted(keys[maybe]), len(self) - 1)
            numbers[maybe] = np.where(self.keys[at] == keys[maybe], at, -1)
        return numbers

    def find(self, words: Words) -> Mentions:
        """The longest phrase that starts at each word, unless it starts inside another."""
        ends = np.repeat(words.offsets[1:], np.diff(words.offsets))
        phrase, length = np.zeros((2, len(ends)), np.int64)
        start, keys, size = np.arange(len(ends)), words.keys, 1
        while len(start):
            numbers = self.number(keys)
            known = np.flatnonzero(numbers >= 0)
            start, keys, numbers = start[known], keys[known], numbers[known]
            whole = self.whole[numbers]
            phrase[start[whole]], length[start[whole]] = numbers[whole], size
            goes_on = start + size < ends[start]
            start = start[goes_on]
            keys, size = _extend(keys[goes_on], words.keys[start + size]), size + 1
        start = np.flatnonzero(length)
        start = start[
            start >= np.r_[0, np.maximum.accumulate(start + length[start])[:-1]][: len(start)]
        ]
        text = words.offsets.searchsorted(start, "right") - 1
        return Mentions(text, phrase[start], start, length[start])

    def joined(self, tokens: Tokens) -> Tokens:
        """The same texts, with each phrase of several words as one token."""
        found, words = self.find(Words.of(tokens)), tokens.vocabulary.take(tokens.ids).tolist()
        kept = np.ones(len(words), bool)
        for start, stop in zip(found.start, found.start + found.length, strict=True):
            words[start], kept[start + 1 : stop] = " ".join(words[start:stop]), False
        return Tokens.encode(as_strings(words).filter(kept), tokens.select(kept).offsets)


def _extend(keys: np.ndarray, words: np.ndarray) -> np.ndarray:
    """A phrase of one word has that word's key."""
    return (keys ^ keys >> 29) * _MULTIPLIER + words
