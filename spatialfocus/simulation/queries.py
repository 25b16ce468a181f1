"""Plausible queries that belong nowhere in particular."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_TOPICS = [
    "weather", "news", "maps", "email", "pizza", "translate", "movies", "jobs", "recipes",
    "flights", "bank", "hotels", "games", "music", "coffee", "shoes", "insurance", "mortgage",
    "calculator", "dentist", "pharmacy", "tacos", "sushi", "laptop", "headphones", "furniture",
    "plumber", "haircut", "yoga", "gym", "taxes", "passport", "loans", "bitcoin", "stocks",
    "dictionary", "podcasts", "concerts", "camping", "bikes", "tires", "batteries", "mattress",
    "sofa", "curtains", "paint", "lumber", "garden", "puppies", "kittens", "aquarium", "guitar",
    "piano", "chess", "puzzles", "novels", "poetry", "museum", "library", "college",
    "scholarships", "resume", "interview", "salary", "apartments", "storage", "movers", "daycare",
    "toys", "diapers", "vitamins", "allergies", "flu", "headache", "sleep", "diet", "smoothie",
    "pancakes", "lasagna", "chili", "salad", "cookies", "wine", "beer", "cocktails", "flowers",
    "wedding", "birthday", "costumes", "jewelry", "watches", "perfume", "sunglasses", "luggage",
    "cruise", "train", "bus", "parking", "traffic",
]  # fmt: skip
_BEFORE = [
    "best", "cheap", "free", "new", "used", "local", "online", "easy", "healthy", "small", "top",
    "discount",
]  # fmt: skip
_AFTER = [
    *("near me", "today", "reviews", "prices", "hours", "for sale", "deals", "ideas", "app"),
    *("login", "tips", "for kids", "online", "coupons", "this week", "delivery", "guide"),
]
_SYLLABLES = [onset + vowel for onset in "bdfgklmnprstvz" for vowel in "aeiou"]
_ENDINGS = ["x", "ly", "n", "r", "sh", "ck", "m", "th"]
_FOLLOWING_PLANTED = ["", "", "", "", "", " news", " today", " reviews", " app", " guide"]


def query_pool(size: int, brands: int, random: np.random.Generator) -> tuple[pa.Array, np.ndarray]:
    """Queries about everyday topics and invented brands, and their cumulative popularity."""
    subjects = _TOPICS + [_brand(number) for number in random.choice(10**6, brands, replace=False)]
    popularity = 1 / (np.arange(len(subjects)) + 20.0)
    popularity /= popularity.sum()
    subject = pa.array(subjects).take(random.choice(len(subjects), size, p=popularity))
    before = _sometimes(_BEFORE, 0.35, size, random)
    topic = _sometimes(_TOPICS, 0.3, size, random)
    after = _sometimes(_AFTER, 0.5, size, random)
    longer = pc.binary_join_element_wise(before, subject, topic, after, " ", null_handling="skip")
    tail = 1 / (np.arange(size) + size / 100)
    weights = np.concatenate([0.4 * popularity, 0.6 * tail / tail.sum()])
    return pa.concat_arrays([pa.array(subjects), longer]), np.cumsum(weights)


def planted_queries(terms: list[str]) -> tuple[pa.Array, int]:
    """The ways to ask for each planted term, term after term, and how many each has."""
    queries = [term + following for term in terms for following in _FOLLOWING_PLANTED]
    return pa.array(queries, pa.string()), len(_FOLLOWING_PLANTED)


def _brand(number: int) -> str:
    number, ending = divmod(number, len(_ENDINGS))
    digits = np.unravel_index(number, (len(_SYLLABLES),) * 3)
    return "".join(_SYLLABLES[digit] for digit in reversed(digits)) + _ENDINGS[ending]


def _sometimes(words: list[str], chance: float, size: int, random: np.random.Generator) -> pa.Array:
    chosen = random.integers(len(words), size=size)
    return pa.array(words).take(pa.array(chosen, mask=random.random(size) > chance))
