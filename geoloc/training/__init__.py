"""Training data: reading it, its regions, splitting it without leaks, and learning from it."""
