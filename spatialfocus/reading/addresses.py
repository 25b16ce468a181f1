"""The visitor's IP address, among those of the proxies that passed a request on."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spatialfocus.reading.values import may_hold, mostly_match, to_text

CLIENT = "\0client"  # stands among the columns for the result of `client_addresses`

_IPV4, _IPV6 = r"(?:\d{1,3}\.){3}\d{1,3}", r"[0-9a-f]{0,4}(?::[0-9a-f]{0,4}){2,7}"
# One entry of X-Forwarded-For or Forwarded, which may have quotes, brackets and a port.
ADDRESS = (
    rf'(?i)^(?:\s|%20|\+)*(?:for=)?["\[]*(?:::ffff:)?(?P<address>{_IPV4}|{_IPV6})'
    r'\]?(?::\d+)?["\]]*(?:;.*)?\s*$'
)
_CLOUDFLARE = r"^(?:162\.15[89]|172\.(?:6[4-9]|7[01])|104\.(?:1[6-9]|2[0-7])|141\.101|108\.162)\."
_BROWSERS_PER_ADDRESS = 10
_PRIVATE = (
    r"(?i)^(?:(?:0|10|127|192\.168|169\.254|172\.(?:1[6-9]|2\d|3[01])"
    r"|100\.(?:6[4-9]|[7-9]\d|1[01]\d|12[0-7]))\.|::|f[cde]..:)"
)


def client_addresses(columns: Sequence[pa.Array]) -> pa.Array:
    """Each row's first public address, or else its first address, or else its last cell.

    Each proxy adds the address that it was called from on the right, so the visitor is on the left;
    but a private address there only tells of the network behind the visitor's own proxy.

    >>> client_addresses([pa.array(["10.0.0.7, 81.2.69.142:4711, 8.8.8.8", "-"])]).tolist()
    ['81.2.69.142', '-']
    """
    *forwarded, last = (to_text(column).fill_null("") for column in columns)
    chains = pc.binary_join_element_wise(*forwarded, last, ",") if forwarded else last
    if not may_hold(chains, b",", b":"):
        return last
    is_odd = pc.match_substring_regex(chains, "[,:]")
    if not is_odd.true_count:
        return last
    entries = pc.split_pattern(chains.filter(is_odd), ",")
    addresses = pc.extract_regex(entries.flatten(), ADDRESS).flatten()[0]
    # 0 is a public address, 1 a private one, and 2 none.
    ranks = pc.match_substring_regex(addresses, _PRIVATE).cast(pa.int64()).fill_null(2).to_numpy()
    order = ranks * len(ranks) + np.arange(len(ranks))
    best = np.minimum.reduceat(order, entries.offsets.to_numpy()[:-1]) % len(ranks)
    return pc.replace_with_mask(
        last, is_odd, pc.coalesce(addresses.take(best), last.filter(is_odd))
    )


def public_addresses(values: pa.Array) -> pa.Array:
    """The distinct visitors that a column has public addresses of."""
    found = pc.extract_regex(client_addresses([values]), ADDRESS).flatten()[0].drop_null().unique()
    return found.filter(pc.invert(pc.match_substring_regex(found, _PRIVATE)))


def are_proxies(addresses: pa.Array, browsers: int) -> bool:
    """Whether requests come from Cloudflare, or from far more kinds of browser than addresses."""
    distinct = addresses.unique()
    return mostly_match(distinct, _CLOUDFLARE) or browsers > _BROWSERS_PER_ADDRESS * len(distinct)
