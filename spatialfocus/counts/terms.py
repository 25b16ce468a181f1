"""Which terms a query holds, and how a term that the user names is spelled in the counts."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spatialfocus.counts.settings import Settings
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.files import StrPath
from spatialfocus.text.words import (
    Tokens,
    as_strings,
    as_whole_queries,
    normalise,
    split_words,
    tokenize,
    whole_queries,
    with_phrases,
)

LONGEST_PHRASE = 3

_SPACELESS = r"[\p{Han}\p{Hiragana}\p{Katakana}\x{30fc}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"


def query_terms(normalised: pa.Array, settings: Settings) -> Tokens:
    """The terms of each normalised query. A term may be listed twice for one query."""
    if settings.whole_queries:
        return _rename(as_whole_queries(normalised), settings.aliases)
    words = split_words(normalised)
    # Beside named terms, single words are counted too: they show what chance looks like.
    longest = LONGEST_PHRASE if settings.unit == "phrase" and settings.only_terms is None else 1
    terms = with_phrases(words, longest) if longest > 1 else words
    # An alias, its term and a named term count however many words they have.
    spellings = [*settings.aliases, *settings.aliases.values(), *(settings.only_terms or ())]
    if long := [spelling for spelling in spellings if spelling.count(" ") >= longest]:
        terms = _join(terms, find_phrases(words, long))
    return _rename(terms, settings.aliases)


def find_phrases(words: Tokens, phrases: Iterable[str]) -> Tokens:
    """The phrases, of any length, whose words each text has in a row."""
    phrases = sorted(set(phrases))
    vocabulary = sorted({word for phrase in phrases for word in phrase.split(" ")})
    number = {word: index for index, word in enumerate(vocabulary)}
    known = pc.index_in(as_strings(words.vocabulary), as_strings(vocabulary))
    ids = known.fill_null(-1).to_numpy()[words.ids]
    starts = np.flatnonzero(ids >= 0)
    texts = np.searchsorted(words.offsets, starts, side="right") - 1
    # Walk a trie of the phrases from every start at once, a word a round.
    nodes = np.zeros(len(starts), np.int64)
    growing = [(index, phrase.split(" "), 0) for index, phrase in enumerate(phrases)]
    found_texts, found_phrases = [texts[:0]], [texts[:0]]
    depth = 0
    while growing and len(starts):
        steps = [node * len(vocabulary) + number[parts[depth]] for _, parts, node in growing]
        edges, children = np.unique(steps, return_inverse=True)
        inside = starts + depth < words.offsets[texts + 1]
        word = np.where(inside, ids[np.minimum(starts + depth, len(ids) - 1)], -1)
        step = nodes * len(vocabulary) + word
        child = np.minimum(np.searchsorted(edges, step), len(edges) - 1)
        alive = (word >= 0) & (edges[child] == step)
        starts, texts, nodes = starts[alive], texts[alive], child[alive]
        depth += 1
        ending = np.full(len(edges), -1)
        for (index, parts, _), node in zip(growing, children, strict=True):
            if len(parts) == depth:
                ending[node] = index
        found_texts.append(texts[ending[nodes] >= 0])
        found_phrases.append(ending[nodes][ending[nodes] >= 0])
        growing = [
            (index, parts, node)
            for (index, parts, _), node in zip(growing, children, strict=True)
            if len(parts) > depth
        ]
    texts = np.concatenate(found_texts)
    order = np.argsort(texts, kind="stable")
    offsets = np.searchsorted(texts[order], np.arange(len(words) + 1))
    return Tokens(as_strings(phrases), np.concatenate(found_phrases)[order], offsets)


def holds_any(terms: pa.Array, typed: Sequence[str], whole: bool) -> np.ndarray:
    """Whether each term has the words of one of `typed` in a row or, if `whole`, is one of them."""
    if not typed:
        return np.zeros(len(terms), bool)
    own, others = (normalise(texts, keep_contacts=True) for texts in (terms, typed))
    found = pc.is_in(own, pc.utf8_trim_whitespace(others)).to_numpy(zero_copy_only=False)
    if whole:
        return found
    phrases = filter(None, map(" ".join, split_words(others).to_lists()))
    return found | (np.diff(find_phrases(split_words(own), phrases).offsets) > 0)


def _join(first: Tokens, second: Tokens) -> Tokens:
    """Each text's terms from two tokenizations that have no term in common."""
    places = np.repeat(first.offsets[1:], np.diff(second.offsets))
    ids = np.insert(first.ids, places, second.ids + len(first.vocabulary))
    vocabulary = pa.concat_arrays([as_strings(first.vocabulary), as_strings(second.vocabulary)])
    return Tokens(vocabulary, ids, first.offsets + second.offsets)


