"""The exports that the reader knows: how each is recognised, and where its fields are.

To add one, declare it here and give it a sample in tests/reading/test_sources.py. Whatever it
leaves out is found by its usual name, as in any other file.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

from spatialfocus.reading import queries, records, report
from spatialfocus.reading.queries import Decoder


@dataclass(frozen=True)
class Export:
    """Lists of columns are written with spaces between them, the preferred first."""

    name: str
    marks: tuple[str, ...] = ()  # it has all the columns of any one of these
    texts: Mapping[str, Decoder] = frozendict()  # a row's query is in the first that is filled
    roles: Mapping[str, str] = frozendict()  # "" where a usual name means something else
    rare: str = ""  # JSON fields that thousands of records in a row may lack
    no_text: str = report.NOT_A_SEARCH  # why a row would have no query
    timezone: str | None = None
    nested: str = ""  # the field of a JSON record that holds several rows, and
    unpack: Callable[[dict[str, Any]], list[Any]] | None = None  # what makes records of them


_TWEET_TEXTS = "extended_tweet.full_text note_tweet.text full_text text"
_OF_TWEETS: dict[str, Any] = {
    "texts": dict.fromkeys(_TWEET_TEXTS.split(), queries.from_tweets),
    "no_text": report.NOT_GEOTAGGED,  # a stream's notices
}

EXPORTS = (
    Export(
        "Twitter API v1",
        marks=("id truncated", "id_str created_at", "place.bounding_box.coordinates"),
        roles={
            "lon,lat": "coordinates.coordinates",
            "lat,lon": "geo.coordinates",
            "box": "place.bounding_box.coordinates",
            "user": "user.id user.id_str user.screen_name",
            "place": "",
        },
        rare="coordinates.coordinates geo.coordinates place.bounding_box.coordinates "
        "extended_tweet.full_text",
        **_OF_TWEETS,
    ),
    Export(
        "Twitter API v2",
        marks=(
            "edit_history_tweet_ids",
            "id text author_id created_at",
            "text geo.place_id",
            "text geo.coordinates.coordinates",
            "text geo.geo.bbox",
        ),
        roles={
            "lon,lat": "geo.coordinates.coordinates",
            "box": "geo.geo.bbox",
            "user": "author_id author.id",
            "place": "",
        },
        rare="geo.coordinates.coordinates geo.geo.bbox note_tweet.text",
        nested="includes",
        unpack=records.from_twitter_page,
        **_OF_TWEETS,
    ),
    Export(
        "Cloudflare Logpush",
        marks=("ClientRequestURI",),
        roles={
            "url": "ClientRequestURI",
            "lat": "ClientLatitude",
            "lon": "ClientLongitude",
            "known city": "ClientCity",
            "ip": "ClientIP",
            "time": "EdgeStartTimestamp EdgeEndTimestamp",
            "agent": "ClientRequestUserAgent",
        },
    ),
    Export(
        "IIS or CloudFront",
        marks=("cs-uri-query",),
        roles={
            "url": "cs-uri-query",
            "path": "cs-uri-stem",
            "forwarded": "x-forwarded-for X-Forwarded-For cs(X-Forwarded-For)",
            "ip": "c-ip",
            "user": "cs-username",
            "agent": "cs(User-Agent)",
        },
        timezone="UTC",
    ),
    Export(
        "Google Analytics 4",
        marks=("event_params", "user_pseudo_id"),
        texts={"search_term": queries.as_written, "event_params": queries.from_event_params},
        roles={
            "city": "geo.city",
            "state": "geo.region",
            "country": "geo.country",
            "time": "event_timestamp",
            "user": "user_pseudo_id user_id",  # only those who signed in have the second
        },
    ),
    Export(
        "Algolia",
        marks=("query_body", "query_params"),
        texts={
            "query_params": queries.from_parameters,
            "query_body": queries.from_algolia_bodies,
            "url": queries.from_parameters,
        },
        rare="query_params",
    ),
    Export(
        "Matomo",
        marks=("idVisit siteSearchKeyword",),
        texts={"siteSearchKeyword": queries.as_written},
        roles={"known city": "city", "ip": "visitIp", "user": "visitorId userId", "count": ""}
        | {"place": ""},
        nested="actionDetails",
        unpack=records.from_matomo_visit,
    ),
)


def recognise(columns: Collection[str]) -> Export | None:
    names = set(columns)
    marked = (one for one in EXPORTS if any(names >= set(mark.split()) for mark in one.marks))
    return next(marked, None)
