"""The tokenizer: from texts in any script to normalised words and phrases."""

import functools
import re
import unicodedata
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy from icu4py.breakers import WordBreaker

from spatialfocus.runtime.container import as_arrow, as_numpy
from spatialfocus.runtime.kernels import inline_kernel, kernel, lean_kernel
from spatialfocus.runtime.threads import slices, thread_map
from spatialfocus.text.folding import fold
from spatialfocus.text.hashes import hash_strings, number_keys
from spatialfocus.text.utf8 import (
    Texts,
    as_strings,
    decode_character,
    rewrite,
    strings_from_buffers,
    utf8_buffers,
)

# These three are RE2 patterns, matched against folded text.
_URL = r"(?:(?:https?|ftp)://|\bwww\.)[!-~]+"
_AT = "(?:@|%40|%2540)"  # as typed, or as it was in a URL
_E_MAIL_OR_HANDLE = (
    rf"[\pL\pN._%+-]+{_AT}[\pL\pN-]+(?:\.[\pL\pN-]+)+|@[\pL\pN\pM_]+(?:\.[a-z0-9_]+)*"
)
_PHONE_OR_IP = "|".join(
    [
        r"\b\d{1,3}(?:\.\d{1,3}){3}\b",
        r"(?:\b[0-9a-f]{1,4}:){7}[0-9a-f]{1,4}\b",
        r"\b[0-9a-f]{4}(?::[0-9a-f]{1,4})*::(?:[0-9a-f]{1,4}(?::[0-9a-f]{1,4})*\b)?",
        r"\b[3-6]\d{3}(?:[ -]\d{4}){3}\b|\b3\d{3}[ -]\d{6}[ -]\d{5}\b",  # payment cards
        r"\+\d(?:[ .()-]{0,2}\d){7,14}\b",
        r"\b0\d(?:[ .()-]{0,2}\d){7,10}\b",
        r"(?:\b1[ .-])?(?:\(\d{2,4}\) ?|\b\d{3}[ .-])\d{3,5}[ .-]\d{4}\b",
        r"\b\d{3}-\d{4}\b|\b[6-9]\d{4}[ -]\d{5}\b|\b\d{9,}\b",
    ]
)

# Thai and Lao, Myanmar, Khmer, Han with hiragana, and katakana: each run is segmented alone.
_SPACELESS_RUNS = (
    "\u0e01-\u0e2e\u0e30-\u0e3a\u0e40-\u0e45\u0e47-\u0e4e\u0e81-\u0ecd",
    "\u1000-\u103f\u1780-\u17d3",
    "\u3005-\u3007\u3041-\u309f\u3400-\u9fff\U00020000-\U000323af",
    "\u30a1-\u30fa\u30fc-\u30ff",
)
_SPACELESS_RUN = re.compile(f"({'|'.join(f'[{letters}]+' for letters in _SPACELESS_RUNS)})")

_SPACE, _LETTER, _DIGIT, _MARK, _EMOJI, _FLAG_HALF = range(6)
_ZERO_WIDTH_JOINER = 0x200D


@dataclass(frozen=True)
class Tokens:
    """Texts as term numbers: text `i` is `vocabulary[ids[offsets[i]:offsets[i + 1]]]`."""

    vocabulary: pa.Array
    ids: np.ndarray
    offsets: np.ndarray

    @classmethod
    def encode(cls, terms: pa.Array, offsets: np.ndarray) -> Tokens:
        """Number the terms of all texts, given end to end, in order of first appearance."""
        encoded = terms.dictionary_encode()
        return cls(encoded.dictionary, as_numpy(encoded.indices), offsets.astype(np.int64))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def to_lists(self) -> list[list[str]]:
        return pa.LargeListArray.from_arrays(self.offsets, self.vocabulary.take(self.ids)).tolist()

    def select(self, keep: np.ndarray) -> Tokens:
        """Only the tokens where `keep`, which is as long as `ids`, is true."""
        kept_before = np.concatenate([[0], np.cumsum(keep)])
        return Tokens(self.vocabulary, self.ids[keep], kept_before[self.offsets])

    def renumber(self, vocabulary: pa.Array) -> Tokens:
        """The same texts in another vocabulary, less the terms that it lacks."""
        # The other is usually a model's, and far too large to make a hash table of each time.
        own = pc.index_in(as_strings(vocabulary), as_strings(self.vocabulary))
        numbers = np.full(len(self.vocabulary), -1, np.int32)
        numbers[as_numpy(own.drop_null())] = np.flatnonzero(as_numpy(own.is_valid()))
        ids = numbers[self.ids]
        return Tokens(vocabulary, ids, self.offsets).select(ids >= 0)


