"""The live page, the JSON API, the metrics and the health endpoint."""

from motewise_sink.web.api import Switches
from motewise_sink.web.server import WebServer

__all__ = ["Switches", "WebServer"]
