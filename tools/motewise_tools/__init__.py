"""The command line, tables, simulator, flashing and benchmarks."""
