"""Choosing features by their spatial focus."""

import numpy as np
import pyarrow as pa

import spatialfocus
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.progress import note
from spatialfocus.text.words import Tokens, as_strings

# The focus fitter says nothing about a word with fewer users than this.
_FEWEST_TEXTS = 5


def local_words(
    tokens: Tokens, lat: np.ndarray, lon: np.ndarray, count: int, threshold: int
) -> pa.Array:
    """The `count` words whose focus explains their positions best, beyond a constant rate."""
    if count < 1:
        raise InputError(f"the number of local words must be at least 1, not {count}")
    least = max(threshold, _FEWEST_TEXTS)
    counts = spatialfocus.count_tokens(tokens, lat, lon)
    if not any(map(len, counts.by_cell.vocabulary(least))):
        raise InputError(f"local words must occur in {least} texts, and none does")
    fits = spatialfocus.fit(counts, min_count=least)
    chosen = fits.nlargest(count, "gain")["term"]
    note(f"Kept {len(chosen):,} local words of {len(tokens.vocabulary):,}.")
    return as_strings(chosen)
