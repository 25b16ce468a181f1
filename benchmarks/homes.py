"""The smoother's held-out scores, and homes and rates beside PySAL's hot spots (`esda.G_Local`).

python -m benchmarks.homes DATA FOLDER [--only posts nfl names overlap counties]
"""

import re

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.special import xlogy
lazy import esda
lazy from libpysal.weights import KNN

import spatialfocus
from benchmarks.measure import print_table, run_parts, timed
from spatialfocus.places.regions import regions
from spatialfocus.places.sphere import to_vectors
from tests.plain_search import haversine_km


def nearest(rows, to):
    """The position in `rows` of the place nearest to each of `to`."""
    return KDTree(to_vectors(rows["lat"], rows["lon"])).query(to_vectors(to["lat"], to["lon"]))[1]


def words_of(posts):
    texts = posts["text"].str.lower().str.replace(r"https?://\S+|@\w+", " ", regex=True)
    return texts.astype(object).map(lambda text: list(set(re.findall(r"\w+", text)))).explode()


def posts(data, _folder):
    """Nats per occurrence in the validation posts, over an even spread."""
    train, new = (
        pd.read_parquet(data / f"posts/{part}.parquet") for part in ("train", "validation")
    )
    counts, words, rows = words_of(train).value_counts().sort_index(), words_of(new), []
    plain = counts[counts.between(200, 5000) & counts.index.str.fullmatch("[a-z]{3,}")]
    counted = spatialfocus.load_counts(train, unit="word")
    for seed in (1, 2, 3):
        scores, places = [], None
        table = spatialfocus.rates(counted, list(plain.sample(100, random_state=seed).index))
        for term, own in table.groupby("term"):
            places = nearest(own, new) if places is None else places
            rate = own["rate"].to_numpy()[places]
            scores.append(np.log(rate[words.index[words == term]] / rate.mean()).mean())
        rows.append({"sample of 100 words": seed, "nats": f"{np.mean(scores):.3f}"})
    print_table("The posts", rows)


def nfl(data, _folder):
    """Fit on half of the counties, and predict the others, which are given one search each."""
    table = pd.read_csv(data / "nfl/searches.csv.gz")[["term", "lat", "lon", "count", "total"]]
    counts = table.pivot_table("count", ["lat", "lon", "total"], "term", fill_value=0)
    places, rows = counts.index.to_frame(index=False), []
    for seed in (0, 1, 2):
        half, deviances = np.random.default_rng(seed).random(len(places)) < 0.5, 0
        for seen in (half, ~half):
            known = counts[seen].stack().reset_index(name="count")
            blank = places[~seen].assign(total=1, count=0, term=counts.columns[0])
            with_blanks, without = map(spatialfocus.rates, (pd.concat([known, blank]), known))
            even = counts[seen].sum() / places["total"][seen].sum()
            guesses = [even.to_numpy()[None]] + [
                np.column_stack(
                    [
                        own["rate"].to_numpy()[nearest(own, places[~seen])]
                        for _, own in found.groupby("term")
                    ]
                )
                for found in (with_blanks, without)
            ]
            actual, totals = counts[~seen].to_numpy(), places["total"][~seen].to_numpy()[:, None]
            deviances += np.array(
                [
                    (xlogy(actual, actual / (totals * g)) - actual + totals * g).sum(0)
                    for g in guesses
                ]
            )
        at, near = np.median(1 - deviances[1:] / deviances[0], axis=1)
        rows.append({"split": seed, "at the county": at, "from the nearest fitted county": near})
    print_table("The NFL: the median team's share of deviance explained", rows)


def names(data, _folder):
    table = pd.read_parquet(data / "names/girls.parquet")
    counts = table.pivot_table("count", "term", "state", "sum", fill_value=0)
    shares, even = counts.div(counts.sum(axis=1), axis=0), counts.sum() / counts.to_numpy().sum()
    seconds, fits = timed(spatialfocus.fit, table, min_count=2000, time_column="none")
    fits = fits.assign(plain=fits["term"].map((shares - even).abs().sum(axis=1) / 2))
    row = {
        "names": len(fits),
        "s": seconds,
        "plainly regional": int((fits["plain"] >= 0.35).sum()),
        "of them found %": 100 * fits["lat"][fits["plain"] >= 0.35].notna().mean(),
        "centers abroad": int((~fits["place"].dropna().str.endswith(", US")).sum()),
    }
    print_table("Girls' names by state", [row])


