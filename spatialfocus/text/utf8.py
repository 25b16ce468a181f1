"""Arrow strings, and their bytes for kernels."""

from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from spatialfocus.runtime.kernels import inline_kernel

type Texts = "pa.Array | pa.ChunkedArray | Iterable[str | None]"


def as_strings(texts: Texts) -> pa.Array:
    """Any collection of texts as one Arrow array, with missing texts empty."""
    if not isinstance(texts, pa.Array | pa.ChunkedArray):
        texts = pa.array(texts, pa.large_string(), from_pandas=True)
    strings = texts.cast(pa.large_string())
    if isinstance(strings, pa.ChunkedArray):
        strings = strings.combine_chunks()
    # Casting a slice leaves offsets that start above 0, with which Arrow's ascii_lower reads the
    # wrong bytes. Concatenating starts them afresh.
    if len(strings) and not strings.offset and np.frombuffer(strings.buffers()[1], np.int64, 1)[0]:
        strings = pa.concat_arrays([strings])
    return strings.fill_null("") if strings.null_count else strings


def utf8_buffers(strings: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The bytes of Arrow strings and where each starts and ends, for kernels. Nothing is copied."""
    strings = as_strings(strings)
    _, offsets, data = strings.buffers()
    bounds = np.frombuffer(offsets, np.int64, len(strings) + 1, strings.offset * 8)
    content = np.frombuffer(data or b"", np.uint8)
    # Kernels are compiled once per writability, so settle on one.
    bounds.flags.writeable = content.flags.writeable = False
    return content, bounds


def strings_from_buffers(content: np.ndarray, bounds: np.ndarray) -> pa.Array:
    """The inverse of `utf8_buffers`."""
    buffers = [None, pa.py_buffer(bounds), pa.py_buffer(content)]
    return pa.Array.from_buffers(pa.large_string(), len(bounds) - 1, buffers)


def rewrite(
    strings: pa.Array, chosen: pa.Array, function: Callable[[list[str]], list[str]]
) -> pa.Array:
    """Apply a slow Python function to just the strings that need it."""
    if not chosen.true_count:
        return strings
    rewritten = function(strings.filter(chosen).tolist())
    return pc.replace_with_mask(strings, chosen, pa.array(rewritten, strings.type))


@inline_kernel
def decode_character(content: np.ndarray, at: int) -> tuple[int, int]:
    """The code point that starts at byte `at` of valid UTF-8, and where the next one starts."""
    lead = np.int64(content[at])
    if lead < 0x80:
        return lead, at + 1  # type: ignore[return-value]
    width = 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4
    code = lead & (0x7F >> width)
    for following in range(at + 1, at + width):
        code = code << 6 | content[following] & 0x3F
    return code, at + width  # type: ignore[return-value]
