"""Where do terms belong? Fit a DataFrame with `lat`, `lon` and `query` columns."""

import spatialfocus

log = spatialfocus.Simulation(rows=100_000).log()  # or pandas.read_csv("log.csv")
fits = spatialfocus.fit(log, unit="word", min_count=50)
print(fits[["term", "place", "alpha", "radius_km", "q_value"]].head(10))
