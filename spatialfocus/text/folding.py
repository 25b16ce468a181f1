"""One spelling for each text: without the marks that readers do not see, NFKC, then case folded."""

import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spatialfocus.runtime.container import as_arrow
from spatialfocus.runtime.kernels import lean_kernel
from spatialfocus.text.utf8 import as_strings, decode_character, utf8_buffers

_CODE_POINTS = 0x110000
_ATTACHED = {"Extend", "SpacingMark", "V", "T", "ZWJ"}
# These are RE2 patterns. Joiners, and the tags that spell Scotland's flag, are not among the first.
_INVISIBLE = (
    r"[^\P{Cf}\x{200c}\x{200d}\x{e0020}-\x{e007f}]"
    r"|[\x{34f}\x{3164}\x{fe00}-\x{fe0f}\x{e0100}-\x{e01ef}]"
)
_JOINERS = r"[\x{200c}\x{200d}]+"
_INDIC = r"\x{900}-\x{dff}"
# Arabic and its neighbours, the scripts of India, Myanmar, Khmer, Mongolian, and emoji.
_JOINING = rf"\x{{600}}-\x{{8ff}}{_INDIC}\p{{Myanmar}}\p{{Khmer}}\p{{Mongolian}}\p{{So}}"
_JOINING += r"\x{1f000}-\x{1faff}"
_BEFORE_FOLDING = {
    _INVISIBLE: "",
    "[™℠®©]": " ",
    rf"(^|[^{_JOINING}]){_JOINERS}": r"\1",
    rf"([^{_INDIC}]){_JOINERS}($|[^{_JOINING}\pS])": r"\1\2",  # only Indic words can end in one
}
# What NFKC and case folding leave in two spellings, or take apart though readers would not.
_AFTER_FOLDING = {"\u2019": "'", "i\u0307": "i", "\u0e4d\u0e32": "\u0e33", "\u0ecd\u0eb2": "\u0eb3"}


def fold(strings: pa.Array) -> pa.Array:
    """Fold large strings.

    >>> fold(pa.array(["CAFE\u0301 Straße", "\u200eFen\u200dway"], pa.large_string())).tolist()
    ['café strasse', 'fenway']
    """
    strings = pc.ascii_lower(strings)
    if not pc.string_is_ascii(strings).false_count:
        return strings
    # Python holds the GIL, so it gets only the few strings that have a character which can change.
    seen, changing = np.zeros(_CODE_POINTS, bool), np.empty(len(strings), bool)
    _find_characters(*utf8_buffers(strings), seen, seen, changing)
    codes = np.flatnonzero(seen)
    can_change = np.zeros(_CODE_POINTS, bool)
    can_change[codes] = _can_change(list(map(chr, codes.tolist())))
    _find_characters(*utf8_buffers(strings), can_change, seen, changing)
    encoded = strings.filter(chosen := as_arrow(changing)).dictionary_encode()
    return pc.replace_with_mask(strings, chosen, _fold(encoded.dictionary).take(encoded.indices))


def _fold(strings: pa.Array) -> pa.Array:
    texts = _replace(strings, _BEFORE_FOLDING).tolist()
    folded = pa.array([unicodedata.normalize("NFKC", t).casefold() for t in texts], strings.type)
    return _replace(folded, _AFTER_FOLDING)


def _can_change(characters: list[str]) -> list[bool]:
    """A character changes alone, or together with the one before it, whose grapheme it is in."""
    folded = _fold(as_strings(characters)).tolist()
    return [
        one != alone or unicodedata.grapheme_cluster_break(one) in _ATTACHED
        for one, alone in zip(characters, folded, strict=True)
    ]


@lean_kernel
def _find_characters(
    content: np.ndarray, bounds: np.ndarray, wanted: np.ndarray, seen: np.ndarray, found: np.ndarray
) -> None:
    """Mark the characters beyond ASCII as `seen`, and find the strings with any of the `wanted`."""
    for string in range(len(found)):
        at, has_any = bounds[string], False
        while at < bounds[string + 1]:
            code, at = decode_character(content, at)
            if code >= 0x80:
                has_any |= wanted[code]
                seen[code] = True
        found[string] = has_any


def _replace(strings: pa.Array, replacements: dict[str, str]) -> pa.Array:
    """Make each replacement in turn, in just the few strings that need any."""
    chosen = pc.match_substring_regex(strings, "|".join(replacements))
    if not chosen.true_count:
        return strings
    replaced = strings.filter(chosen)
    for pattern, replacement in replacements.items():
        replaced = pc.replace_substring_regex(replaced, pattern, replacement)
    return pc.replace_with_mask(strings, chosen, replaced)
