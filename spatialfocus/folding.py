"""One spelling for each text: NFKC, then case folding.

`fold_text` is the definition. Most characters fold the same whatever is next to them, so `fold`
looks those up in a table, and leaves to Python only the texts where neighbours may interact.
"""

import functools
import re
import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spatialfocus.parallel import lean_kernel
from spatialfocus.storage import as_arrow
from spatialfocus.utf8 import decode_character, rewrite, strings_from_buffers, utf8_buffers

# What NFKC and case folding leave in two spellings, or take apart though readers would not.
_RESPELLINGS = {
    "\u2019": "'",
    "i\u0307": "i",
    "\u0e4d\u0e32": "\u0e33",
    "\u0ecd\u0eb2": "\u0eb3",
    "\ufe0f": "",
    "\u00ad": "",
}
_RESPELLING = re.compile("|".join(_RESPELLINGS))

# Fewer texts than this are not worth loading the kernel for.
_FEW = 32

# A row of the table: its state, the combining classes at both ends of the character's
# decomposition, and the length and bytes of what it folds to. Rows are filled as they are needed.
_STATE, _FIRST_CLASS, _LAST_CLASS, _LENGTH, _BYTES = range(5)
_UNSEEN, _ALONE, _IN_CONTEXT = range(3)
_MOST_BYTES = 8
_TABLE = np.zeros((0x110000, _BYTES + _MOST_BYTES), np.uint8)


def fold_text(text: str) -> str:
    """Fold one text.

    >>> fold_text("CAFE\u0301 Straße") == "café strasse"
    True
    """
    folded = unicodedata.normalize("NFKC", text).casefold()
    return _RESPELLING.sub(lambda match: _RESPELLINGS[match[0]], folded)


def fold(strings: pa.Array) -> pa.Array:
    """`fold_text` of each large string, after its ASCII letters are put in lower case."""
    strings = pc.ascii_lower(strings)
    left = pc.invert(pc.string_is_ascii(strings))
    if left.true_count > _FEW:
        strings, left = _fold_by_table(strings)
    return rewrite(strings, left, lambda texts: list(map(fold_text, texts)))


def _fold_by_table(strings: pa.Array) -> tuple[pa.Array, pa.Array]:
    """The folded strings, and which of them were left as they were, for Python to fold."""
    content, bounds = utf8_buffers(strings)
    size = bounds[-1] - bounds[0]
    # A character of two bytes may grow fourfold, but memory that is not written costs nothing.
    folded, ends = np.empty(4 * size + _MOST_BYTES, np.uint8), np.zeros(len(bounds), np.int64)
    left, unseen = np.empty(len(strings), bool), np.empty(size // 2, np.int32)
    while count := _look_up(content, bounds, _TABLE, folded, ends, left, unseen):
        for code in np.unique(unseen[:count]).tolist():
            _describe(chr(code), _TABLE[code])
    return strings_from_buffers(folded[: ends[-1]], ends), as_arrow(left)


def _describe(character: str, row: np.ndarray) -> None:
    parts, folded = unicodedata.normalize("NFKD", character), fold_text(character).encode()
    starts_respelling = parts[-1] in "\u0e4d\u0ecd"
    if parts[0] in _joining_characters() or starts_respelling or len(folded) > _MOST_BYTES:
        row[_STATE] = _IN_CONTEXT
        return
    classes = unicodedata.combining(parts[0]), unicodedata.combining(parts[-1])
    row[_FIRST_CLASS : _BYTES + len(folded)] = *classes, len(folded), *folded
    row[_STATE] = _ALONE  # last, since other threads may be reading


@functools.cache
def _joining_characters() -> frozenset[str]:
    """Those that can compose with the character before."""
    decompositions = map(unicodedata.decomposition, map(chr, range(0x20000)))
    pairs = (parts.split() for parts in decompositions if " " in parts and parts[0] != "<")
    hangul = map(chr, range(0x1160, 0x1200))
    return frozenset([*(chr(int(second, 16)) for _, second in pairs), *hangul])


@lean_kernel
def _look_up(
    content: np.ndarray,
    bounds: np.ndarray,
    table: np.ndarray,
    folded: np.ndarray,
    ends: np.ndarray,
    left: np.ndarray,
    unseen: np.ndarray,
) -> int:
    """Fill `folded`, `ends` and `left`. They count only if no character was put in `unseen`."""
    end = count = 0
    for text in range(len(bounds) - 1):
        at, stop, last_class, alone = bounds[text], bounds[text + 1], 0, True
        while at < stop:
            code, at = decode_character(content, at)
            if code < 0x80:
                folded[end], last_class = code, 0
                end += 1
            elif table[code, _STATE] == _UNSEEN:
                unseen[count] = code
                count += 1
            else:
                out_of_order = 0 < table[code, _FIRST_CLASS] < last_class
                alone &= table[code, _STATE] == _ALONE and not out_of_order
                last_class = table[code, _LAST_CLASS]
                for byte in range(table[code, _LENGTH]):
                    folded[end] = table[code, _BYTES + byte]
                    end += 1
        if not alone:
            end = ends[text]
            for at in range(bounds[text], stop):
                folded[end] = content[at]
                end += 1
        ends[text + 1], left[text] = end, not alone
    return count
