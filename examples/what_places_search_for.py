"""Each city's own terms, and the territories of rival teams."""

import spatialfocus

counts = spatialfocus.load_counts(spatialfocus.Simulation(rows=100_000).log())
lists = spatialfocus.distinctive(counts, near=["Boston, MA", "Chicago", "Seattle"], top=3)
print(lists[["location", "rank", "term", "lift", "q_value"]])

cells = spatialfocus.spheres(counts, ["red sox", "yankees", "cubs"])
print(cells["term"].value_counts())
spatialfocus.write_table(spatialfocus.territories(cells), "territories.geojson")
