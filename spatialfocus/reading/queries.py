"""The query in a URL or an analytics event, and the requests that no person typed."""

import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from spatialfocus.reading.sql import evaluate
from spatialfocus.reading.values import on_distinct, to_text

_PARAMETERS = ("q", "query", "search", "search_term", "search_query", "keyword", "keywords")
# These often mean something else, so they count only in a log that has none of the above.
_DOUBTFUL_PARAMETERS = ("s", "k", "term", "text", "searchTerm", "wd")
_ASSET = r"(?i)^[^?]*(?:\.(?:png|jpe?g|gif|webp|avif|svg|ico|css|js|woff2?)|/_next/image)\?"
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


def search_parameters(sample: pa.Array) -> tuple[str, ...]:
    """The URL parameters that may hold the query, in order of preference."""
    found = from_urls(sample, _PARAMETERS)
    return _PARAMETERS + (_DOUBTFUL_PARAMETERS if found.null_count == len(found) else ())


def from_urls(urls: pa.Array, parameters: Sequence[str]) -> pa.Array:
    """The decoded query of each URL, request line or query string; null if it is not a search.

    >>> from_urls(pa.array(["GET /?page=2&q=caf%C3%A9+near HTTP/1.1", "/about"]), ["q"]).tolist()
    ['café near', None]
    """
    return on_distinct(lambda distinct: _queries(distinct, parameters), to_text(urls))


def _queries(urls: pa.Array, parameters: Sequence[str]) -> pa.Array:
    queries = pa.nulls(len(urls), pa.string())
    any_name = rf"(?:^|[?&])(?:{'|'.join(map(re.escape, parameters))})=[^&#]"
    waiting = pc.match_substring_regex(urls, any_name).fill_null(False)
    waiting = pc.and_not(waiting, pc.match_substring_regex(urls, _ASSET))
    for name in parameters:
        if not waiting.true_count:
            break
        # The leading & stands for the start of a bare query string.
        marked = pc.binary_join_element_wise("", urls.filter(waiting), "&")
        marked = pc.replace_substring(marked, "?", "&", max_replacements=1)
        halves = pc.split_pattern(marked, f"&{name}=", max_splits=1)
        values = pc.list_slice(halves, 1, 2, return_fixed_size_list=True).values
        for end in ("&", "#", " HTTP/"):
            values = pc.list_element(pc.split_pattern(values, end, max_splits=1), 0)
        values = pc.if_else(pc.equal(values, ""), None, values)
        queries = pc.replace_with_mask(queries, waiting, values)
        waiting = pc.and_(waiting, queries.is_null())
    return on_distinct(_decoded, queries)


def _decoded(values: pa.Array) -> pa.Array:
    """Percent-decoded; empty if the bytes are not UTF-8."""
    values = pc.replace_substring(pc.replace_substring(values, "+", " "), "%20", " ")
    escaped = pc.match_substring(values, "%")
    if not escaped.true_count:
        return values
    decoded = evaluate("coalesce(try(url_decode(value)), '')", values.filter(escaped))
    return pc.replace_with_mask(values, escaped, decoded)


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
