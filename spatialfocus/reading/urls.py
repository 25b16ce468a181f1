"""The query in a URL, a request line or a bare query string."""

import re
from collections.abc import Iterable, Sequence
from urllib.parse import unquote_plus

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spatialfocus.reading.values import on_distinct, to_text
from spatialfocus.runtime.errors import InputError
from spatialfocus.runtime.kernels import kernel
from spatialfocus.text.utf8 import as_strings, strings_from_buffers, utf8_buffers

USUAL_PARAMETERS = ("q", "query", "search", "search_term", "search_query", "keyword", "keywords")
# These often mean something else, so they count only in a log that has none of the above.
_DOUBTFUL_PARAMETERS = ("s", "k", "term", "text", "searchTerm", "wd")
_ASSET = r"(?i)^[^?=]*(?:\.(?:png|jpe?g|gif|webp|avif|svg|ico|css|js|woff2?)|/_next/image)(?:\?|$)"
_PLENTY, _ENOUGH_ROWS = 100, 200_000  # distinct queries, and rows, that settle the parameter
_ESCAPE = r"%[2-7C-Fc-f][0-9A-Fa-f]"

_AMPERSAND, _QUESTION_MARK, _HASH, _PERCENT, _PLUS, _SPACE = b"&?#%+ "
_PROTOCOL = np.frombuffer(b" HTTP/", np.uint8)
_HEX = np.array([int(chr(b), 16) if b in b"0123456789abcdefABCDEF" else -1 for b in range(256)])


def search_parameters(pieces: Iterable[pa.Array], where: str) -> tuple[str, ...]:
    """The parameters that may hold the query, in order of preference."""
    usual: set[str] = set()
    doubtful: set[str] = set()
    rows = 0
    for urls in pieces:
        found = from_urls(urls, USUAL_PARAMETERS)
        others = from_urls(urls.filter(found.is_null()), _DOUBTFUL_PARAMETERS).drop_null()
        usual.update(found.drop_null().unique()[:_PLENTY].tolist())
        # A number is more likely a size or a page than a search.
        doubtful.update(others.filter(pc.invert(pc.utf8_is_digit(others))).unique().tolist())
        rows += len(urls)
        if len(usual) >= _PLENTY or (rows >= _ENOUGH_ROWS and (usual or doubtful)):
            break
    if 0 < len(usual) < _PLENTY <= len(doubtful):
        raise two_parameters(where)
    return USUAL_PARAMETERS + (() if usual else _DOUBTFUL_PARAMETERS)


def two_parameters(where: str) -> InputError:
    return InputError(
        f"some URLs of {where} have a parameter such as q=, and others one such as s=: "
        "name the one that holds searches with --query-parameter"
    )


def is_asset(paths: pa.Array) -> pa.Array:
    """Whether each URL or path is an image's, a script's, a style's or a font's."""
    return pc.match_substring_regex(to_text(paths), _ASSET)


def from_urls(urls: pa.Array, parameters: Sequence[str]) -> pa.Array:
    """The first of the parameters that each URL fills, decoded; null if it is not a search.

    A query whose bytes are not UTF-8 is empty.

    >>> from_urls(pa.array(["GET /?page=2&q=caf%C3%A9+near HTTP/1.1", "/about"]), ["q"]).tolist()
    ['café near', None]
    """
    urls = as_strings(to_text(urls))
    keys = as_strings([f"{name}=" for name in parameters])
    content, bounds = _decoded_values(*utf8_buffers(urls), *utf8_buffers(keys))
    values = strings_from_buffers(content, bounds).view(pa.large_binary())
    try:
        queries = values.cast(pa.string())
    except pa.ArrowInvalid:
        queries = pa.array(map(_text_or_empty, values.tolist()), pa.string())
    if (content == _PERCENT).any():  # redirects encode a query once more
        encoded = pc.match_substring_regex(queries, _ESCAPE)
        again = on_distinct(unescape, queries.filter(encoded))
        queries = pc.replace_with_mask(queries, encoded, again)
    other = pc.or_(np.diff(bounds) == 0, is_asset(urls))
    return pc.if_else(other, None, queries)


def unescape(queries: pa.Array) -> pa.Array:
    """Queries without their percent-encoding, however many times it was applied."""

    def decoded(query: str) -> str:
        try:
            return unquote_plus(re.sub("%(?:25)+(?=[0-9A-Fa-f]{2})", "%", query), errors="strict")
        except UnicodeDecodeError:  # as in 100%cashmere
            return query

    return pa.array(map(decoded, queries.tolist()), pa.string())


def _text_or_empty(value: bytes) -> str:
    try:
        return value.decode()
    except UnicodeDecodeError:
        return ""


# With Arrow's regular expressions and DuckDB's url_decode in its place, an access log takes a third
# longer to read, or more where queries have escapes (benchmarks/reading.py).
@kernel
def _decoded_values(
    content: np.ndarray, bounds: np.ndarray, keys: np.ndarray, key_bounds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    values = np.empty(bounds[-1] - bounds[0], np.uint8)
    value_bounds = np.empty(len(bounds), np.int64)
    value_bounds[0] = written = 0
    for url in range(len(bounds) - 1):
        start, stop = bounds[url], bounds[url + 1]
        # A request line ends in " HTTP/1.1" or " HTTP/2".
        for tail in range(stop - 9, stop - 6):
            same = 0
            while tail >= start and same < 6 and content[tail + same] == _PROTOCOL[same]:
                same += 1
            if same == 6:
                stop = tail
                break
        best, at = len(key_bounds) - 1, stop
        for field in range(start, stop):
            if field > start and content[field - 1] not in (_AMPERSAND, _QUESTION_MARK):
                continue
            for key in range(best):
                ours, theirs = key_bounds[key], field
                while (
                    ours < key_bounds[key + 1] and theirs < stop and keys[ours] == content[theirs]
                ):
                    ours, theirs = ours + 1, theirs + 1
                if ours == key_bounds[key + 1] and theirs < stop and content[theirs] != _AMPERSAND:
                    best, at = key, theirs
                    break
        while at < stop and content[at] not in (_AMPERSAND, _HASH):
            byte = content[at]
            values[written] = _SPACE if byte == _PLUS else byte
            if byte == _PERCENT and at + 2 < stop:
                high, low = _HEX[content[at + 1]], _HEX[content[at + 2]]
                if high >= 0 and low >= 0:
                    values[written] = high * 16 + low
                    at += 2
            at, written = at + 1, written + 1
        value_bounds[url + 1] = written
    return values[:written], value_bounds
