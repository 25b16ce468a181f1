"""Models of format 1, which had the network, the memory and the judge alone."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from geoloc.linear.blend import Blend
from geoloc.linear.naming import USUAL_WEIGHTS, NamedSites
from geoloc.linear.network import NO_PADDING
from geoloc.linear.ridge import NO_RIDGE
from geoloc.records import pack


def from_format_1(arrays: Mapping[str, Any]) -> dict[str, Any]:
    """Today's arrays for the same answers: the parts that came later are there, with no say."""
    moved = ("inputs.", "network.")
    renamed = {"predictors." * name.startswith(moved) + name: each for name, each in arrays.items()}
    zones, sites = len(arrays["zones.region"]), len(arrays["prior"])
    added = {
        "zones.has_texts": np.ones(sites, bool),
        "predictors.inputs.padding": NO_PADDING,
        "predictors.ridge": NO_RIDGE,
        "predictors.log_shares": np.zeros(zones, np.float32),
        "blend": Blend.network_alone(zones),
        "names": NamedSites.none(),
        "name_record": np.empty((0, 2), np.float32),
        "name_weights": USUAL_WEIGHTS,
    }
    for name, part in added.items():
        renamed |= pack(name, part)
    return renamed
