"""Chance: what a count would be if nothing were local, and how sure a difference is."""
