"""The keys under which the spellings of one name meet."""

import re
import unicodedata

_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th", "ħ": "h"}
    | {"&": " and "}
    | dict.fromkeys(".'’‘ʻʼ`", "")
)
_ABBREVIATIONS = {"saint": "st", "sainte": "ste", "fort": "ft", "mount": "mt", "the": ""}
_ADMINISTRATIVE = re.compile(
    r"\b(state|province|prefecture|region|governorate|oblast|county|district|department"
    r"|voivodeship|canton|community|special|autonomous|metropolitan|of"
    r"|parish|city and borough|borough|census area|municipio|municipality|planning|co$)\b"
)


def name_key(name: str) -> str:
    """A name without its case, accents and punctuation.

    >>> name_key("SÃO  Paulo"), name_key("Saint-Louis")
    ('sao paulo', 'st louis')
    """
    letters = unicodedata.normalize("NFKD", name.casefold().translate(_PLAIN_LETTERS))
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    words = (_ABBREVIATIONS.get(word, word) for word in re.split(r"[\s,()/_–-]+", plain))
    return " ".join(filter(None, words))


def area_key(name: str) -> str:
    """As `name_key`, without spaces and the words for a kind of area.

    >>> area_key("Osaka Prefecture"), area_key("De Kalb County"), area_key("CO")
    ('osaka', 'dekalb', 'co')
    """
    key = name_key(name)
    return (_ADMINISTRATIVE.sub("", key) or key).replace(" ", "")


def plain_id(value: str) -> str:
    """An id as it is once a spreadsheet has taken it for a number.

    >>> plain_id("007"), plain_id("7.0"), plain_id(" North ")
    ('7', '7', 'north')
    """
    number = re.fullmatch(r"0*([0-9]+)(?:\.0*)?", value := value.strip())
    return number[1] if number else " ".join(value.casefold().split())


def label(name: str, state: str, country: str) -> str:
    return f"{name}, {state}, US" if country == "US" else f"{name}, {country}"
