"""Finds a site's broker, or runs it."""

import errno
import secrets
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager

from paho.mqtt.client import Client

from motewise.core.errors import InputError
from motewise_sink.config import BrokerConfig, Site, rights
from motewise_sink.config.addresses import is_loopback
from motewise_sink.runtime.mosquitto import ChildMosquitto, require_mosquitto

OWN_LOGIN = "motewise.self"  # lasts one run, for a site that gives its sink no login
PORT_WAIT_S = 2  # for the Mosquitto of a sink that was just killed


@contextmanager
def site_broker(site: Site, client: Client) -> Iterator[tuple[str, int]]:
    """The broker's address, running one if the site names none. `client` is the sink's."""
    config = site.broker
    if config.host is not None:
        yield config.address
        return
    listener = own_listener(config)
    port = listener.getsockname()[1]
    if config.logins_file is None:
        from motewise_sink.runtime.trial_broker import trial_broker  # amqtt is slow to import

        with listener, trial_broker(listener):
            yield config.address[0], port
        return
    listener.close()  # Mosquitto opens its own
    logins = rights.read_logins(config.logins_file, site.root)
    if not config.username:
        own = logins[OWN_LOGIN] = rights.Login(secrets.token_hex(), rights.Rights())
        client.username_pw_set(OWN_LOGIN, own.password)
    folder = site.store.path.with_name(site.store.path.name + "-broker")
    with ChildMosquitto(folder, config.listen, port, logins):
        yield config.address[0], port


def own_listener(config: BrokerConfig) -> socket.socket:
    """Take the port of the sink's own broker, or raise whatever would keep it from starting."""
    if config.logins_file:
        require_mosquitto()
    elif not is_loopback(config.listen):
        raise InputError(
            f"the sink's own broker listens on {config.listen!r} only with logins;"
            " set broker.logins_file, which `motewise init` writes"
        )
    family = socket.AF_INET6 if ":" in config.listen else socket.AF_INET
    give_up = time.monotonic() + PORT_WAIT_S
    while True:
        try:
            return socket.create_server((config.listen, config.tcp_port), family=family)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise InputError(
                    f"the sink's own broker cannot listen on {config.listen}:{config.tcp_port}:"
                    f" {error.strerror}; change broker.listen or broker.port"
                ) from None
            if time.monotonic() > give_up:
                raise InputError(port_taken(config.tcp_port)) from None
            time.sleep(0.05)


def port_taken(port: int) -> str:
    return (
        f"port {port} is taken, and the sink's own broker needs it. If the Mosquitto service has"
        " it, run: sudo systemctl disable --now mosquitto. If another sink has it, stop that or"
        ' change broker.port. To use the broker that is there, set broker.host = "127.0.0.1"'
    )
