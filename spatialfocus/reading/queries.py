"""The query in each maker's records, and the requests that no person typed."""

import pyarrow as pa
import pyarrow.compute as pc

from spatialfocus.reading.sql import evaluate
from spatialfocus.reading.urls import from_urls
from spatialfocus.reading.values import on_distinct, to_text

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


def from_algolia_bodies(bodies: pa.Array) -> pa.Array:
    """The query of each request. One to several indices is still one search, so its first."""
    paths = ["/query", "/requests/0/query", "/params", "/requests/0/params"]
    fields = evaluate("try(json_extract_string(value, ?))", to_text(bodies), paths)
    plain, first_plain, encoded, first_encoded = (pc.list_element(fields, at) for at in range(4))
    found = pc.coalesce(
        plain, first_plain, from_urls(pc.coalesce(encoded, first_encoded), ["query"])
    )
    return pc.if_else(pc.equal(found, ""), None, found)


def from_event_params(events: pa.Array) -> pa.Array:
    """The `search_term` of each Google Analytics event, or null."""
    return evaluate(_SEARCH_TERM, to_text(events))


def from_tweets(texts: pa.Array) -> pa.Array:
    for entity, character in (("&lt;", "<"), ("&gt;", ">"), ("&amp;", "&")):
        texts = pc.replace_substring(texts, entity, character)
    return texts


def is_crawler(agents: pa.Array) -> pa.Array:
    def judge(distinct: pa.Array) -> pa.Array:
        phones = pc.match_substring_regex(distinct, _PHONES_NAMED_LIKE_CRAWLERS)
        return pc.and_not(pc.match_substring_regex(distinct, _CRAWLERS), phones)

    return on_distinct(judge, to_text(agents))
