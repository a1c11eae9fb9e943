"""Joins the optional parts of a sink to its config: the broker, adapters and services."""

import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from paho.mqtt.client import Client

from motewise_sink import rights
from motewise_sink.adapter import Adapter
from motewise_sink.config import Site
from motewise_sink.devices.listener import Devices
from motewise_sink.gateway import Gateway
from motewise_sink.home_assistant.announcer import HomeAssistant, Withdrawal

if TYPE_CHECKING:
    from motewise_sink.sink import Sink

OWN_LOGIN = "motewise.self"  # lasts one run, for a site that gives its sink no login


@contextmanager
def broker(site: Site, client: Client) -> Iterator[tuple[str, int]]:
    """The broker's address, running our own if the site names none. `client` is the sink's."""
    config = site.broker
    if config.host is not None:
        yield config.host, config.tcp_port
        return
    from motewise_sink.broker import EmbeddedBroker  # amqtt is slow to import

    logins = rights.read_logins(config.logins_file, site.root) if config.logins_file else None
    if logins is not None and not config.username:
        own = logins[OWN_LOGIN] = rights.Login(secrets.token_hex(), rights.Rights())
        client.username_pw_set(OWN_LOGIN, own.password)
    with EmbeddedBroker(config.listen, config.tcp_port, logins) as embedded:
        yield config.address[0], embedded.port


def adapters(gateway: Gateway) -> Iterable[Adapter]:
    """The adapters that the site asks for."""
    site = gateway.site
    if any(zone.devices for zone in site.zones.values()):
        yield Devices(gateway)
    yield HomeAssistant(gateway) if site.home_assistant.enabled else Withdrawal(gateway)


@contextmanager
def services(sink: "Sink") -> Iterator[dict[str, Any]]:
    """What runs beside the gateway, by name. It starts after the gateway and ends before it."""
    if not sink.site.web.enabled:
        yield {}
        return
    from motewise_sink.web.server import WebServer  # only a sink with a page pays for this

    with WebServer(sink) as web:
        yield {"web": web}
