"""Write geoloc/names/usage.parquet: python -m scripts.build_name_usage posts/train.parquet

The posts are those of yachay/text_coordinates_regions (MIT). Their positions are not used.
"""

import sys

import numpy as np
import pandas as pd

from geoloc.names.estimator import all_spellings
from geoloc.names.phrases import Phrases, Words
from geoloc.names.table import USAGE, read_named_cities
from spatialfocus.text.words import tokenize

FEWEST_USES = 3
FEWEST_LEADS = 15
# A name is surely a place's if it has this many people, and this many for each of its uses.
CLEAR_PEOPLE, CLEAR_PEOPLE_PER_USE = 100_000, 2000


def main(path):
    tokens = tokenize(pd.read_parquet(path)["text"], keep_contacts=True)
    words, vocabulary = Words.of(tokens), np.array(tokens.vocabulary.tolist(), object)
    spellings = all_spellings(read_named_cities(0))
    phrases, name = Phrases.build(spellings.names)
    found = phrases.find(words)
    spelled = [
        " ".join(vocabulary[tokens.ids[start : start + length]])
        for start, length in zip(found.start, found.length, strict=True)
    ]
    uses = pd.Series(spelled).value_counts()

    people = np.zeros(len(phrases))
    np.maximum.at(people, name[name >= 0], spellings.people[name >= 0])
    least = np.maximum(CLEAR_PEOPLE, CLEAR_PEOPLE_PER_USE * uses[spelled].to_numpy())
    clear = found.take((people[found.phrase] > least) & (found.start > words.offsets[found.text]))
    leads = np.bincount(tokens.ids[clear.start - 1], minlength=len(vocabulary))
    expected = np.bincount(tokens.ids) * leads.sum() / len(tokens.ids)
    lifts = pd.Series((leads + 10) / (expected + 10), vocabulary)
    lifts = lifts[(np.maximum(leads, expected) >= FEWEST_LEADS) & ~lifts.index.str.startswith("@")]

    table = pd.DataFrame({"uses": uses[uses >= FEWEST_USES], "lift": lifts.round(1).clip(0.1)})
    table = table.fillna({"uses": 0, "lift": 1}).astype({"uses": "int32", "lift": "float32"})
    table.sort_index().reset_index(names="words").to_parquet(USAGE, compression="zstd", index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
