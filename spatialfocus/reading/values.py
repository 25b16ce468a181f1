"""Text and numbers from columns of any type, as people and programs write them."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spatialfocus.reading.sql import evaluate
from spatialfocus.runtime.errors import InputError

MISSING: tuple[str, ...] = (
    "",
    "-",
    "\\N",
    "NA",
    "N/A",
    "n/a",
    "#N/A",
    "NaN",
    "nan",
    "NULL",
    "null",
    "None",
)
MISSING += ("(not set)", "(none)", "undefined", "unknown", "Unknown")

ROUNDED = r"^\d[.,]\d{1,5}E\+\d+$"  # a long number, after a spreadsheet has saved it
SUBTOTAL = r"(?i)^\W*(?:(?:grand |sub-? ?)?totals?|all(?: \w+s)?|sum)\W*$"

_PLAIN_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?$"
_ANGLE = (
    r"(?i)^(?P<before>[NSEW-]?)\s*(?P<degrees>[\d.]+)\s*°?\s*"
    r"(?:(?:[° :]\s*)(?P<minutes>[\d.]+)\s*['′’:]?\s*(?:(?:['′’ :]\s*)(?P<seconds>[\d.]+)"
    r"\s*(?:[\"”]|''|′′)?)?)?\s*(?P<after>[NSEW]?)$"
)
_GROUPED = {".": r"^\d{1,3}(,\d\d)*(,\d{3})+(\.\d*)?$", ",": r"^\d{1,3}(\.\d{3})+(,\d*)?$"}


def is_text(values: pa.Array) -> bool:
    return pa.types.is_string(values.type) or pa.types.is_large_string(values.type)


def to_text(values: pa.Array) -> pa.Array:
    """Strings: whole numbers without a decimal point, and lists or objects as JSON."""
    kind = values.type
    if pa.types.is_floating(kind):
        values = pc.if_else(pc.is_nan(values), None, values)
        whole = pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), 2.0**62))
        integers = pc.if_else(whole, values, None).cast(pa.int64()).cast(pa.string())
        return pc.coalesce(integers, values.cast(pa.string()))
    if pa.types.is_nested(kind):
        return evaluate("to_json(value)::VARCHAR", values)
    try:
        return values.cast(pa.string())
    except pa.ArrowException:  # bytes that are not text
        return pa.array([None if v is None else str(v) for v in values.tolist()], pa.string())


def may_hold(text: pa.Array, *parts: bytes) -> bool:
    """False only if no string has any of the parts. It is far quicker than asking each string."""
    content = bytes(text.buffers()[2] or b"")
    return any(part[:1] in content and part in content for part in parts)


def to_ids(values: pa.Array) -> pa.Array:
    """Text, in which 123.0 is 123: one blank cell makes pandas save a column of ids as floats."""
    text = to_text(values)
    if may_hold(text, b".0", b",0"):
        rows = pc.ends_with(text, "0").fill_null(False)
        whole = pc.replace_substring_regex(text.filter(rows), r"^(-?\d+)[.,]0+$", r"\1")
        return pc.replace_with_mask(text, rows, whole)
    return text


def present(values: pa.Array) -> pa.Array:
    """Trimmed text, null where it is one of the ways to write "missing"."""
    text = pc.utf8_trim_whitespace(to_text(values))
    return pc.if_else(pc.is_in(text, pa.array(MISSING)), None, text)


def filled(values: pa.Array) -> pa.Array:
    """Without the missing values, and in the type that they had."""
    if is_text(values):
        return present(values).drop_null()
    return values.filter(pc.invert(values.is_null(nan_is_null=True)))


def joined(parts: Sequence[pa.Array]) -> pa.Array:
    """One array, of text unless the parts have one type."""
    parts = [part for part in parts if len(part)] or [pa.array([], pa.string())]
    alike = len({part.type for part in parts}) == 1
    return pa.concat_arrays(parts if alike else list(map(to_text, parts)))


def mostly_match(text: pa.Array, pattern: str) -> bool:
    matches = pc.match_substring_regex(text, pattern)
    return matches.true_count > 9 * matches.false_count


def on_distinct(function: Callable[[pa.Array], pa.Array], values: pa.Array) -> pa.Array:
    """Apply a costly function to each distinct value once."""
    encoded = values.dictionary_encode()
    return function(encoded.dictionary).take(encoded.indices)


def try_cast(values: pa.Array, kind: pa.DataType) -> pa.Array | None:
    """The quick way, if every value is in the standard form."""
    try:
        values[:16].cast(kind)  # failing is slow, so fail on a few
        return values.cast(kind)
    except pa.ArrowException:
        return None


def floats(values: pa.Array) -> np.ndarray:
    return values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def plain_numbers(text: pa.Array) -> np.ndarray:
    """NaN for whatever is not a number as a program writes it."""
    return floats(pc.if_else(pc.match_substring_regex(text, _PLAIN_NUMBER), text, None))


def to_degrees(values: pa.Array) -> np.ndarray:
    """Coordinates, NaN where unreadable.

    >>> to_degrees(pa.array(["-71,5", "42°30′ S", "north"])).tolist()
    [-71.5, -42.5, nan]
    """
    if pa.types.is_float32(
        values.type
    ):  # its further digits are noise, and may cross a cell's edge
        return floats(values).round(5)
    if _is_number(values):
        return floats(values)
    text = to_text(values)
    if (quick := try_cast(text, pa.float64())) is not None:
        return floats(quick)
    text = pc.replace_substring(pc.utf8_trim(text, " \t\u00a0'=\""), ",", ".")
    if (quick := try_cast(pc.if_else(pc.equal(text, ""), None, text), pa.float64())) is not None:
        return floats(quick)
    degrees = plain_numbers(text).copy()
    odd = np.flatnonzero(np.isnan(degrees))
    angles = pc.replace_substring(text.take(odd), "º", "°")
    angles = pc.replace_substring_regex(pc.utf8_normalize(angles, "NFKC"), "[−–]", "-")
    # Spreadsheets can write a negative number as (71.06) or 71.06-.
    angles = pc.replace_substring_regex(angles, r"^\(([\d.]+)\)$|^([\d.]+)-$", r"-\1\2")
    before, *parts, after = pc.extract_regex(angles, _ANGLE).flatten()
    whole, minutes, seconds = map(plain_numbers, parts)
    signs = pc.match_substring_regex(pc.binary_join_element_wise(before, after, ""), "[-SWsw]")
    size = whole + np.nan_to_num(minutes) / 60 + np.nan_to_num(seconds) / 3600
    degrees[odd] = np.where(floats(signs) == 1, -size, size)
    return degrees


def to_amounts(values: pa.Array, decimal: str | None, column: str) -> np.ndarray:
    """Counts, NaN where unreadable. Without a known `decimal` mark, 1,234 and 1.234 are refused."""
    if _is_number(values):
        return floats(values)
    text = to_text(values)
    if (quick := try_cast(text, pa.float64() if decimal == "." else pa.int64())) is not None:
        return floats(quick)
    text = pc.replace_substring_regex(pc.utf8_normalize(text, "NFKC"), r"[\s\pZ'’]", "")
    if decimal is None:
        doubtful = text.filter(pc.match_substring_regex(text, r"^[1-9]\d{0,2}[.,]\d{3}$"))
        if len(doubtful):
            raise InputError(
                f"counts like 1{doubtful[0].as_py()[-4]}234 in {column} could be fractions or "
                "thousands: name the decimal mark with --decimal . or --decimal ,"
            )
    for mark in [decimal] if decimal else ".,":
        ungrouped = pc.replace_substring(text, "," if mark == "." else ".", "")
        text = pc.if_else(pc.match_substring_regex(text, _GROUPED[mark]), ungrouped, text)
    return plain_numbers(pc.replace_substring(text, ",", "."))


def decimal_mark(
    coordinates: Iterable[pa.Array], amounts: Iterable[pa.Array], delimiter: str | None
) -> str | None:
    """The decimal mark that a sample of the numbers shows, or that the delimiter implies."""
    for columns, pattern in ((amounts, r"(^0|\d{4})M\d+$|M(\d\d?|\d{4,})$"), (coordinates, r"M\d")):
        for values in filter(is_text, columns):
            for mark in ",.":
                if pc.match_substring_regex(values, pattern.replace("M", f"[{mark}]")).true_count:
                    return mark
    return None if delimiter in (";", "\t") else "."


def _is_number(values: pa.Array) -> bool:
    kind = values.type
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
