"""Learns a zone's models from its labelled past. It is slow, so the sink runs it apart."""

from motewise.stream.training.trainer import train

__all__ = ["train"]
