"""Joins the optional parts of a sink to its config: the broker, adapters and services."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from paho.mqtt.client import Client

from motewise.core.errors import InputError
from motewise_sink.adapter import Adapter
from motewise_sink.config import Site
from motewise_sink.gateway import Gateway

if TYPE_CHECKING:
    from motewise_sink.sink import Sink


@contextmanager
def broker(site: Site, client: Client) -> Iterator[tuple[str, int]]:
    """The broker's address, running our own if the site names none. `client` is the sink's."""
    config = site.broker
    if config.host is not None:
        yield config.host, config.tcp_port
        return
    if config.logins_file:
        raise InputError("broker.logins_file is not supported by this sink")
    from motewise_sink.broker import EmbeddedBroker  # amqtt is slow to import

    with EmbeddedBroker(host=config.listen, port=config.tcp_port) as embedded:
        yield config.listen, embedded.port


def adapters(gateway: Gateway) -> Iterable[Adapter]:
    """The adapters that the site asks for."""
    return ()


@contextmanager
def services(sink: "Sink") -> Iterator[dict[str, Any]]:
    """What runs beside the gateway, by name. It starts after the gateway and ends before it."""
    yield {}
