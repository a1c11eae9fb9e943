"""Finds a site's broker, or runs it."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager

from paho.mqtt.client import Client

from motewise_sink.config import Site, rights

OWN_LOGIN = "motewise.self"  # lasts one run, for a site that gives its sink no login


@contextmanager
def site_broker(site: Site, client: Client) -> Iterator[tuple[str, int]]:
    """The broker's address, running our own if the site names none. `client` is the sink's."""
    config = site.broker
    if config.host is not None:
        yield config.host, config.tcp_port
        return
    from motewise_sink.runtime.broker import EmbeddedBroker  # amqtt is slow to import

    logins = rights.read_logins(config.logins_file, site.root) if config.logins_file else None
    if logins is not None and not config.username:
        own = logins[OWN_LOGIN] = rights.Login(secrets.token_hex(), rights.Rights())
        client.username_pw_set(OWN_LOGIN, own.password)
    with EmbeddedBroker(config.listen, config.tcp_port, logins) as embedded:
        yield config.address[0], embedded.port
