"""Maps and a report of a simulated log, written into the current folder."""

from matplotlib import pyplot

import spatialfocus

counts = spatialfocus.load_counts(spatialfocus.Simulation(rows=60_000).log())
teams = ["red sox", "yankees", "cubs", "dodgers"]

# A result goes straight to a file ...
fits = spatialfocus.fit(counts, teams)
spatialfocus.write_picture(fits, "red-sox.png", term="red sox")
spatialfocus.write_picture(spatialfocus.track(counts, "hurricane zelda", step="24h"), "storm.gif")
spatialfocus.write_picture(spatialfocus.spheres(counts, teams), "spheres.png")

# ... or onto axes of your own, which are in degrees of longitude and latitude.
figure, (left, right) = pyplot.subplots(1, 2, figsize=(13, 4.5), width_ratios=[2, 1])
fits.plot(left, term="cubs", extent="us")
left.plot(-90.19, 38.62, "k*", markersize=10, zorder=10)  # the rivals, in St. Louis
fits.plot.decay(right, term="cubs")
figure.savefig("cubs.png", bbox_inches="tight")

spatialfocus.write_report(
    counts, "report.html", teams, min_count=100, title="A simulated query log"
)
print("wrote red-sox.png, storm.gif, spheres.png, cubs.png and report.html")
