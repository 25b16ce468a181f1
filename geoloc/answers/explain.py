"""The words that decided an answer, found the same way for every method: by leaving them out."""

import numpy as np
import pyarrow as pa

from geoloc.base import Geolocator
from geoloc.training.examples import text_blocks
from spatialfocus.text.words import as_strings

_TRIED = 16
_SHOWN = 5
_LEAST_SHOWN = 0.05


def explain(model: Geolocator, texts: pa.Array) -> list[str]:
    """For each text, words and how much each adds to the log odds of the likeliest region."""
    return [words for rows in text_blocks(texts, 64) for words in _explain(model, texts[rows])]


def _explain(model: Geolocator, texts: pa.Array) -> list[str]:
    tokens = model.words(texts)
    vocabulary = np.array(tokens.vocabulary.tolist(), object)
    best, alone = _chances(model, texts).argmax(axis=1), _chances(model, tokens.vocabulary)
    suspects, variants = [], []
    for number, ids in enumerate(np.split(tokens.ids, tokens.offsets[1:-1])[: len(texts)]):
        # In a long text, only the words that point to the answer on their own are worth trying.
        distinct = np.unique(ids)
        suspects.append(
            distinct[np.argsort(-alone[distinct, best[number]], kind="stable")[:_TRIED]]
        )
        variants += [" ".join(vocabulary[ids[ids != word]]) for word in [-1, *suspects[-1]]]
    sizes = [len(words) + 1 for words in suspects]
    chances = _chances(model, as_strings(variants)).astype(float) + 1e-30
    answer = np.arange(chances.shape[1]) == np.repeat(best, sizes)[:, None]
    odds = np.log(chances[answer]) - np.log(chances.sum(axis=1, where=~answer) + 1e-30)
    explanations = []
    for words, values in zip(suspects, np.split(odds, np.cumsum(sizes)), strict=False):
        gains = values[0] - values[1:]
        shown = [i for i in np.argsort(-gains, kind="stable")[:_SHOWN] if gains[i] >= _LEAST_SHOWN]
        explanations.append(", ".join(f"{vocabulary[words[i]]} {gains[i]:+.1f}" for i in shown))
    return explanations


def _chances(model: Geolocator, texts: pa.Array) -> np.ndarray:
    """Of the regions, or of the sites if the model has no regions."""
    if len(model.regions_):
        return model.predict_proba(texts)
    return np.concatenate(list(model.map_posteriors(lambda _, found: found, as_strings(texts))))
