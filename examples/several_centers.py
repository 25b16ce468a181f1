"""A name that means several places gets a center for each."""

import spatialfocus

log = spatialfocus.Simulation(rows=100_000).log()
hubs = spatialfocus.fit(log, ["portland", "springfield"], centers="auto")
print(hubs[["term", "center", "place", "share", "alpha"]])
