"""Starts the node. Ctrl-C stops it and gives the REPL."""

from motewise_node.start import run

run()
