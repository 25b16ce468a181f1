"""Damaged copies of every sample give rows or a clear error, within bounds on time and memory."""

import contextlib
import faulthandler
import os
import random
import resource
import sys

import pytest

from spatialfocus import InputError
from spatialfocus.reading import ReadOptions, open_rows
from tests.reading.samples import LOG
from tests.reading.test_sources import EXPORTS
from tests.reading.test_spellings import SPELLINGS

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 4))
SECONDS, MORE_BYTES = 120, 1 << 30  # for each input, of which a first may compile kernels
SAMPLES = EXPORTS | SPELLINGS
SAMPLES |= {
    "no header": LOG.to_csv(index=False, header=False),
    "years": "state,year,month,term,count\nOH,1999,1,a,5\nUT,2000,Feb,b,6\nOH,2000,3,b,7\n",
    "trends": "Category: All\n\nRegion,a: (2025),b: (2025)\nOhio,70%,30%\nUtah,<1%,\nIowa,,\n",
}
PIECES = [*(bytes([byte]) for byte in b'"\\\n\r\t,;:[]{}%#?&=-. 0\0\xff'), b"null", b"1e999", b"[]"]
PIECES += [
    b'"' * 999,
    b"[" * 9999,
    b"9" * 400,
    b"\\ud83d",
    b"%ff",
    b"#Fields:\n",
    b"{}",
    "é٣".encode(),
]


def damage(content, rng):
    data = bytearray(content.encode() if isinstance(content, str) else content)
    for _ in range(rng.choice([1, 2, 8])):
        at = int(len(data) * rng.random() ** rng.choice([1, 4]))  # headers more often
        match rng.randrange(6):
            case 0:
                del data[at : at + rng.choice([1, 5, 100, len(data)])]
            case 1:
                data[at:at] = data[rng.randrange(len(data) + 1) :][:200]
            case 2:
                data = data.replace(
                    data[at : at + rng.randint(1, 4)] or b"a", rng.choice(PIECES)[:9]
                )
            case _:
                data[at : at + rng.randrange(3)] = rng.choice(PIECES)
    return bytes(data)


def peak_bytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << (
        0 if sys.platform == "darwin" else 10
    )


@pytest.mark.parametrize("name", SAMPLES)
def test_damage_gives_rows_or_a_clear_error(name, save, database):
    before = peak_bytes()
    for seed in range(ROUNDS):
        path = save(damage(SAMPLES[name], random.Random(f"{name} {seed}")), name)
        faulthandler.dump_traceback_later(SECONDS, exit=True, file=sys.__stderr__)
        try:
            with contextlib.suppress(InputError):
                for batch in open_rows(path, ReadOptions(geoip=database, max_skipped=1)).batches():
                    batch.validate(full=True)
                    assert abs(batch["lat"].to_numpy()).max() <= 90, seed
                    assert abs(batch["lon"].to_numpy()).max() <= 180, seed
        finally:
            faulthandler.cancel_dump_traceback_later()
    assert peak_bytes() - before < MORE_BYTES
