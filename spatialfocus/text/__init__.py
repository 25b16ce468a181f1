"""From texts to terms: folding, words and hashes."""
