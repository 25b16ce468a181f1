"""The query in each maker's records, and the requests that no person typed."""

from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

from spatialfocus.reading.sql import evaluate
from spatialfocus.reading.urls import from_urls, unescape
from spatialfocus.reading.values import on_distinct, to_text

type Decoder = Callable[[pa.Array], pa.Array]  # from a column to queries, null for no search

_ALGOLIA_WRITE = r'"action"\s*:\s*"'
# Of parameters that were cut short, those before the last & are whole.
_ALGOLIA_QUERIES = (
    r'"query"\s*:\s*"(?P<text>(?:[^"\\]|\\.)*)"',
    r'"params"\s*:\s*"(?P<text>(?:[^"\\]|\\.)*)(?:"|&|\\u0026)',
)
_CRAWLERS = (
    r"(?i)bot\b|bot[_-]|crawl|spider|slurp|scrapy|archiver|facebookexternalhit|headlesschrome"
    r"|googleother|mediapartners-google|google-inspectiontool|lighthouse|pingdom|chatgpt-user"
    r"|\+https?://|^(?:curl|wget|python-requests|python-urllib|go-http-client|libwww-perl)/"
)
_PHONES_NAMED_LIKE_CRAWLERS = r"(?i)cubot"
_SEARCH_TERM = """
    list_transform(
        list_filter(
            try(from_json(value, '[{"key": "VARCHAR", "value": {"string_value": "VARCHAR",
                "int_value": "VARCHAR", "double_value": "VARCHAR"}}]')),
            lambda entry: entry.key = 'search_term'),
        lambda entry: coalesce(
            entry.value.string_value, entry.value.int_value, entry.value.double_value)
    )[1]
"""


def as_written(values: pa.Array) -> pa.Array:
    return to_text(values)


def from_escaped(values: pa.Array) -> pa.Array:
    return on_distinct(unescape, to_text(values))


def from_parameters(urls: pa.Array) -> pa.Array:
    return from_urls(urls, ["query", "q"])


def from_algolia_bodies(bodies: pa.Array) -> pa.Array:
    """The query of each request. One to several indices is still one search, so its first.

    Algolia cuts a body at 1,000 characters, so it cannot be parsed as JSON.
    """
    bodies = to_text(bodies)
    bodies = pc.if_else(pc.match_substring_regex(bodies, _ALGOLIA_WRITE), None, bodies)
    plain, encoded = (
        evaluate("""try(json_extract_string('"' || value || '"', '$'))""", strings)
        for pattern in _ALGOLIA_QUERIES
        for strings in pc.extract_regex(bodies, pattern).flatten()
    )
    found = pc.coalesce(plain, from_parameters(encoded))
    return pc.if_else(pc.equal(found, ""), None, found)


def from_event_params(events: pa.Array) -> pa.Array:
    """The `search_term` of each Google Analytics event, or null."""
    return evaluate(_SEARCH_TERM, to_text(events))


def from_tweets(texts: pa.Array) -> pa.Array:
    texts = to_text(texts)
    for entity, character in (("&lt;", "<"), ("&gt;", ">"), ("&amp;", "&")):
        texts = pc.replace_substring(texts, entity, character)
    return texts


def is_crawler(agents: pa.Array) -> pa.Array:
    def judge(distinct: pa.Array) -> pa.Array:
        phones = pc.match_substring_regex(distinct, _PHONES_NAMED_LIKE_CRAWLERS)
        return pc.and_not(pc.match_substring_regex(distinct, _CRAWLERS), phones)

    return on_distinct(judge, to_text(agents))
