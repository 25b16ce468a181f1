"""Maps and a report of a simulated log, written into the current folder."""

from matplotlib import pyplot

import spatialfocus

counts = spatialfocus.load_counts(spatialfocus.Simulation(rows=100_000).log())
teams = ["red sox", "yankees", "cubs", "dodgers"]

# A result goes straight to a file ...
fits = spatialfocus.fit(counts, teams)
spatialfocus.write_picture(fits, "red-sox.png", term="red sox")
spatialfocus.write_picture(spatialfocus.track(counts, "hurricane zelda", step="24h"), "storm.gif")

# ... or onto axes of your own, which are in degrees of longitude and latitude.
figure, (left, right) = pyplot.subplots(1, 2, figsize=(13, 4.5), width_ratios=[2, 1])
spatialfocus.spheres(counts, teams).plot(left)
left.plot(fits["lon"], fits["lat"], "k*", zorder=10)
fits.plot.decay(right, term="cubs")
figure.savefig("rivals.png", bbox_inches="tight")

spatialfocus.write_report(counts, "report.html", teams, title="A simulated query log")
print("wrote red-sox.png, storm.gif, rivals.png and report.html")
