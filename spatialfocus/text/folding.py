"""One spelling for each text: without the marks that readers do not see, NFKC, then case folded."""

import unicodedata

import pyarrow as pa
import pyarrow.compute as pc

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
    beyond_ascii = pc.invert(pc.string_is_ascii(strings))
    if not beyond_ascii.true_count:
        return strings
    encoded = strings.filter(beyond_ascii).dictionary_encode()
    texts = _replace(encoded.dictionary, _BEFORE_FOLDING).tolist()
    folded = pa.array([unicodedata.normalize("NFKC", t).casefold() for t in texts], strings.type)
    folded = _replace(folded, _AFTER_FOLDING)
    return pc.replace_with_mask(strings, beyond_ascii, folded.take(encoded.indices))


def _replace(strings: pa.Array, replacements: dict[str, str]) -> pa.Array:
    """Make each replacement in turn, in just the few strings that need any."""
    chosen = pc.match_substring_regex(strings, "|".join(replacements))
    if not chosen.true_count:
        return strings
    replaced = strings.filter(chosen)
    for pattern, replacement in replacements.items():
        replaced = pc.replace_substring_regex(replaced, pattern, replacement)
    return pc.replace_with_mask(strings, chosen, replaced)
