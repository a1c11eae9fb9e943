"""The sink's logic, with no socket and no clock."""

from motewise_sink.gateway.core import Gateway

__all__ = ["Gateway"]
