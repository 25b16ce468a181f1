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
from spatialfocus.reading import ReadOptions, exports, open_documents, open_rows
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


def algolia_cut_entry(row):
    """Bodies are indented, and cut at 1,000 characters."""
    facets = quote(json.dumps([f"facet{number}" for number in range(90)]))
    search = {"params": f"query={quote(row.query)}&facets={facets}"}
    search = {"query": row.query, "facets": facets} if row.Index % 2 else search
    body = json.dumps({"requests": [{"indexName": "shop"} | search]}, indent=1)
    return {"timestamp": row.time.isoformat(), "ip": row.ip, "query_body": body[:1000]}


def twarc_tweet(row):
    geo = {
        "place_id": "p",
        "country": "Chad",
        "geo": {"bbox": [row.lon - 0.1, row.lat, row.lon + 0.1, row.lat]},
    }
    if row.Index % 4 == 1:
        geo |= {"coordinates": {"coordinates": [row.lon, row.lat]}, "geo": {"bbox": [9, 9, 9, 9]}}
    tweet = {"id": "1", "text": row.query, "author_id": row.user, "created_at": str(row.time)}
    return tweet | {"geo": geo, "author": {"id": row.user, "location": "Lima", "created_at": "?"}}


def matomo_visit(row):
    utc = row.time.value // 10**9
    local = utc + 2 * 3600
    actions = [{"type": "action", "url": "/?q=other", "timestamp": local - 40}]
    actions += [{"type": "search", "siteSearchKeyword": row.query, "timestamp": local}]
    visit = {"idVisit": row.Index, "visitorId": row.user, "userId": None, "searches": "3"}
    visit |= {"latitude": str(row.lat), "longitude": str(row.lon), "city": row.city}
    return visit | {"firstActionTimestamp": utc - 40, "actionDetails": actions}


def w3c_log(fields, rows, separator, escape=quote_plus):
    def line(row, stem="/find"):
        values = {"date": row.time.strftime("%Y-%m-%d"), "time": row.time.strftime("%H:%M:%S")}
        values |= {"c-ip": row.ip, "s-ip": "13.0.0.1", "cs-uri-stem": stem, "cs(Cookie)": '"a'}
        values |= {"cs-uri-query": f"q={escape(row.query)}", "cs(User-Agent)": quote(BROWSER)}
        return separator.join(values.get(name, "-") for name in fields.split()) + "\r\n"

    requests = [*map(line, rows), line(rows[0], "/logo.png")]
    return f"#Version: 1.0\r\n#Fields: {fields}\r\n" + "".join(requests)


IIS = "date time s-ip cs-uri-stem cs-uri-query cs-username c-ip cs(User-Agent)"
CLOUDFRONT = "date time c-ip cs-uri-stem cs(User-Agent) cs-uri-query cs(Cookie) x-forwarded-for"


def behind_proxy(row, before=""):
    return f'{request(row._replace(ip="13.0.0.1"))}{before} "{row.ip}, 13.0.0.2"'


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
    "twitter-pages.jsonl": lines([{"meta": {"result_count": 0}}, twitter_v2_page(ROWS)]),
    "twarc.jsonl": lines(map(twarc_tweet, ROWS)),
    "twarc.csv": pd.json_normalize(list(map(twarc_tweet, ROWS))).to_csv(),
    "matomo.json": json.dumps(list(map(matomo_visit, ROWS))),
    "algolia-cut.json": json.dumps({"logs": list(map(algolia_cut_entry, ROWS))}),
    "w3c-iis.log": w3c_log(IIS, ROWS[:30], " ") + w3c_log(f"s-port {IIS}", ROWS[30:], " "),
    "w3c-cloudfront.gz": gzip.compress(
        w3c_log(CLOUDFRONT, ROWS, "\t", lambda query: quote(quote_plus(query), "+")).encode()
    ),
    "access-proxy.log": "\n".join(map(behind_proxy, ROWS)),
    "access-more.log": "\n".join(behind_proxy(row, ' 0.012 "13.0.0.9:80"') for row in ROWS),
    "java.csv": LOG.assign(
        time=[f"{t.isoformat()}[Europe/Oslo]" for t in LOG.time.dt.tz_convert("Europe/Oslo")]
    ).to_csv(),
    "twitter-v2.jsonl": lines([twitter_v2_page(ROWS[:30]), twitter_v2_page(ROWS[30:])]),
}
BY_ADDRESS = ("ip.csv", "access", "vhosts", "common", "algolia", "w3c")


@pytest.mark.parametrize("name", EXPORTS)
def test_every_source_reads_as_the_clean_log(name, save, database):
    geoip = database if name.startswith(BY_ADDRESS) else None
    assert_is_the_log(read(save(EXPORTS[name], name), geoip=geoip))


def test_every_declared_export_has_a_sample(save, database):
    opened = (
        open_rows(save(content, name), ReadOptions(geoip=database))
        for name, content in EXPORTS.items()
        if name.startswith(("twitter", "cloudflare", "w3c", "ga4", "algolia", "matomo"))
    )
    found = {next(rows.files()).columns.export.name for rows in opened}
    assert found == {export.name for export in exports.EXPORTS}


def test_times_that_are_utc_by_their_makers_word_ignore_the_zone(save, database, tmp_path):
    spark = pa.Table.from_pandas(LOG.assign(time=LOG.time.dt.tz_localize(None)))
    pq.write_table(spark, tmp_path / "a", use_deprecated_int96_timestamps=True, store_schema=False)
    for path in (tmp_path / "a", save(EXPORTS["w3c-iis.log"])):
        assert_is_the_log(read(path, geoip=database, timezone="Asia/Tokyo"))


def test_the_views_that_polars_writes():
    table = pa.Table.from_pandas(with_position(geometry=shapely.to_wkb(POINTS)))
    views = {"geometry": pa.binary_view(), "query": pa.string_view(), "user": pa.string_view()}
    assert_is_the_log(
        read(pa.table({n: table[n].cast(views.get(n, table[n].type)) for n in table.column_names}))
    )


def test_visitors_in_place_of_the_proxy_at_the_start_of_a_line(save, database):
    listed = [row._replace(ip=row.ip + ", 13.0.0.2" * (row.Index % 2 == 0)) for row in ROWS]
    found = read(save("\n".join(map(request, listed)), "access.log"), geoip=database)
    assert_is_the_log(found.sort_values("time"))


def test_a_report_from_google_analytics(save):
    title = "# ------------\n# Searches\n# 20250101-20250131\n# ------------\n\n"
    rows = "Search term,Town/City,Country,Event count\n"
    rows += "bap,Leeds,United Kingdom,7\nbap,(not set),France,2"
    assert read(save(title + rows)).round().values.tolist() == [["bap", 54, -2, 7]]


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
