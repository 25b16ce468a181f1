"""The latitude-longitude grid. It only numbers cells: nothing is stored per cell."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from spatialfocus.runtime.errors import InputError

SMALLEST_CELL_DEGREES = 1e-4
# In floating point 0.3 / 0.1 is just under 3, yet a position on an edge starts the next cell.
_EDGE_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Grid:
    """Square cells of `cell_size` degrees, numbered west to east and then south to north.

    Longitude 180 is longitude -180, and latitude 90 belongs to the last row.
    """

    cell_size: float = 0.1

    def __post_init__(self) -> None:
        if not SMALLEST_CELL_DEGREES <= self.cell_size <= 180:
            raise InputError(
                f"the cell size must be between {SMALLEST_CELL_DEGREES} and 180 degrees, "
                f"not {self.cell_size}"
            )

    @property
    def columns(self) -> int:
        return math.ceil(360 / self.cell_size - _EDGE_TOLERANCE)

    @property
    def rows(self) -> int:
        return math.ceil(180 / self.cell_size - _EDGE_TOLERANCE)

    def cell(self, lat: ArrayLike, lon: ArrayLike) -> np.ndarray:
        """The number of the cell that holds each position."""
        row = (np.add(lat, 90.0) / self.cell_size + _EDGE_TOLERANCE).astype(np.int64)
        east = np.where(np.equal(lon, 180), 0.0, np.add(lon, 180.0))
        column = (east / self.cell_size + _EDGE_TOLERANCE).astype(np.int64)
        return np.minimum(row, self.rows - 1) * self.columns + np.minimum(column, self.columns - 1)

    def row_column(self, cell: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        return np.divmod(cell, self.columns)

    def corner(self, cell: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The latitude and longitude of each cell's south-west corner."""
        row, column = self.row_column(cell)
        return row * self.cell_size - 90, column * self.cell_size - 180

    def middle(self, cell: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        lat, lon = self.corner(cell)
        return lat + self.cell_size / 2, lon + self.cell_size / 2