def planted_regions(data, each):
    """Simulated terms on US counties: four shapes at three times the rate, and national ones."""
    table = pd.read_csv(data / "nfl/searches.csv.gz")
    places = table.drop_duplicates(["lat", "lon"])[["lat", "lon", "total"]].query("lon > -125")
    places = places.loc[(places[["lat", "lon"]] // 0.1).drop_duplicates().index].reset_index(
        drop=True
    )
    states = regions("states").assign(places["lat"], places["lon"])
    random, truth = np.random.default_rng(0), {}
    large = places.nlargest(100, "total")[["lat", "lon"]].to_numpy()

    def around():
        return haversine_km(*large[random.integers(100)], places["lat"], places["lon"]).to_numpy()

    for number in range(each):
        from_east = places["lon"].groupby(places["lat"] // 1).transform("max") - places["lon"]
        south = random.uniform(28, 36)
        truth[f"state {number}"] = states == random.choice(states)
        truth[f"coast {number}"] = (
            (from_east < 1.5) & places["lat"].between(south, south + 7)
        ).to_numpy()
        truth[f"cities {number}"] = np.minimum(around(), around()) < 120
        truth[f"ring {number}"] = abs(around() - 600) < 130
        truth |= {f"national {number}.{k}": np.zeros(len(places), bool) for k in range(4)}
    truth = pd.DataFrame(truth)
    rates = np.exp(random.uniform(-7, -4.5, truth.shape[1])) * np.where(truth, 3, 1)
    rates *= random.gamma(25, 1 / 25, rates.shape)
    counts = pd.DataFrame(
        random.poisson(rates * places[["total"]].to_numpy()), columns=truth.columns
    )
    long = counts.set_index(pd.MultiIndex.from_frame(places)).rename_axis(columns="term").stack()
    return (
        places,
        truth,
        counts,
        spatialfocus.load_counts(long.reset_index(name="count"), cell_size=0.1),
    )


def hot_spots(places, counts):
    """G_Local at its defaults, on each county's rate with eight neighbours."""
    weights = KNN(to_vectors(places["lat"], places["lon"]), k=8)
    found = {}
    for term in counts:
        result = esda.G_Local(counts[term] / places["total"], weights, seed=0)
        found[term] = (result.p_sim < 0.05) & (result.Zs > 0)
    return pd.DataFrame(found)


def by_county(table, values, places):
    first = table[table["term"] == table["term"].iloc[0]]
    wide = pd.DataFrame(np.reshape(values, (-1, len(first))).T, columns=table["term"].unique())
    return wide.iloc[nearest(first, places)].reset_index(drop=True)


def overlap(data, _folder):
    places, truth, counts, counted = planted_regions(data, 10)
    table = spatialfocus.rates(counted)
    claims = {
        "homes": by_county(table, table["home"], places),
        "G_Local": hot_spots(places, counts),
    }
    kinds, rows = truth.columns.str.split().str[0], []
    for name, claimed in claims.items():
        claimed = claimed[truth.columns]
        jaccard = ((claimed & truth).sum() / (claimed | truth).sum()).groupby(kinds).mean()
        false = 100 * claimed.loc[:, kinds == "national"].any().mean()
        rows.append(
            {"method": name, **jaccard.drop("national"), "national terms with any %": false}
        )
    print_table("Overlap with planted regions, as counties in both over counties in either", rows)


def counties(data, _folder):
    places, truth, counts, counted = planted_regions(data, 125)
    spatialfocus.rates(counted, "state 0")
    ours, table = timed(spatialfocus.rates, counted)
    sample = truth.columns[:40]
    hot_spots(places, counts[sample[:1]])
    theirs, spots = timed(hot_spots, places, counts[sample])
    high = by_county(table, (table["q_value"] < 0.05) & (table["index"] > 100), places)
    rows = [
        {
            "method": name,
            "s for all terms": seconds,
            "true discoveries": int((found[sample] & truth[sample]).sum(axis=None)),
            "false discoveries": int((found[sample] & ~truth[sample]).sum(axis=None)),
        }
        for name, seconds, found in [
            ("rates", ours, high),
            ("G_Local", theirs * truth.shape[1] / len(sample), spots),
        ]
    ]
    title = f"{truth.shape[1]:,} terms on {len(places):,} counties; G_Local and discoveries from 40"
    print_table(title, rows)


if __name__ == "__main__":
    run_parts(__doc__, posts, nfl, names, overlap, counties)
