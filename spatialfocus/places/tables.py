"""The tables that ship in data/."""

import functools
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

DATA = Path(__file__).with_name("data")
DEGREE = 10_000  # positions are stored as integers
WELL_KNOWN_POPULATION = 15_000  # these cities fill the file's first row group
FILES = {"country": "countries", "state": "states", "county": "counties", "zip": "zips"}
# GeoNames lists these as countries, and American data as states.
US_TERRITORIES = ("PR", "GU", "VI", "AS", "MP")


def read_cities(min_population: int, columns: list[str]) -> pa.Table:
    """Columns of the list of cities, largest first, with `lat` and `lon` in degrees."""
    with pq.ParquetFile(DATA / "cities.parquet") as file:
        groups = [0] if min_population >= WELL_KNOWN_POPULATION else range(file.num_row_groups)
        table = file.read_row_groups(groups, ["lat", "lon", "population", *columns])
    for index, name in enumerate(["lat", "lon"]):
        degrees = pc.divide(table[name].cast(pa.float64()), DEGREE)
        table = table.set_column(index, name, degrees)
    return table.filter(pc.greater_equal(table["population"], min_population))


@functools.cache
def column(kind: str, name: str) -> pa.Array:
    """One column of the table of a kind of area; data/README.md lists them."""
    with pq.ParquetFile(DATA / f"{FILES[kind]}.parquet") as file:
        return file.read([name], use_threads=False)[name].combine_chunks()


def degrees(stored: pa.Array) -> np.ndarray:
    return stored.to_numpy() / DEGREE