def _rename(tokens: Tokens, aliases: Mapping[str, str]) -> Tokens:
    if not aliases:
        return tokens
    vocabulary = as_strings(tokens.vocabulary)
    alias = pc.index_in(vocabulary, as_strings(list(aliases)))
    renamed = pc.coalesce(as_strings(list(aliases.values())).take(alias), vocabulary)
    merged = renamed.dictionary_encode()
    return Tokens(merged.dictionary, merged.indices.to_numpy()[tokens.ids], tokens.offsets)


def as_terms(terms: str | Iterable[str] | None) -> list[str] | None:
    if terms is None:
        return None
    names = [terms] if isinstance(terms, str) else [str(term) for term in terms]
    if not names:
        raise InputError("the list of terms is empty: name at least one")
    return names


def spell(terms: Sequence[str], settings: Settings, *, whole: bool) -> list[str]:
    """Terms as the user typed them, as the counts spell them."""
    split = whole_queries if whole else tokenize
    spelled = [" ".join(words) for words in split(terms, keep_contacts=True).to_lists()]
    countable = split(terms, keep_contacts=settings.keep_contacts).to_lists()
    for typed, term, words in zip(terms, spelled, countable, strict=True):
        if not term:
            raise InputError(f"the term {typed!r} has no words")
        if term != " ".join(words):
            raise InputError(
                f"{typed!r} looks like a handle, an address or a phone number, "
                "which are counted only with --keep-contacts"
            )
    return [settings.aliases.get(term, term) for term in spelled]


def readable(terms: pa.Array, settings: Settings) -> list[str]:
    """Terms as people write them: without the spaces that we put into Japanese or Thai."""
    if not settings.whole_queries:
        for _ in range(2):  # matches cannot overlap, so a pass closes every other gap
            terms = pc.replace_substring_regex(terms, f"({_SPACELESS}) ({_SPACELESS})", r"\1\2")
    return terms.tolist()


def comparable(terms: Sequence[str], settings: Settings) -> list[str]:
    """A key that is equal for a term as the user typed it and as a result shows it."""
    return spell(terms, settings, whole=settings.whole_queries)


def pieces(terms: Sequence[str]) -> list[tuple[str, ...]]:
    """Readable terms cut at spaces and round each character of scripts that have none."""
    spaced = pc.replace_substring_regex(as_strings(terms), f"({_SPACELESS})", r" \1 ")
    return [tuple(term.split()) for term in spaced.tolist()]


def read_lines(path: StrPath) -> list[str]:
    """The lines of a small text file that are not blank."""
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot open {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it as plain UTF-8 text or CSV") from error
    return [line.strip() for line in text.split("\n") if line.strip()]


def read_aliases(source: StrPath | Mapping[str, str], *, whole: bool) -> dict[str, str]:
    """Other spellings of terms, from a mapping or from lines of `alias,term` or `alias = term`."""
    pairs = list(source.items()) if isinstance(source, Mapping) else _alias_lines(source)
    split = whole_queries if whole else tokenize
    texts = [text for pair in pairs for text in pair]
    spelled = [" ".join(words) for words in split(texts, keep_contacts=True).to_lists()]
    aliases: dict[str, str] = {}
    for alias, term in zip(spelled[::2], spelled[1::2], strict=True):
        if not alias or not term:
            raise InputError(f"the alias {alias!r} = {term!r} needs a word on both sides")
        if alias != term and aliases.setdefault(alias, term) != term:
            raise InputError(f"{alias!r} is an alias of both {aliases[alias]!r} and {term!r}")
    for alias, term in aliases.items():
        if term in aliases:
            raise InputError(
                f"{alias!r} is an alias of {term!r}, itself an alias: write {aliases[term]!r}"
            )
    return aliases


def _alias_lines(path: StrPath) -> list[tuple[str, str]]:
    lines = [line for line in read_lines(path) if line.strip(",;\t")]
    for separator in "\t,;=":
        rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
        if all(len(row) == 2 for row in rows):
            pairs = [(alias.strip(), term.strip()) for alias, term in rows]
            header = [name.lower() for name in pairs[0]] if pairs else []
            if "alias" not in header:
                return pairs
            return [pair if header[0] == "alias" else (pair[1], pair[0]) for pair in pairs[1:]]
    raise InputError(f"every line of {path} must have two fields, such as: redsox,red sox")
