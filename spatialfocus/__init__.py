"""Find where the terms of a query log belong.

Every analysis takes paths, a DataFrame or `Counts`, and returns a DataFrame.
"""

lazy from spatialfocus.analyses.distinctive import distinctive
lazy from spatialfocus.analyses.evaluate import evaluate
lazy from spatialfocus.analyses.fit import fit
lazy from spatialfocus.analyses.homes import homes
lazy from spatialfocus.analyses.inspect import inspect
lazy from spatialfocus.analyses.patterns import patterns
lazy from spatialfocus.analyses.rates import rates
lazy from spatialfocus.analyses.spheres import spheres, territories
lazy from spatialfocus.analyses.track import track
lazy from spatialfocus.analyses.trends import trends
lazy from spatialfocus.counts.counts import Counts
lazy from spatialfocus.counts.load import count, count_tokens, load_counts
lazy from spatialfocus.maps.files import write_picture
lazy from spatialfocus.report.writing import write_report
lazy from spatialfocus.runtime.errors import InputError
lazy from spatialfocus.runtime.output import write_table
lazy from spatialfocus.simulation import Simulation, simulate

__all__ = [
    "Counts",
    "InputError",
    "Simulation",
    "count",
    "count_tokens",
    "distinctive",
    "evaluate",
    "fit",
    "homes",
    "inspect",
    "load_counts",
    "patterns",
    "rates",
    "simulate",
    "spheres",
    "territories",
    "track",
    "trends",
    "write_picture",
    "write_report",
    "write_table",
]
