"""A text's features: its words, pairs of words and runs of 1, 2, 3 and 5 characters, as hashes.

Runs of four add nothing to those on either side, and would cost a quarter more time and space.
Stored models rely on these hashes, so changing them needs a new format version.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from geoloc.names.phrases import Words
from spatialfocus.runtime.kernels import inline_kernel, lean_kernel
from spatialfocus.text.hashes import hash_strings, mix_bits
from spatialfocus.text.words import decode_character, normalise, split_words, utf8_buffers

# A key is a hash, then three bits of kind, then 17 bits that are no part of the feature's identity.
KIND_SHIFT = 17
SHORT_RUN, RUN_3, RUN_5, WORD, PAIR, HANDLE = range(6)
IN_HANDLE = 1  # the lowest bit, set on the runs inside an @handle
_RUNS = 4  # at each character


@dataclass(frozen=True)
class Features:
    """Text `i` has the distinct features `keys[offsets[i]:offsets[i + 1]]`."""

    keys: np.ndarray
    offsets: np.ndarray


@dataclass(frozen=True)
class ParsedTexts:
    """Normalised texts and their words' keys: far smaller than features, and most of the work."""

    texts: pa.Array
    words: np.ndarray
    word_offsets: np.ndarray
    plain_words: Words

    @classmethod
    def parse(cls, texts: pa.Array) -> ParsedTexts:
        normalised = normalise(texts, keep_contacts=True)
        tokens = split_words(normalised)
        content, bounds = utf8_buffers(tokens.vocabulary)
        kinds = np.where(content[bounds[:-1]] == ord("@"), HANDLE, WORD).astype(np.uint64)
        keys = (hash_strings(tokens.vocabulary) << 3 | kinds) << KIND_SHIFT
        return cls(normalised, keys[tokens.ids], tokens.offsets, Words.of(tokens))

    def __len__(self) -> int:
        return len(self.texts)

    def features(self) -> Features:
        content, bounds = utf8_buffers(self.texts)
        room = _RUNS * (np.diff(bounds) + 2) + 2 * np.diff(self.word_offsets)
        keys, offsets = np.empty(room.sum(), np.uint64), np.zeros(len(self) + 1, np.int64)
        seen = np.empty(8 * room.max(initial=0), np.uint64)
        _hash_features(content, bounds, self.words, self.word_offsets, seen, keys, offsets)
        return Features(keys[: offsets[-1]], offsets)


@inline_kernel
def kind_of(key: np.uint64) -> np.int64:
    return np.int64(key >> np.uint64(KIND_SHIFT)) & 7


@inline_kernel
def _key(hashed: np.uint64, kind: int) -> np.uint64:
    return (hashed >> np.uint64(KIND_SHIFT + 3) << np.uint64(3) | np.uint64(kind)) << np.uint64(
        KIND_SHIFT
    )


@inline_kernel
def _extend(run: np.uint64, code: int) -> np.uint64:
    return ((run ^ run >> np.uint64(29)) + np.uint64(code)) * np.uint64(0x9E3779B97F4A7C15)


@lean_kernel
def _hash_features(
    content: np.ndarray,
    bounds: np.ndarray,
    words: np.ndarray,
    word_offsets: np.ndarray,
    seen: np.ndarray,
    keys: np.ndarray,
    offsets: np.ndarray,
) -> None:
    for text in range(len(bounds) - 1):
        first = offsets[text]
        end = _hash_runs(content, bounds[text], bounds[text + 1], keys, first)
        for word in range(word_offsets[text], word_offsets[text + 1]):
            keys[end] = words[word]
            end += 1
            if word > word_offsets[text]:
                keys[end] = _key(mix_bits(mix_bits(words[word - 1]) + words[word]), PAIR)
                end += 1
        offsets[text + 1] = first + _drop_repeats(keys[first:end], seen)


@lean_kernel
def _hash_runs(content: np.ndarray, at: int, stop: int, keys: np.ndarray, end: int) -> int:
    """Append the runs of a text that has single spaces and one at each end; return the new end."""
    one, two, three, four = _extend(np.uint64(0), 32), np.uint64(0), np.uint64(0), np.uint64(0)
    length, last, flag = 1, 32, np.uint64(0)
    while at <= stop:
        code, at = decode_character(content, at) if at < stop else (32, at + 1)
        code = max(code, 32)
        if code == 32 and last == 32:
            continue
        if code == ord("@") or last == 32:
            flag = np.uint64(IN_HANDLE if code == ord("@") else 0)
        five, four, three = _extend(four, code), _extend(three, code), _extend(two, code)
        two, one = _extend(one, code), _extend(np.uint64(0), code)
        length, last = length + 1, code
        keys[end], keys[end + 1] = _key(one, SHORT_RUN), _key(two, SHORT_RUN)
        keys[end + 2], keys[end + 3] = _key(three, RUN_3) | flag, _key(five, RUN_5) | flag
        end += 2 + (length >= 3) + (length >= 5)
    return end


@lean_kernel
def _drop_repeats(keys: np.ndarray, seen: np.ndarray) -> int:
    """Move the first of each key to the front, and count them. `seen` is room for a hash set."""
    bits = 2
    while 1 << bits < 4 * len(keys):
        bits += 1
    for slot in range(1 << bits):
        seen[slot] = 0
    count, mask = 0, np.uint64((1 << bits) - 1)
    for key in keys:
        identity, probe = key | np.uint64(IN_HANDLE), key >> np.uint64(64 - bits)
        while (seen[probe] != 0) & (seen[probe] != identity):
            probe = (probe + np.uint64(1)) & mask
        keys[count] = key
        count += seen[probe] == 0
        seen[probe] = identity
    return count
