"""Python's collector of cycles, set for a process that is a sink and nothing else."""

import gc

# paho leaves a cycle for each message, which is cheapest to free while it is in the cache.
THRESHOLDS = 2000, 50


def set_aside() -> None:
    """Leave what now exists out of collections, or each would walk the models and delay answers."""
    gc.freeze()
    gc.set_threshold(*THRESHOLDS)


def collect_set_aside() -> None:
    """After a reload. Zones hold cycles, so those that it replaced would stay for ever."""
    if gc.get_freeze_count():
        gc.unfreeze()
        gc.collect()
        gc.freeze()
