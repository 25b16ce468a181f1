"""The focus model of Backstrom et al. (2008): its likelihood, its search and its statistics."""
