"""Seeded damage to valid input, and caps on what reading it may cost."""

import os
import random
import time
import tracemalloc

from motewise.core.errors import InputError

EFFORT = int(os.environ.get("MOTEWISE_FUZZ_EFFORT", "1"))  # multiplies the rounds
MAX_CPU_S = 30  # a hang, not slowness: a case may have to compile a kernel
MAX_BYTES = 64 << 20
ODD_BYTES = [b"\x00", b"\xff" * 4, b"\x7f\xff\xff\xff", b"\xff\xff\xff\x7f", b"\x80", b"\x01"]
ODD_TEXT = [
    *(bytes([mark]) for mark in b"\"',;\t\n\r {}[]:\\-.%@#?|"),
    *(b"1e999", b"9" * 400, b"-1", b"null", b"true", b"NaN", b"[" * 500, b"\\ud800", b"\\u0000"),
]


def mutated(data, rng, odd=ODD_BYTES, keep_length=False):
    for _ in range(rng.choice([1, 1, 2, 4])):
        # Headers and tails hold the sizes, so they get more than their share.
        near = rng.randrange(min(len(data), 200) + 1)
        at = rng.choice([near, len(data) - near, rng.randrange(len(data) + 1)])
        start = rng.randrange(len(data) + 1)
        piece = rng.choice([b"", rng.randbytes(1), data[start : start + 20], *rng.sample(odd, 3)])
        lost = len(piece) if keep_length else rng.choice([0, 0, 1, 1, len(piece), 20, len(data)])
        data = data[:at] + piece + data[at + lost :]
    return data


def fuzz(read, make, rounds):
    """`read` must take each case or raise InputError. Returns how many it took."""
    taken = 0
    for seed in range(rounds * EFFORT):
        case, began = make(random.Random(seed)), time.process_time()
        tracemalloc.start()
        try:
            read(case)
            taken += 1
        except InputError:
            pass
        except BaseException as error:
            error.add_note(f"seed {seed}: {case!r:.1000}")
            raise
        finally:
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
        assert peak < MAX_BYTES and time.process_time() - began < MAX_CPU_S, f"seed {seed}"
    return taken
