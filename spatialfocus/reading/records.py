"""Records from the JSON values of makers who put several rows in one."""

from typing import Any

_QUARTER_HOUR = 900


def from_twitter_page(page: dict[str, Any]) -> list[Any]:
    """The tweets, each with its place beside its point, as twarc flattens them."""
    places = {}
    match page:
        case {"includes": includes} if not isinstance(includes, dict):
            return [page]
        case {"includes": {"places": [*listed]}}:
            places = {str(place.get("id")): place for place in listed if isinstance(place, dict)}
    tweets = data if isinstance(data := page.get("data", page), list) else [data]
    for tweet in tweets:
        match tweet:
            case {"geo": {"place_id": str(key)}} if key in places:
                tweet["geo"] = places[key] | tweet["geo"]
    return tweets


def from_matomo_visit(visit: dict[str, Any]) -> list[Any]:
    """The searches, each with its visit's fields.

    An action's timestamp is shifted to the site's time zone, and the visit's own are not.
    """
    fields = dict(visit)
    actions, shift = fields.pop("actionDetails"), 0
    match visit:
        case {"firstActionTimestamp": int(utc), "actionDetails": [{"timestamp": int(local)}, *_]}:
            shift = (local - utc + _QUARTER_HOUR // 2) // _QUARTER_HOUR * _QUARTER_HOUR
    searches = []
    for action in actions if isinstance(actions, list) else []:
        match action:
            case {"siteSearchKeyword": keyword}:
                time = action.get("timestamp")
                time = time - shift if isinstance(time, int) else time
                searches.append(fields | {"siteSearchKeyword": keyword, "timestamp": time})
    return searches
