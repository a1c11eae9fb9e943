"""Run a benchmark. With --check, exit 1 when a goal is missed."""
