"""Starts the node."""
