"""How a stored part holds its terms: in Zstandard frames, each a block of terms by their hashes.

A question about one term reads and checks one frame. docs/formats.md describes a frame's sections.
A Parquet table of the same entries took 1.6 times the space.
"""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
lazy from compression import zstd

import numpy as np

from spatialfocus.counts.entries import BY_TERM, Entries
from spatialfocus.counts.tally import USER_BUCKETS
from spatialfocus.runtime.container import Container, damaged
from spatialfocus.runtime.kernels import lean_kernel
from spatialfocus.text.hashes import hash_strings
from spatialfocus.text.utf8 import strings_from_buffers, utf8_buffers

SUFFIX = ".zst"
MOST_BLOCK_ENTRIES = 32_768  # on average
_LEVEL = 1
# Most entries are one user, and have a code: that user's bucket, plus _FIRST_TODAY if the daily
# count is 1 and not 0. The other entries are written out.
_FIRST_TODAY, _WRITTEN_OUT = USER_BUCKETS, 2 * USER_BUCKETS


def write_packed(part: Container, path: Path, *, with_hashes: bool) -> None:
    """Write a part's terms beside `path`, and the rest at it.

    Hashes take more space than terms do, and are needed only where terms are not as folded.
    """
    terms, hashes, starts, slots, counts, bits = (part.arrays[name] for name in BY_TERM)
    text, bounds = utf8_buffers(terms)
    sizes = np.array([np.diff(bounds), np.diff(starts)], np.uint32)
    gaps = np.diff(slots, prepend=slots[:1])
    gaps[starts[:-1]] = slots[starts[:-1]]
    codes = _codes(counts, bits)
    others = np.flatnonzero(codes == _WRITTEN_OUT)
    depth = (len(slots) // MOST_BLOCK_ENTRIES).bit_length()
    edges = np.array([block << 64 - depth for block in range(1 << depth)], np.uint64)
    cuts = np.append(hashes.searchsorted(edges), len(hashes))
    compressor = zstd.ZstdCompressor(
        options={
            zstd.CompressionParameter.compression_level: _LEVEL,
            zstd.CompressionParameter.checksum_flag: 1,
        }
    )
    blocks = []
    with path.with_suffix(SUFFIX).open("wb") as file:
        for first, stop in itertools.pairwise(cuts.tolist()):
            own = slice(starts[first], starts[stop])
            written_out = others[slice(*others.searchsorted([own.start, own.stop]))]
            sections = [
                *_planes(gaps[own]),
                codes[own],
                _planes(sizes[:, first:stop]),
                _planes(counts[:, written_out]),
                _planes(bits[:, written_out]),
                hashes[first : stop if with_hashes else first],
                text[bounds[first] : bounds[stop]],
            ]
            offset = file.tell()
            for section in sections:  # apart, so that each gets a Huffman code of its own
                file.write(compressor.compress(section.ravel().data, compressor.FLUSH_BLOCK))
            file.write(compressor.flush())
            sizes_of_block = stop - first, own.stop - own.start, len(written_out)
            blocks.append([offset, file.tell() - offset, *sizes_of_block])
    settings = {
        "counts": [counts.dtype.name, len(counts)],
        "bits": len(bits),
        "hashes": with_hashes,
    }
    arrays = {name: array for name, array in part.arrays.items() if name not in BY_TERM}
    arrays["blocks"] = np.array(blocks, np.int64)
    Container(part.kind, part.version, settings, arrays).write(path, compress=True)


def _codes(counts: np.ndarray, bits: np.ndarray) -> np.ndarray:
    is_one, codes = counts[-1] == 1, (counts[0] == 1) * np.uint8(_FIRST_TODAY)
    if len(bits):
        is_one &= bits[0] == bits[-1]
        codes += np.bitwise_count(bits[0] - np.uint32(1))
    return np.where(is_one, codes, np.uint8(_WRITTEN_OUT))


def _planes(numbers: np.ndarray) -> np.ndarray:
    """All first bytes, then all second bytes, and so on, which compress far better."""
    return np.ascontiguousarray(numbers.ravel().view(np.uint8).reshape(-1, numbers.itemsize).T)


def _from_planes(planes: np.ndarray, dtype: Any) -> np.ndarray:
    return planes.reshape(np.dtype(dtype).itemsize, -1).T.ravel().view(dtype)


@dataclass(frozen=True)
class Packed:
    """Each of `blocks` has its frame's offset and size, its terms, entries and written-out ones."""

    path: Path
    blocks: list[list[int]]
    settings: Mapping[str, Any]

    @classmethod
    def beside(cls, path: Path, part: Container) -> Packed:
        return cls(path.with_suffix(SUFFIX), part.arrays["blocks"].tolist(), part.settings)

    def between(self, lowest: int, highest: int, hourly: bool) -> Entries:
        blocks = range(self._block_of(lowest), self._block_of(highest) + 1)
        return Entries.join([self._read(one, hourly) for one in blocks]).between(lowest, highest)

    def find(self, hashes: np.ndarray, hourly: bool) -> Entries:
        blocks = sorted(set(map(self._block_of, hashes.tolist()))) or [0]
        return Entries.join([self._read(block, hourly).find(hashes) for block in blocks])

    def _block_of(self, term_hash: int) -> int:
        return term_hash * len(self.blocks) >> 64

    def _read(self, block: int, hourly: bool) -> Entries:
        offset, size, term_count, entry_count, other_count = self.blocks[block]
        try:
            with self.path.open("rb", buffering=0) as file:
                file.seek(offset)
                content = np.frombuffer(zstd.decompress(file.read(size)), np.uint8)
        except (OSError, zstd.ZstdError) as error:
            raise damaged(self.path) from error
        (dtype, count_rows), ways = self.settings["counts"], self.settings["bits"]
        ends = itertools.accumulate(
            [
                *(0, 5 * entry_count, 8 * term_count),
                np.dtype(dtype).itemsize * count_rows * other_count,
                4 * ways * other_count,
                8 * term_count * self.settings["hashes"],
                len(content),
            ]
        )
        planes, sizes, other_counts, other_bits, hashes, text = (
            content[first:stop] for first, stop in itertools.pairwise(ends)
        )
        bounds, starts = running = np.zeros((2, term_count + 1), np.int64)
        np.cumsum(_from_planes(sizes, np.uint32).reshape(2, term_count), 1, out=running[:, 1:])
        terms = strings_from_buffers(text.copy(), bounds)
        slots, counts = np.empty(entry_count, np.int32), np.empty(entry_count)
        bits = np.empty((ways, entry_count), np.uint32)
        other_counts = _from_planes(other_counts, dtype).reshape(count_rows, other_count)
        _unpack(
            starts,
            planes.reshape(5, entry_count),
            other_counts[-1 if hourly else 0].astype(float),
            _from_planes(other_bits, np.uint32).reshape(ways, other_count).copy(),
            hourly and count_rows > 1,
            slots,
            counts,
            bits,
        )
        hashes = hashes.copy().view(np.uint64) if self.settings["hashes"] else hash_strings(terms)
        return Entries(terms, hashes, starts, slots, counts, bits)


@lean_kernel
def _unpack(
    starts: np.ndarray,
    planes: np.ndarray,
    other_counts: np.ndarray,
    other_bits: np.ndarray,
    hourly: bool,
    slots: np.ndarray,
    counts: np.ndarray,
    bits: np.ndarray,
) -> None:
    other = 0
    for term in range(len(starts) - 1):
        slot = 0
        for entry in range(np.uint64(starts[term]), np.uint64(starts[term + 1])):
            for byte in range(4):
                slot += np.int64(planes[byte, entry]) << 8 * byte  # type: ignore[assignment]
            slots[entry] = slot
    codes = planes[4]
    for entry in range(len(codes)):
        counts[entry] = hourly | (codes[entry] >= _FIRST_TODAY)
    for way in range(len(bits)):
        for entry in range(len(codes)):
            bits[way, entry] = 1 << (codes[entry] & USER_BUCKETS - 1)
    for entry in range(len(codes)):
        if codes[entry] == _WRITTEN_OUT:
            counts[entry] = other_counts[other]
            for way in range(len(bits)):
                bits[way, entry] = other_bits[way, other]
            other += 1
