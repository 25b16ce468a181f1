"""Find where the terms of a query log belong.

Every analysis takes paths, a DataFrame or `Counts`, and returns a DataFrame. The names below are
imported on first use, so that `import spatialfocus` is instant.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from spatialfocus.counting.counts import Counts as Counts
    from spatialfocus.counting.load import count as count
    from spatialfocus.counting.load import count_tokens as count_tokens
    from spatialfocus.counting.load import load_counts as load_counts
    from spatialfocus.errors import InputError as InputError
    from spatialfocus.evaluation import evaluate as evaluate
    from spatialfocus.fitting import fit as fit
    from spatialfocus.inspection import inspect as inspect
    from spatialfocus.locations.distinctive import distinctive as distinctive
    from spatialfocus.locations.spheres import spheres as spheres
    from spatialfocus.locations.spheres import territories as territories
    from spatialfocus.maps.files import write_picture as write_picture
    from spatialfocus.output import write_table as write_table
    from spatialfocus.report.writing import write_report as write_report
    from spatialfocus.simulation import Simulation as Simulation
    from spatialfocus.simulation import simulate as simulate
    from spatialfocus.tracks.track import track as track
    from spatialfocus.tracks.trends import trends as trends

_MODULES = {
    "Counts": "counting.counts",
    "InputError": "errors",
    "Simulation": "simulation",
    "count": "counting.load",
    "count_tokens": "counting.load",
    "distinctive": "locations.distinctive",
    "evaluate": "evaluation",
    "fit": "fitting",
    "inspect": "inspection",
    "load_counts": "counting.load",
    "simulate": "simulation",
    "spheres": "locations.spheres",
    "territories": "locations.spheres",
    "track": "tracks.track",
    "trends": "tracks.trends",
    "write_picture": "maps.files",
    "write_report": "report.writing",
    "write_table": "output",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
