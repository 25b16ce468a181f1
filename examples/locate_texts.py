"""Train a geolocator on a simulated log, score it, and ask it about new texts."""

import geoloc
import spatialfocus

log = spatialfocus.Simulation(rows=20_000, seed=1).log()
data = geoloc.prepare(log, regions=20)
model = geoloc.train(data.train)

scores = geoloc.evaluate(data.validation, model).set_index("metric")["value"]
print(scores[["top1", "median_km", "radius_coverage"]].to_string())

answers = geoloc.classify(data.test, model, keep=["text"], explain=True)
print(answers.nlargest(5, "probability").drop_duplicates("text").to_string(index=False))
