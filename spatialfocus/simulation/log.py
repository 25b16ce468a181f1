"""Drawing a simulated log: users in real cities, a daily rhythm, and planted terms."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as pa_csv
import pyarrow.parquet as pq
from numpy.typing import ArrayLike

from spatialfocus.places import cities
from spatialfocus.places.sphere import destination, distance_km
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.files import StrPath, atomic_path
from spatialfocus.runtime.options import Option, with_options
from spatialfocus.runtime.output import write_table
from spatialfocus.runtime.progress import progress_bar
from spatialfocus.runtime.threads import thread_map
from spatialfocus.simulation.planted import (
    MIN_DISTANCE_KM,
    UNITED_STATES,
    WORLD,
    Planted,
    truth_table,
)
from spatialfocus.simulation.queries import planted_queries, query_pool

START = pd.Timestamp("2026-03-01", tz="UTC")
REGIONS = {"us": UNITED_STATES, "world": WORLD}
_SITES = 12_000
_ROWS_PER_USER = 8
_MOST_USERS = 5_000_000
_CHUNK_ROWS = 500_000
_HIGHEST_RATE = 0.3

type RowCount = Annotated[int, Option("The log's size.", "N", within=(1, math.inf))]
type Seed = Annotated[int, Option("For everything random.", "S", within=(0, math.inf))]


@dataclass(frozen=True, kw_only=True)
class Simulation:
    """The recipe for a log. The same recipe always gives the same rows.

    `unevenness` is the coefficient of variation of a random factor on each planted term's rate in
    each neighbourhood. `brands` is the number of invented words that fill the vocabulary.
    """

    rows: int = 300_000
    seed: int = 0
    days: int = 14
    region: str = "us"
    planted: tuple[Planted, ...] | None = None
    unevenness: float = 0.0
    brands: int = 10_000

    def __post_init__(self) -> None:
        if self.region not in REGIONS:
            raise InputError(f"the region must be us or world, not {self.region!r}")
        if self.rows < 1 or not 1 <= self.days <= 3660 or self.seed < 0:
            raise InputError("a simulation needs rows, 1 to 3660 days, and a seed from 0")

    @property
    def terms(self) -> tuple[Planted, ...]:
        return REGIONS[self.region] if self.planted is None else self.planted

    def truth(self) -> pd.DataFrame:
        return truth_table(self.terms, START, 24 * self.days)

    def log(self) -> pd.DataFrame:
        return pa.concat_tables(self.chunks()).to_pandas()

    def chunks(self) -> Iterator[pa.Table]:
        """The rows, in order of time."""
        count = math.ceil(self.rows / _CHUNK_ROWS)
        population = _Population(self)
        return thread_map(lambda chunk: population.draw(chunk, count), range(count))


@with_options
def simulate(
    output: StrPath,
    *,
    rows: RowCount = Simulation.rows,
    seed: Seed = Simulation.seed,
    days: Annotated[int, Option("The log's length.", "N", within=(1, 3660))] = Simulation.days,
    region: Annotated[Literal["us", "world"], Option("Where its users live.")] = "us",
    unevenness: Annotated[
        float,
        Option("Random variation of planted terms' rates by place.", "CV", within=(0, math.inf)),
    ] = Simulation.unevenness,
    overwrite: Annotated[bool, Option("Replace a file that is no earlier simulation.")] = False,
    planted: tuple[Planted, ...] | None = None,
    brands: int = Simulation.brands,
) -> pd.DataFrame:
    """Write a simulated log as .csv, .csv.gz or .parquet, with its truth beside it; return that.

    The keywords are the fields of `Simulation`. Only an earlier simulation is replaced, unless
    `overwrite`.
    """
    simulation = Simulation(
        rows=rows,
        seed=seed,
        days=days,
        region=region,
        planted=planted,
        unevenness=unevenness,
        brands=brands,
    )
    name = Path(output).name.lower()
    if not name.endswith((".csv", ".csv.gz", ".parquet")):
        raise InputError(f"cannot write {output}: use .csv, .csv.gz or .parquet")
    if not overwrite and _may_be_real(Path(output)):
        raise InputError(f"{output} exists and may be real: choose another name, or --overwrite")
    chunks = simulation.chunks()
    with (
        atomic_path(output) as draft,
        pa.output_stream(draft, compression="gzip" if name.endswith(".gz") else None) as file,
        progress_bar("simulating", simulation.rows, " rows") as bar,
    ):
        first = next(chunks)
        writer_class = pq.ParquetWriter if name.endswith(".parquet") else pa_csv.CSVWriter
        with writer_class(file, first.schema) as writer:
            for chunk in itertools.chain([first], chunks):
                writer.write_table(chunk)
                bar.update(len(chunk))
    truth = simulation.truth()
    write_table(truth, truth_path(output))
    return truth


def truth_path(log: StrPath) -> Path:
    return Path(str(log).removesuffix(".gz")).with_suffix(".truth.csv")


def _may_be_real(log: Path) -> bool:
    """Whether a file has content, and no truth that was written after it."""
    if not log.is_file() or not log.stat().st_size:
        return False
    truth = truth_path(log)
    return not truth.is_file() or truth.stat().st_mtime_ns < log.stat().st_mtime_ns


class _Population:
    """Neighbourhoods and their users, and what they search for."""

    def __init__(self, simulation: Simulation) -> None:
        self.simulation, self.hours = simulation, 24 * simulation.days
        random = np.random.default_rng(simulation.seed)
        self.lat, self.lon, self.people = _neighbourhoods(simulation.region, random)
        user_count = min(simulation.rows // _ROWS_PER_USER + 1, _MOST_USERS)
        self.home = np.repeat(np.arange(len(self.lat)), random.multinomial(user_count, self.people))
        activity = random.lognormal(0, 0.7, user_count)
        activity[random.random(user_count) < 0.0005] *= 100
        self.activity = np.concatenate([[0], np.cumsum(activity)])
        self.ids = random.permutation(user_count)
        # Users are in order of time zone, so that each zone is a range of `activity`.
        self.zone = np.rint(self.lon / 15).astype(int)
        self.zone_edges = self.activity[np.searchsorted(self.zone[self.home], np.arange(-12, 14))]
        local_hours = np.arange(self.hours)[:, None] + np.arange(-12, 13)
        awake = 1.15 + np.cos(2 * np.pi * (local_hours - 16) / 24)
        self.clock = np.cumsum(awake * np.diff(self.zone_edges))
        pool, self.popularity = query_pool(
            min(simulation.rows // 4 + 1, 2_000_000), simulation.brands, random
        )
        own, self.ways = planted_queries([term.term for term in simulation.terms])
        self.queries, self.first_planted = pa.concat_arrays([pool, own]), len(pool)
        shape, spread = (len(simulation.terms), len(self.lat)), simulation.unevenness**2
        self.luck = random.gamma(1 / spread, spread, shape) if spread else np.ones(shape)
        self.steady = [self._steady_rates(term) for term in simulation.terms]

    def draw(self, chunk: int, chunks: int) -> pa.Table:
        random = np.random.default_rng([self.simulation.seed, chunk])
        size = self.simulation.rows * (chunk + 1) // chunks - self.simulation.rows * chunk // chunks
        moments = np.sort(chunk + random.random(size)) / chunks * self.clock[-1]
        hours, zones = np.divmod(np.searchsorted(self.clock, moments), 25)
        seconds = hours * 3600 + random.integers(3600, size=size)
        order = np.argsort(seconds, kind="stable")
        seconds, zones = seconds[order], zones[order]
        spots = random.uniform(self.zone_edges[zones], self.zone_edges[zones + 1])
        users = np.minimum(np.searchsorted(self.activity, spots, "right"), len(self.home)) - 1
        sites = self.home[users]
        queries = np.searchsorted(self.popularity, random.random(size) * self.popularity[-1])
        # Each row's one draw falls in at most one term's stretch, so no term displaces another.
        draws = random.random(size)
        for number in range(len(self.steady)):
            rates = self._rates(number, hours, sites)
            asking = np.flatnonzero((draws >= 0) & (draws < rates))
            ways = random.integers(self.ways, size=len(asking))
            queries[asking] = self.first_planted + number * self.ways + ways
            draws -= rates
        return pa.table(
            {
                "time": pa.array(seconds + int(START.timestamp()), pa.timestamp("s", "UTC")),
                "user": pc.binary_join_element_wise(
                    "u", pa.array(self.ids[users]).cast("string"), ""
                ),
                "lat": self.lat[sites],
                "lon": self.lon[sites],
                "query": self.queries.take(queries),
            }
        )

    def _rates(self, number: int, hours: np.ndarray, sites: np.ndarray) -> np.ndarray:
        term = self.simulation.terms[number]
        if not term.path:
            rates = (self.steady[number] * self.luck[number])[sites]
            if term.local_hour is not None:
                daily = 1 + 0.95 * np.cos(2 * np.pi * (np.arange(24) - term.local_hour) / 24)
                rates *= daily[(hours + self.zone[sites]) % 24]
            return rates
        rates = np.zeros(len(hours))
        for hour in range(hours[0], hours[-1] + 1):
            when = np.array((hour + 0.5) / self.hours)
            if term.path[0].when <= when <= term.path[-1].when:
                rows = slice(*np.searchsorted(hours, [hour, hour + 1]))
                now = self._hub_rates(*term.along_path(when), term.share) * self.luck[number]
                rates[rows] = now[sites[rows]]
        return rates

    def _steady_rates(self, term: Planted) -> np.ndarray:
        hubs = [
            self._hub_rates(h.lat, h.lon, h.alpha, term.share / len(term.hubs)) for h in term.hubs
        ]
        return np.max(hubs, axis=0) if hubs else np.full(len(self.lat), term.share)

    def _hub_rates(
        self, lat: ArrayLike, lon: ArrayLike, alpha: ArrayLike, share: float
    ) -> np.ndarray:
        distances = np.maximum(distance_km(lat, lon, self.lat, self.lon), MIN_DISTANCE_KM)
        decay = distances ** np.negative(alpha)
        return decay * min(share / (decay @ self.people), _HIGHEST_RATE / decay.max())


def _neighbourhoods(region: str, random: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Places round real cities, west to east, and their shares of the people."""
    towns = cities(15_000)
    if region == "us":
        towns = towns[towns["country"] == "US"]
    population = towns["population"].to_numpy(float)
    town = random.choice(len(towns), _SITES, p=np.sqrt(population) / np.sqrt(population).sum())
    people = (population[town] / np.bincount(town)[town]) ** 0.9
    # Most people live in town, and some far out in the country.
    rural = random.random(_SITES) < 0.25
    reach_km = np.where(rural, 25, population[town] ** 0.4 / 50) * random.rayleigh(1, _SITES)
    middle = towns["lat"].to_numpy()[town], towns["lon"].to_numpy()[town]
    lat, lon = np.round(destination(*middle, random.uniform(0, 360, _SITES), reach_km), 4)
    people *= np.where(rural, 0.3, 1)
    order = np.argsort(lon, kind="stable")
    return lat[order], lon[order], people[order] / people.sum()
