"""Makes `time.sleep_ms` rest: in the wasm build it spins."""

import time

import js

time.sleep_ms = js.Function(
    "ms", "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms)"
)
