"""Limits on input, far above real use, that keep time and memory in bounds."""

MAX_LINE_BYTES = 32 << 20
MAX_QUERY_WORDS = 10_000
MAX_NESTING = 64
MAX_COLUMNS = 20_000
MAX_SHEET_BYTES = 1 << 30

SAMPLE_ROWS = 5000  # what a column holds is judged by so many rows, and then checked in all
