"""One zone as it runs: aligning its sources, answering each tick, and asking for training."""
