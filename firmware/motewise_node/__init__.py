"""The node firmware."""
