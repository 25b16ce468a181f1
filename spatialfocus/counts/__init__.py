"""From rows of a log to counts of terms by cell and time."""
