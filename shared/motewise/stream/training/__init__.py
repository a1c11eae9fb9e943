"""Learns a zone's models from its past. It is slow, so the sink runs it apart."""
