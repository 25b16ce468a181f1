"""The tokenizer, against hand-worked cases and a plain twin."""

import re
import unicodedata

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from icu4py.breakers import WordBreaker

from spatialfocus.text import words as text
from spatialfocus.text.folding import fold
from spatialfocus.text.hashes import hash_strings
from spatialfocus.text.words import (
    as_strings,
    hash_without_urls,
    split_words,
    tokenize,
    whole_queries,
    with_phrases,
)


def words(one, **options):
    return tokenize([one], **options).to_lists()[0]


@pytest.mark.parametrize(
    ("given_text", "expected"),
    [
        ("नई दिल्ली मौसम", ["नई", "दिल्ली", "मौसम"]),
        ("東京の天気", ["東京", "の", "天気"]),
        ("อากาศกรุงเทพ", ["อากาศ", "กรุงเทพ"]),
        ("Café CAFÉ cafe\u0301", ["café"] * 3),
        ("911 007 null NA nan true", ["911", "007", "null", "na", "nan", "true"]),
        ("two\nlines\u2028three", ["two", "lines", "three"]),
        ("Don’t 'quote' 3.14 end.", ["don't", "quote", "3.14", "end"]),
        ("İSTANBUL Straße ＴＯＫＹＯ", ["istanbul", "strasse", "tokyo"]),
        ("go🇧🇷🇵🇹👩🏽‍🚀❤️!", ["go", "🇧🇷", "🇵🇹", "👩🏽‍🚀", "❤"]),
        ("see https://a.example/b?c=d and www.example.org", ["see", "and"]),
        ("", []),
        (None, []),
    ],
)
def test_small_inputs(given_text, expected):
    assert words(given_text) == expected
    assert tokenize([given_text] * 50).to_lists() == [expected] * 50


def test_contacts_go_unless_they_are_asked_for():
    message = "ask @Ann_B or ann@example.com on +1 617 555 0100 from 10.0.0.1"
    assert words(message) == ["ask", "or", "on", "from"]
    assert words("ann%40example.com or ann%2540example.com") == ["or"]
    assert words("card 4111 1111 1111 1111 in 2019 2020 2021 2022")[:3] == ["card", "in", "2019"]
    assert words(message, keep_contacts=True)[:2] == ["ask", "@ann_b"]


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string()])
def test_a_slice_of_an_arrow_array_has_its_own_words(kind):
    texts = [f"Text {number} मुंबई" for number in range(20)]
    expected = [text.lower().split() for text in texts[7:]]
    assert tokenize(pa.array(texts, kind)[7:]).to_lists() == expected
    assert tokenize(pa.chunked_array([pa.array(texts, kind)])[7:]).to_lists() == expected


def test_whole_queries_and_phrases():
    assert whole_queries(["  Red\tSOX ", " ", "007"]).to_lists() == [["red sox"], [], ["007"]]
    phrases = with_phrases(tokenize(["a b c", "", "d"]), 3).to_lists()
    assert phrases == [["a", "a b", "a b c", "b", "b c", "c"], [], ["d"]]


def test_renumbering_drops_unknown_words():
    tokens = tokenize(["a b", "c a"]).renumber(pa.array(["c", "a"]))
    assert tokens.to_lists() == [["a"], ["c", "a"]] and tokens.ids.tolist() == [1, 0, 1]


# Characters that compose, reorder, expand or are respelled, among ordinary ones.
TRICKY = "aEiİßǅ…ﬃﷺ\u0301\u0307\u0323\u0334\u0345\u05b0\u094d\u093c\u0928\u0bc6\u0bbe\u0f73"
TRICKY += (
    "\u0e33\u0e4d\u0e32\u0e38\u0e48\u0eb3\u0ecd\u0eb2\u1100\u1161\u11a8가ㅏｶﾞか\u3099’\ufe0f\xad ᾳ"
)


@given(st.lists(st.text(TRICKY, max_size=6) | st.text(max_size=4), max_size=60))
def test_a_text_folds_alike_in_any_company(texts):
    alone = [fold(as_strings([each]))[0].as_py() for each in texts]
    assert fold(as_strings(texts)).tolist() == alone


def test_many_texts_outside_ascii():
    texts = [f"{number} CAFÉ 서울 Ñandú" for number in range(100)]
    assert tokenize(texts).to_lists() == [[str(n), "café", "서울", "ñandú"] for n in range(100)]


@pytest.mark.parametrize("mark", "\u200b\u200c\u200d\u200e\u202b\u2060\u2066\ufeff\xad\ufe0e")
@pytest.mark.parametrize("word", ["fenway", "москва", "서울"])
def test_an_invisible_mark_makes_no_second_spelling(word, mark):
    spellings = [mark + word, word[0] + mark + word[1:], word + mark, f"{word}™", f"{word}®"]
    assert tokenize(spellings).to_lists() == whole_queries(spellings).to_lists() == [[word]] * 5


@pytest.mark.parametrize("word", ["می\u200cخواهم", "ශ්\u200dරී", "അവന്\u200d", "👩\u200d🚀"])
def test_joiners_stay_where_a_script_needs_them(word):
    assert words(word) == [word]


def plain_words(normalised):
    """Each character becomes a letter for its class, and one regular expression does the rest."""
    spaced = text._SPACELESS_RUN.sub(
        lambda run: f" {' '.join(WordBreaker(run[0], 'en'))} ", normalised
    )
    special = {"'": "'", ".": ".", "@": "@", "_": "L", "\u200d": "J", "🏽": "M"}
    special |= dict.fromkeys("🇧🇷", "F") | dict.fromkeys("🎉❤", "E")
    classes = "".join(special.get(c) or unicodedata.category(c)[0] for c in spaced)
    pattern = r"@?[LN](?:[LNMJ]|(?<=L)'(?=L)|(?<=N)\.(?=N))*|(?:FF?|E)(?:[MJ]|(?<=J)E)*"
    return [spaced[slice(*match.span())] for match in re.finditer(pattern, classes)]


@given(st.lists(st.text("abé1२'.@_ ,\n\u0301\u200d🇧🇷🎉❤🏽東京のカกรุง", max_size=25), max_size=30))
def test_words_match_a_plain_twin(texts):
    assert split_words(as_strings(texts)).to_lists() == list(map(plain_words, texts))


def test_slices_of_arrays_are_read_in_place():
    strings = as_strings(["skip", *["Élan vital"] * 40])[1:]
    assert tokenize(strings).to_lists() == [["élan", "vital"]] * 40


@given(st.text())
def test_hashes_are_mixed_fnv(one):
    value = 0xCBF29CE484222325
    for byte in one.encode():
        value = (value ^ byte) * 0x100000001B3 % 2**64
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        value = (value ^ value >> shift) * factor % 2**64
    assert hash_strings(as_strings([one]))[0] == value


def test_texts_equal_apart_from_urls_and_spacing_hash_alike():
    hashes = hash_without_urls(["go  sox http://a.b/1", "Go\nsox\xa0https://c.d", "go cubs"])
    assert hashes[0] == hashes[1] != hashes[2]
    assert hash_without_urls([]).dtype == np.uint64


def test_every_decomposed_character_is_composed_again():
    whole = [chr(code) for code in range(0x30000) if not 0xD800 <= code < 0xE000]
    apart = {one: unicodedata.normalize("NFD", one) for one in whole}
    whole = [one for one in whole if apart[one] != one]
    assert len(whole) > 13_000
    assert fold(as_strings([apart[one] for one in whole])) == fold(as_strings(whole))
