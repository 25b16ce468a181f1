"""How an observation spreads over the grid, a tile of cells at a time.

The arithmetic is that of Hulden, Silfverberg and Francom, "Kernel density estimation for
text-based geolocation" (AAAI 2015), as their program does it, but wrapped at the date line.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from threadpoolctl import threadpool_limits

from spatialfocus.places.grid import Grid
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.threads import slices, thread_map

MOST_COLUMNS = 7200
_SMALLEST_DENSITY = 0.001
# For a kernel so wide that it is under that density everywhere: the default kernel's reach.
_WIDE_REACH_SIGMAS = 2.4
_CHUNK_VALUES = 1 << 17


@dataclass(frozen=True)
class GridPositions:
    """Distinct positions from south to north, with longitudes under 180."""

    lat: np.ndarray
    lon: np.ndarray
    row: np.ndarray
    column: np.ndarray

    @classmethod
    def on(cls, grid: Grid, lat: np.ndarray, lon: np.ndarray) -> GridPositions:
        return cls(lat, lon, *grid.row_column(grid.cell(lat, lon)))

    def __len__(self) -> int:
        return len(self.lat)

    def take(self, chosen: np.ndarray) -> GridPositions:
        return GridPositions(
            self.lat[chosen], self.lon[chosen], self.row[chosen], self.column[chosen]
        )


@dataclass(frozen=True)
class Tile:
    """A rectangle of cells."""

    rows: range
    columns: range

    @property
    def index(self) -> tuple[slice, slice]:
        return slice(self.rows.start, self.rows.stop), slice(self.columns.start, self.columns.stop)


@dataclass(frozen=True)
class Smoothing:
    """A grid, and a round Gaussian of `sigma` plain degrees; with None, plain counts per cell."""

    columns: int
    sigma: float | None

    def __post_init__(self) -> None:
        if not 2 <= self.columns <= MOST_COLUMNS:
            raise InputError(
                f"the grid must have 2 to {MOST_COLUMNS} columns "
                f"(cells of 180 to {360 / MOST_COLUMNS} degrees), not {self.columns}"
            )
        if self.sigma is not None and not 0.001 <= self.sigma <= 1000:
            raise InputError(f"sigma must be between 0.001 and 1000 degrees, not {self.sigma}")

    @classmethod
    def of_cell_size(cls, cell_size: float, sigma: float | None) -> Smoothing:
        columns = Grid(cell_size).columns
        if not math.isclose(columns * cell_size, 360):
            raise InputError(f"the cell size must divide 360 degrees, and {cell_size} does not")
        return cls(columns, sigma)

    @cached_property
    def grid(self) -> Grid:
        return Grid(360 / self.columns)

    @property
    def shape(self) -> tuple[int, int]:
        return self.grid.rows, self.columns

    @cached_property
    def window(self) -> range:
        """The rows, and likewise the columns, that an observation reaches, counted from its own."""
        if self.sigma is None:
            return range(1)
        peak = 1 / (2 * math.pi * self.sigma**2)
        sigmas = _WIDE_REACH_SIGMAS
        if peak >= _SMALLEST_DENSITY:
            sigmas = math.sqrt(2 * math.log(peak / _SMALLEST_DENSITY))
        reach = math.floor(sigmas * self.sigma / self.grid.cell_size) + 1
        # Half way round the Earth, a window meets itself.
        return range(max(-reach, -(self.columns // 2)), min(reach, (self.columns + 1) // 2))

    def gather(self, lat: np.ndarray, lon: np.ndarray) -> tuple[GridPositions, np.ndarray]:
        """The distinct positions among observations, and which of them each one is at."""
        lon = np.where(lon == 180, -180.0, lon)
        if self.sigma is None:
            cells, which = np.unique(self.grid.cell(lat, lon), return_inverse=True)
            return GridPositions.on(self.grid, *self.grid.middle(cells)), which
        order = np.lexsort((lon, lat))
        lat, lon = lat[order], lon[order]
        is_new = np.ones(len(order), bool)
        is_new[1:] = (lat[1:] != lat[:-1]) | (lon[1:] != lon[:-1])
        which = np.empty_like(order)
        which[order] = np.cumsum(is_new) - 1
        return GridPositions.on(self.grid, lat[is_new], lon[is_new]), which

    def tile(self, side: int, band: int, place: int) -> Tile:
        """One of the squares that the grid is cut into, counted from the south and the west."""
        rows, columns = map(range, self.shape)
        return Tile(rows[band * side :][:side], columns[place * side :][:side])

    def reaching(self, tile: Tile, positions: GridPositions) -> np.ndarray:
        """The numbers of the positions whose window overlaps a tile."""
        ahead, behind = self.window[-1], -self.window[0]
        first, last = positions.row.searchsorted([tile.rows.start - ahead, tile.rows.stop + behind])
        from_west = (positions.column[first:last] - (tile.columns.start - ahead)) % self.columns
        return first + np.flatnonzero(from_west < ahead + len(tile.columns) + behind)

    def factors(self, tile: Tile, positions: GridPositions) -> tuple[np.ndarray, np.ndarray]:
        """Position `p` adds `by_row[p, y] * by_column[p, x]` to cell `y, x` of the tile."""
        size, start = self.grid.cell_size, self.window.start
        north = np.arange(tile.rows.start, tile.rows.stop) - positions.row[:, None]
        to_tile = (tile.columns.start - positions.column - start) % self.columns + start
        east = np.arange(len(tile.columns)) + to_tile[:, None]
        np.subtract(east, self.columns, out=east, where=east >= start + self.columns)
        return (
            self._density(north, (positions.row + 0.5) * size - 90 - positions.lat),
            self._density(east, (positions.column + 0.5) * size - 180 - positions.lon),
        )

    def spread(self, positions: GridPositions, weights: np.ndarray) -> np.ndarray:
        """The mass of weighted positions in every cell: a grid for each row of `weights`."""
        mass = np.zeros((len(weights), *self.shape), np.float32)
        side = max(len(self.window), self.columns // 24, 16)

        def fill(tile: Tile) -> None:
            near = self.reaching(tile, positions)
            if not len(near):
                return
            total = np.zeros((len(weights), len(tile.rows), len(tile.columns)))
            for some in slices(len(near), _CHUNK_VALUES // side):
                by_row, by_column = self.factors(tile, positions.take(near[some]))
                for grid, weight in zip(total, weights[:, near[some], None], strict=True):
                    grid += (by_row * weight).T @ by_column
            mass[:, *tile.index] = total

        places = np.ndindex(*(math.ceil(length / side) for length in self.shape))
        with threadpool_limits(1):  # BLAS's own threads make these small products ten times slower
            list(thread_map(fill, (self.tile(side, *place) for place in places)))
        return mass

    def _density(self, steps: np.ndarray, to_own_middle: np.ndarray) -> np.ndarray:
        """The one-dimensional kernel at the middle of the cells that lie `steps` away."""
        # Clipped first, as the exponential is very slow where it underflows.
        within = steps.clip(self.window[0], self.window[-1])
        if self.sigma is None:
            return (within == steps).astype(float)
        density = within * self.grid.cell_size
        density += to_own_middle[:, None]
        density *= density
        density *= -0.5 / self.sigma**2
        density -= math.log(self.sigma * math.sqrt(2 * math.pi))
        np.exp(density, out=density)
        density *= within == steps
        return density
