"""Real nodes on a laptop. Scenes, faults and the fleet do no I/O, so they run in virtual time."""
