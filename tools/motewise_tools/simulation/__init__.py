"""Real nodes on a laptop. `scene`, `building`, `faults`, `fleet` and `labels` do no I/O."""
