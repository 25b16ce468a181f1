"""Find where a text comes from."""
