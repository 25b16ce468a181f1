"""Fitting both models to many terms, and deciding which of them are regional."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from spatialfocus.analyses.fit_terms import FitSettings, Models, fit_block
from spatialfocus.counts.matrix import TermCounts
from spatialfocus.counts.view import View
from spatialfocus.model.coarse import MESH_SIZE
from spatialfocus.model.fitter import Fitter
from spatialfocus.model.smoother import Smoother
from spatialfocus.runtime.cluster import Workers
from spatialfocus.runtime.progress import note, progress_bar
from spatialfocus.runtime.threads import slices
from spatialfocus.stats.chance import Chance
from spatialfocus.stats.significance import q_values

# Pieces of work of about a quarter of a second, as terms times places.
_PIECE_SIZE = 2_000_000
_OF_A_CENTER = ["lat", "lon", "radius_km", "alpha_low", "alpha_high"]
_OF_A_HOME = ["home", "home_share", "home_lift", "members", "explained"]


def new_fitter(view: View, min_distance: float | None, mesh_size: int = MESH_SIZE) -> Fitter:
    """A fitter, with a word to the user on what it will be able to see."""
    fitter, cells = Fitter(view.cells, min_distance, mesh_size, Chance.of(view)), view.cells
    places = "areas" if cells.areas else f"cells of {cells.cell_size:g} degrees"
    note(f"{len(cells):,} {places}; minimum distance {fitter.min_distance:g} km")
    return fitter


def new_models(view: View, min_distance: float | None = None, mesh_size: int = MESH_SIZE) -> Models:
    return Models(
        view.cells, view.floor, new_fitter(view, min_distance, mesh_size), Smoother.of(view)
    )


def fit_blocks(
    models: Models, settings: FitSettings, blocks: Iterable[TermCounts], workers: Workers
) -> pd.DataFrame:
    """The rows of `fit_block` for all the blocks' terms, with each term's `number` among them."""
    size = _PIECE_SIZE // max(len(models.cells), 4000) // (1 if settings.centers == 1 else 50)

    def pieces() -> Iterator[TermCounts]:
        for block in blocks:
            for piece in slices(len(block), max(size, 1)):
                yield block.take(np.arange(len(block))[piece])

    frames = []
    with progress_bar("fitting", unit=" terms") as bar:
        for frame in workers.map(fit_block, pieces(), models, settings):
            frames.append(frame)
            bar.update(int((frame["center"] == 1).sum()))
    if not frames:
        frames = [
            fit_block(models, FitSettings(), TermCounts.from_entries([], *np.zeros((4, 0), int)))
        ]
    table = pd.concat(frames, ignore_index=True)
    return table.assign(number=(table["center"] == 1).cumsum() - 1)


def decide(table: pd.DataFrame, max_q: float, is_index: bool) -> pd.DataFrame:
    """Add q-values, and blank the centers and homes that the data or the floor do not allow.

    An index says nothing of how many searched, so it has no q-values, and any focus will do.
    """
    table = table.reset_index(drop=True)
    first = (table["center"] == 1).to_numpy()
    table["q_value"] = q_values(table["p_value"].to_numpy()[first])[np.cumsum(first) - 1]
    by_chance = table["q_value"] > max_q
    if is_index:
        by_chance = (table["evidence"] == 0) & table["home_lift"].isna() & (max_q < 1)
        table[["q_value", "evidence"]] = np.nan
    table.loc[by_chance | (table["alpha"] == 0) | table["too_few"], _OF_A_CENTER] = np.nan
    table.loc[by_chance, _OF_A_HOME] = None
    return table


def strongest_first(table: pd.DataFrame) -> pd.DataFrame:
    order = ["p_value", "evidence", "term", "center"]
    return table.sort_values(order, ascending=[True, False, True, True])
