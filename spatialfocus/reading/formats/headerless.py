"""What the columns of a table without a header hold."""

import re
from collections.abc import Sequence

from spatialfocus.reading.addresses import ADDRESS
from spatialfocus.reading.exports import Export

_SHAPES = {
    "time": re.compile(
        r"\d{4}-\d\d-\d\d(?:[T ]\d\d:.*)?|1\d{9}(?:\d{3}|\.\d+)?|\d\d?[./]\d\d?[./]\d{4}.*"
    ),
    "degrees": re.compile(r"[-+]?1?\d?\d[.,]\d+"),
    "number": re.compile(r"[-+]?[\d.,:]+"),
}
_ADDRESS = re.compile(ADDRESS)


def is_row(cells: Sequence[str]) -> bool:
    """Whether a line has a position in it, as no header has."""
    shapes = list(map(_shape, cells[:100]))
    return shapes.count("degrees") > 1 or ("ip" in shapes and len(cells) > 1)


def guess_roles(names: Sequence[str], rows: Sequence[Sequence[str]]) -> Export:
    """Only what is beyond doubt: a role goes to the one column that could have it."""
    found: dict[str, list[str]] = {}
    values = dict(zip(names, zip(*rows, strict=True), strict=False))
    for name, cells in values.items():
        shapes = [_shape(cell) for cell in cells if cell.strip()] or ["number"]
        found.setdefault(max(dict.fromkeys(shapes), key=shapes.count), []).append(name)
    if len(texts := found.get("text", [])) > 1:  # ids and labels have no spaces
        found["text"] = [
            n for n in texts if 5 * sum(" " in c.strip() for c in values[n]) > len(rows)
        ]
    roles = {
        role: found[role][0] for role in ("text", "time", "ip") if len(found.get(role, [])) == 1
    }
    if len(pair := found.get("degrees", [])) == 2:
        firsts = [
            cell.strip().replace(",", ".") for cell in values[pair[0]] if _shape(cell) == "degrees"
        ]
        beyond_poles = 10 * sum(abs(float(cell)) > 90 for cell in firsts) > len(firsts)
        roles["lat"], roles["lon"] = pair[::-1] if beyond_poles else pair
    return Export("", roles=roles)


def _shape(cell: str) -> str:
    cell = cell.strip()
    if _ADDRESS.match(cell) and not re.fullmatch(r"\d\d?(:\d\d)+", cell):
        return "ip"
    return next((name for name, shape in _SHAPES.items() if shape.fullmatch(cell)), "text")