def normalise(texts: Texts, *, keep_contacts: bool = False) -> pa.Array:
    """Fold texts (NFKC, then case) and blank out their URLs.

    Handles, e-mail and IP addresses, and phone and card numbers go too, unless `keep_contacts`.
    """
    folded = fold(as_strings(texts))
    suspects = _with_any(folded, b":.@%0123456789")
    strings = _blank(folded.filter(suspects), _URL, hint=r"://|www\.")
    if not keep_contacts:
        strings = _blank(strings, _E_MAIL_OR_HANDLE, hint="@|%[24]")
        strings = _blank(strings, _PHONE_OR_IP, hint=r"\d[\d.: -]\d|:[0-9a-f:]")
    return pc.replace_with_mask(folded, suspects, strings) if len(strings) else folded


def split_words(normalised: pa.Array) -> Tokens:
    """The words of texts that `normalise` returned.

    A word is a run of letters, digits and marks, with any apostrophe or decimal point inside it
    and any @ before it; or one emoji. Scripts without spaces are cut by ICU's dictionaries.
    """
    spaceless = pc.match_substring_regex(normalised, f"[{''.join(_SPACELESS_RUNS)}]")
    spaced = rewrite(normalised, spaceless, _insert_spaces)
    content, bounds, offsets = _scan_words(*utf8_buffers(spaced), _character_classes())
    return Tokens.encode(strings_from_buffers(content, bounds), offsets)


def tokenize(texts: Texts, *, keep_contacts: bool = False) -> Tokens:
    """The normalised words of each text.

    >>> tokenize(["Red Sox: https://example.com", "東京の天気"]).to_lists()
    [['red', 'sox'], ['東京', 'の', '天気']]
    """
    return split_words(normalise(texts, keep_contacts=keep_contacts))


def whole_queries(texts: Texts, *, keep_contacts: bool = False) -> Tokens:
    """Each text as a single term, normalised and with single spaces; a blank text has none."""
    return as_whole_queries(normalise(texts, keep_contacts=keep_contacts))


def as_whole_queries(normalised: pa.Array) -> Tokens:
    queries = pc.utf8_trim_whitespace(normalised)
    queries = _blank(queries, r"[\s\pZ]+", hint=r"  |[\t\n\f\r\x{1680}\x{2028}\x{2029}]")
    tokens = Tokens.encode(queries, np.arange(len(queries) + 1))
    return tokens.select(pc.binary_length(queries).to_numpy() > 0)


def with_phrases(words: Tokens, longest: int) -> Tokens:
    """Each text's words together with its runs of two to `longest` words, joined by spaces."""
    word_count = len(words.vocabulary)
    text_ends = np.repeat(words.offsets[1:], np.diff(words.offsets))
    starting_at = np.full((len(words.ids), longest), -1, np.int32)
    starting_at[:, 0] = words.ids
    starts, shorter = np.arange(len(words.ids)), words.ids
    vocabularies = [as_strings(words.vocabulary)]
    space = pa.scalar(" ", pa.large_string())
    for extra in range(1, longest):
        fits = starts + extra < text_ends[starts]
        starts = starts[fits]
        pairs = shorter[fits].astype(np.int64) * word_count + words.ids[starts + extra]
        shorter, distinct = number_keys(pairs)
        starting_at[starts, extra] = shorter + sum(map(len, vocabularies))
        head, last = np.divmod(distinct, max(word_count, 1))
        heads, lasts = vocabularies[-1].take(head), vocabularies[0].take(last)
        vocabularies.append(pc.binary_join_element_wise(heads, lasts, space))
    ids = starting_at.ravel()
    return Tokens(pa.concat_arrays(vocabularies), ids, words.offsets * longest).select(ids >= 0)


def hash_without_urls(texts: Texts) -> np.ndarray:
    """A hash that is the same for texts that differ only in URLs, spacing and case."""
    strings = as_strings(texts)

    def hashes(rows: slice) -> np.ndarray:
        return hash_strings(normalise(strings[rows], keep_contacts=True), ignore_spaces=True)

    blocks = thread_map(hashes, slices(len(strings), 1 << 14))
    return np.concatenate([np.empty(0, np.uint64), *blocks])


def _blank(strings: pa.Array, pattern: str, hint: str) -> pa.Array:
    """Replace a pattern with a space, in just the strings that match the much cheaper `hint`."""
    chosen = pc.match_substring_regex(strings, hint)
    if not chosen.true_count:
        return strings
    blanked = pc.replace_substring_regex(strings.filter(chosen), pattern, " ")
    return pc.replace_with_mask(strings, chosen, pc.utf8_trim_whitespace(blanked))


