"""Find where the terms of a query log belong."""
