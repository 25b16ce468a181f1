"""One log, as each maker exports it, reads as the clean one."""

import gzip
import json
from urllib.parse import quote, quote_plus

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely

import spatialfocus
from spatialfocus.reading import ReadOptions, open_documents, open_rows
from tests.reading.samples import FULL, LOG, assert_is_the_log, read, table_of

ROWS = list(FULL.itertuples())
BROWSER = "Mozilla/5.0 (Linux; Android 9; CUBOT X19) Chrome/120.0"
GOOGLEBOT = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"


def lines(records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


def request(row, target=None, agent=BROWSER):
    time = row.time.tz_convert("Asia/Shanghai").strftime("%d/%b/%Y:%H:%M:%S %z")
    target = target or f"/search?page=2&q={quote_plus(row.query)}&s=price"
    return f'{row.ip} - - [{time}] "GET {target} HTTP/1.1" 200 512 "-" "{agent}"'


def access_log(line=request):
    noise = [
        request(ROWS[0], "/about"),
        request(ROWS[0], "/_next/image?url=a&q=75"),
        request(ROWS[0], "/search?q="),
        request(ROWS[0], agent=GOOGLEBOT),
        request(ROWS[0], r"/\x16\x03\"\\"),
    ]
    return "\n".join([*map(line, ROWS), *noise]) + "\n"


def cloudflare(time):
    return lines(
        {"ClientIP": row.ip, "ClientRequestURI": f"/s?q={quote(row.query)}"}
        | {"ClientLatitude": str(row.lat), "ClientLongitude": str(row.lon), "ClientCity": row.city}
        | {"EdgeStartTimestamp": time(row.time), "EdgeEndTimestamp": 1, "ClientCountry": "xx"}
        for row in ROWS
    )


def ga4_events(number):
    def event(row, key, text):
        is_number = text == "911"
        value = {"string_value": None if is_number else text, "int_value": None}
        value |= {"int_value": number(911)} if is_number else {}
        page = {"key": "page_title", "value": {"string_value": "Results", "int_value": None}}
        return {
            "event_date": row.time.strftime("%Y%m%d"),
            "event_timestamp": number(row.time.value // 1000),
            "event_params": [page, {"key": key, "value": value}],
            "user_id": None,
            "user_pseudo_id": row.user,
            "geo": {"city": row.city, "region": row.state, "country": row.country},
            "items": [],
        }

    unplaced = event(ROWS[0]._replace(city="(not set)"), "search_term", "lost")
    return [*(event(r, "search_term", r.query) for r in ROWS), event(ROWS[0], "x", "y"), unplaced]


def algolia_entry(row):
    entry = {"timestamp": row.time.isoformat(), "ip": row.ip, "url": "/1/indexes/*/queries"}
    parameters = f"query={quote(row.query)}&hitsPerPage=10"
    if row.Index % 3 == 0:
        return entry | {"query_params": parameters, "query_body": ""}
    search = {"params": parameters} if row.Index % 3 == 1 else {"query": row.query}
    return entry | {"query_body": json.dumps({"requests": [search, search]})}


def tweet_v1(row):
    text = row.query.replace("&", "&amp;")
    tweet = {"created_at": row.time.strftime("%a %b %d %H:%M:%S %z %Y"), "id": 1, "id_str": "1"}
    tweet |= {"text": text, "truncated": False, "coordinates": None, "geo": None, "place": None}
    tweet["user"] = {"id": int(row.user[1:]), "location": "Mars", "created_at": "never"}
    west, south, east, north = row.lon - 0.1, row.lat - 0.1, row.lon + 0.1, row.lat + 0.1
    box = [[[west, south], [west, north], [east, north], [east, south]]]
    return (
        tweet
        | [
            {"coordinates": {"type": "Point", "coordinates": [row.lon, row.lat]}},
            {"geo": {"type": "Point", "coordinates": [row.lat, row.lon]}},
            {"place": {"bounding_box": {"type": "Polygon", "coordinates": box}}}
            | {"text": "cut…", "extended_tweet": {"full_text": text}},
        ][row.Index % 3]
    )


def tweet_v2(row):
    geo = {"coordinates": {"type": "Point", "coordinates": [row.lon, row.lat]}}
    tweet = {"id": "1", "edit_history_tweet_ids": ["1"], "text": row.query, "author_id": row.user}
    tweet["created_at"] = row.time.strftime("%Y-%m-%dT%H:%M:%S.000Z")
    return tweet | {"geo": geo if row.Index % 2 else {"place_id": row.city}}


def twitter_v2_page(rows):
    places = [{"id": r.city, "geo": {"bbox": [r.lon, r.lat, r.lon, r.lat]}} for r in rows]
    return {"data": list(map(tweet_v2, rows)), "includes": {"places": places}, "meta": {}}


def feature(row):
    properties = {"Query": row.query, "user_id": row.user, "timestamp": str(row.time)}
    point = {"type": "Point", "coordinates": [row.lon, row.lat]}
    return {"type": "Feature", "geometry": point, "properties": properties}


def with_position(**columns):
    return LOG.drop(columns=["lat", "lon"]).assign(**columns)


POINTS = shapely.points(LOG[["lon", "lat"]])
UNTAGGED = [tweet_v1(ROWS[0]) | {"coordinates": None}] * 100 + [{"delete": {"status": {"id": 1}}}]
EXPORTS = {
    "log.csv": LOG.to_csv(index=False),
    "log.tsv": LOG.to_csv(index=False, sep="\t"),
    "log.jsonl": LOG.to_json(orient="records", lines=True, date_format="iso"),
    "array.json": LOG.to_json(orient="records", indent=2, date_format="iso"),
    "log.parquet": LOG.to_parquet(),
    "parquet.gz": gzip.compress(LOG.to_parquet()),
    "geo.parquet": with_position(geometry=shapely.to_wkb(POINTS)).to_parquet(),
    "lists.parquet": with_position(coordinates=LOG[["lon", "lat"]].values.tolist()).to_parquet(),
    "wkt.csv": with_position(WKT=shapely.to_wkt(POINTS)).to_csv(),
    "hex.csv": with_position(geom=shapely.to_wkb(POINTS, hex=True)).to_csv(),
    "pairs.csv": with_position(location=[f"{r.lat}, {r.lon}" for r in ROWS]).to_csv(),
    "names.csv": with_position(City=FULL.city, State=FULL.state, Country=FULL.country).to_csv(),
    "codes.csv": with_position(
        city=FULL.city.str.upper().str.replace("Ã", "A"),
        region=FULL.state_code.str.lower(),
        country_code=FULL.code,
    ).to_csv(),
    "one-name.csv": with_position(location=FULL.city + ", " + FULL.state).to_csv(),
    "ip.csv": with_position(client_ip=FULL.ip).to_csv(),
    "nested.jsonl": lines(
        {"@timestamp": str(r.time), "search": {"query": r.query}, "user": {"id": r.user}}
        | {"client": {"geo": {"location": {"lat": r.lat, "lon": r.lon}}}, "hits": {"count": 7}}
        for r in ROWS
    ),
    "log.geojson": json.dumps({"type": "FeatureCollection", "features": list(map(feature, ROWS))}),
    "access.log": access_log(),
    "access.log.2.gz": gzip.compress(access_log().encode()),
    "vhosts.log": access_log(lambda row: f'example.com:443 {request(row)} "-"'),
    "common.log": "\n".join(request(row).partition(' "-"')[0] for row in ROWS),
    "cloudflare-ns.log": cloudflare(lambda time: time.value + 999_999_999),
    "cloudflare-s.log": cloudflare(lambda time: time.value // 10**9),
    "cloudflare-rfc.log": cloudflare(lambda time: time.strftime("%Y-%m-%dT%H:%M:%SZ")),
    "ga4.json": lines(ga4_events(str)),
    "ga4.parquet": pd.DataFrame(ga4_events(int)).to_parquet(),
    "algolia.json": json.dumps({"logs": list(map(algolia_entry, ROWS))}, indent=1),
    "algolia.jsonl": lines(map(algolia_entry, ROWS)),
    "twitter-v1.jsonl": lines([*UNTAGGED, *map(tweet_v1, ROWS)]),
    "twitter-v2.jsonl": lines([twitter_v2_page(ROWS[:30]), twitter_v2_page(ROWS[30:])]),
}
BY_ADDRESS = ("ip.csv", "access", "vhosts", "common", "algolia")


@pytest.mark.parametrize("name", EXPORTS)
def test_every_source_reads_as_the_clean_log(name, save, database):
    geoip = database if name.startswith(BY_ADDRESS) else None
    assert_is_the_log(read(save(EXPORTS[name], name), geoip=geoip))


def test_sources_give_the_same_counts(save, database):
    def counted(source, **options):
        view = spatialfocus.load_counts(source, **options).by_cell
        found = view.named(["red sox", "café", "東京", "911", "null"])
        return view.cells.ids.tolist(), view.cells.totals.tolist(), found.counts.tolist()

    assert counted(save(EXPORTS["access.log"], "access.log"), geoip=database) == counted(LOG)
    assert counted(save(EXPORTS["ga4.json"], "ga4.json")) == counted(LOG)


def test_users_hash_alike_in_every_format(save):
    numbered = LOG.assign(user=range(len(LOG)))
    forms = [numbered.astype({"user": float}), numbered.astype({"user": "category"})]
    forms += [save(numbered.to_csv()), pa.Table.from_pandas(numbered)]
    forms += [save(numbered.to_json(orient="records", lines=True, date_format="iso"), "a.jsonl")]
    for form in forms:
        assert read(form)["user"].tolist() == read(numbered)["user"].tolist()


def test_web_logs_count_what_they_leave_out(save, database):
    damaged = access_log() + request(ROWS[0])[:60] + "\n" + request(ROWS[1]) + "\nrestarting\n"
    rows = open_rows(save(damaged, "access.log"), ReadOptions(geoip=database))
    assert table_of(rows)["text"].tolist() == [*LOG["query"], ROWS[1].query]
    assert rows.skipped == {"not a search": 4, "from a crawler": 1, "malformed line": 2}


def test_query_parameter_can_be_named(save, database):
    path = save(access_log(), "access.log")
    assert set(read(path, geoip=database, query_parameter="s")["text"]) == {"price"}


def test_bytes_that_the_server_escaped_are_decoded(save, database):
    path = save(request(ROWS[0], r"/?q=caf\xC3\xA9+27\x22+50%"), "access.log")
    assert read(path, geoip=database)["text"].tolist() == ['café 27" 50%']


def test_a_file_per_region_is_labelled_by_its_name(save, tmp_path):
    for number in (10, 2):
        post = {"text": "hola", "coordinates": ["-3.7", str(number)]}
        save(lines([post]), f"posts/c_{number}.json")
    found = table_of(open_documents(tmp_path / "posts", located=True, keep=["filename"]))
    assert found.values.tolist() == [["hola", 2, -3.7, "c_2"], ["hola", 10, -3.7, "c_10"]]


def test_geoarrow_points(tmp_path):
    pq.write_table(pa.table({"text": ["a"], "geometry": [{"x": 2.0, "y": 1.0}]}), tmp_path / "a")
    assert read(tmp_path / "a").values.tolist() == [["a", 1, 2]]


def test_half_an_emoji_does_not_lose_the_row(save):
    path = save('{"text": "go \\ud83d\\ude00 \\ud83d", "lat": 1, "lon": 2}\n', "a.jsonl")
    assert read(path)["text"].tolist() == ["go 😀 "]
