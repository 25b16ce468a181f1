"""What places search for: their distinctive terms, and which of several rival terms leads there."""
