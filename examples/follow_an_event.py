"""Find what moves without knowing its name, and then follow it."""

import spatialfocus

counts = spatialfocus.load_counts(spatialfocus.Simulation(rows=200_000).log())  # counted once
events = spatialfocus.trends(counts)
print(events[["term", "kind", "start", "place", "to_place"]])

moving = events.loc[events["kind"] == "move", "term"].iloc[0]
path = spatialfocus.track(counts, moving, step="12h")
print(path.dropna(subset="place")[["start", "place", "alpha", "count"]])
spatialfocus.write_table(path, "track.geojson")