def _with_any(strings: pa.Array, chosen: bytes) -> pa.Array:
    """Whether each string has one of some bytes, far sooner than a pattern could tell."""
    wanted, found = np.zeros(256, bool), np.empty(len(strings), bool)
    wanted[list(chosen)] = True
    _find_bytes(*utf8_buffers(strings), wanted, found)
    return as_arrow(found)


@lean_kernel
def _find_bytes(
    content: np.ndarray, bounds: np.ndarray, wanted: np.ndarray, found: np.ndarray
) -> None:
    for string in range(len(found)):
        found[string] = False
        for byte in content[bounds[string] : bounds[string + 1]]:
            if wanted[byte]:
                found[string] = True
                break


def _insert_spaces(texts: list[str]) -> list[str]:
    pieces = list(map(_SPACELESS_RUN.split, texts))  # every second piece is a run
    runs = dict.fromkeys(run for text in pieces for run in text[1::2])
    # Making a breaker takes longer than using it, so one gets all the runs, a line each.
    lines = " ".join(WordBreaker("\n".join(runs), "en")).split("\n")
    spaced = dict(zip(runs, lines, strict=True))
    for text in pieces:
        text[1::2] = map(spaced.__getitem__, text[1::2])
    return list(map(" ".join, pieces))


@functools.cache
def _character_classes() -> np.ndarray:
    categories = np.array(list(map(unicodedata.category, map(chr, range(0x20000)))), "S2")
    major = categories.astype("S1")
    classes = np.full(0x110000, _SPACE, np.uint8)
    known = classes[: len(categories)]
    known[major == b"L"] = _LETTER
    known[major == b"N"] = _DIGIT
    known[major == b"M"] = _MARK
    classes[0x20000:0x40000] = _LETTER
    # Whole blocks, so that emoji newer than this Python's tables count too.
    classes[0x2600:0x27C0] = classes[0x2B00:0x2B60] = classes[0x1F000:0x1FB00] = _EMOJI
    classes[0x1F1E6:0x1F200] = _FLAG_HALF
    classes[0x1F3FB:0x1F400] = classes[0xE0020:0xE0080] = _MARK  # skin tones and flag tags
    classes[[0x200C, _ZERO_WIDTH_JOINER]] = _MARK
    classes[ord("_")] = _LETTER
    classes[[0x0E2F, 0x0E46]] = _SPACE  # Thai's signs for abbreviation and repetition
    return classes


@inline_kernel
def _word_end(content: np.ndarray, start: int, stop: int, classes: np.ndarray) -> int:
    """Where the word at `start` ends, or `start` if no word begins there."""
    code, end = decode_character(content, start)
    first = last = classes[code]
    if code == ord("@") and end < stop:
        code, end = decode_character(content, end)
        first = last = classes[code] if classes[code] <= _DIGIT else _SPACE
    if first in (_SPACE, _MARK):
        return start
    while end < stop:
        joined = code == _ZERO_WIDTH_JOINER
        code, after = decode_character(content, end)
        kind = classes[code]
        if first >= _EMOJI:
            second_half = kind == first == _FLAG_HALF and end - start == 4
            if not (kind == _MARK or second_half or (joined and kind == _EMOJI)):
                break
        elif kind == _SPACE and after < stop and (code == ord("'") or code == ord(".")):
            inside = _LETTER if code == ord("'") else _DIGIT
            if last != inside or classes[decode_character(content, after)[0]] != inside:
                break
        elif kind == _SPACE or kind >= _EMOJI:
            break
        last, end = kind, after
    return end


@kernel
def _scan_words(
    content: np.ndarray, bounds: np.ndarray, classes: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    size = bounds[-1] - bounds[0]
    words = np.empty(size, np.uint8)
    word_bounds = np.empty(size // 2 + len(bounds), np.int64)
    offsets = np.empty(len(bounds), np.int64)
    word_bounds[0] = offsets[0] = written = count = 0
    for text in range(len(bounds) - 1):
        at, stop = bounds[text], bounds[text + 1]
        while at < stop:
            end = _word_end(content, at, stop, classes)
            if end == at:
                at = decode_character(content, at)[1]
                continue
            while at < end:
                words[written] = content[at]
                written += 1
                at += 1
            count += 1
            word_bounds[count] = written
        offsets[text + 1] = count
    return words[:written], word_bounds[: count + 1], offsets
