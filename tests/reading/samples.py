"""One small simulated log, and helpers to write and read it."""

import csv
import io
import itertools

import pandas as pd
import pyarrow as pa

from spatialfocus.reading import ReadOptions, open_rows

# Name, state, state code, country, country code, lat, lon, and the network that lies there.
CITIES = [
    ("Boston", "Massachusetts", "MA", "United States", "US", 42.3584, -71.0598, "11.1.0."),
    ("São Paulo", "São Paulo", "", "Brazil", "BR", -23.5475, -46.6361, "11.2.0."),
    ("Tokyo", "Tokyo", "", "Japan", "JP", 35.6895, 139.6917, "2001:db8:1::"),
    ("Portland", "Maine", "ME", "United States", "US", 43.6574, -70.2589, "11.4.0."),
    ("London", "Ontario", "ON", "Canada", "CA", 42.9834, -81.233, "11.5.0."),
]
QUERIES = ["red sox", "Café, near me", "東京の天気", "007", "null", "NA", '27" tv', "911"]
QUERIES += ["a&b=c+d 100%", "it's; here", "=1+1", "true", "nan"]


def clean_log(rows=65):
    records = []
    for row, query in zip(range(rows), itertools.cycle(QUERIES)):
        user = row % 10
        city, state, state_code, country, code, lat, lon, network = CITIES[user % len(CITIES)]
        time = pd.Timestamp("2024-03-08", tz="UTC") + pd.Timedelta(seconds=row * 12_347)
        records.append(
            {"time": time, "user": f"u{user}", "lat": lat, "lon": lon, "query": query}
            | {"city": city, "state": state, "state_code": state_code, "country": country}
            | {"code": code, "ip": f"{network}{user + 1}"}
        )
    return pd.DataFrame(records)


FULL = clean_log()
LOG = FULL[["time", "user", "lat", "lon", "query"]]


def table_of(rows):
    return pa.Table.from_batches(list(rows.batches())).to_pandas()


def read(source, keep=(), **options):
    return table_of(open_rows(source, ReadOptions(**options), keep=keep))


def assert_is_the_log(found, expected=LOG):
    """The same texts, positions and times; and users that group the rows in the same way."""
    assert found["text"].tolist() == expected["query"].tolist()
    assert abs(found[["lat", "lon"]].to_numpy() - expected[["lat", "lon"]].to_numpy()).max() < 1e-4
    assert found["time"].tolist() == [int(time.timestamp()) for time in expected["time"]]
    assert pd.factorize(found["user"])[0].tolist() == pd.factorize(expected["user"])[0].tolist()


def as_csv(records, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(records)
    return text.getvalue()


def write_database(path, networks):
    from mmdb_writer import MMDBWriter
    from netaddr import IPSet

    writer = MMDBWriter(ip_version=6, ipv4_compatible=True)
    for network, record in networks.items():
        writer.insert_network(IPSet([network]), record)
    writer.to_db_file(str(path))
    return path
