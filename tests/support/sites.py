"""Sites as `motewise init` writes them, on loopback and a free port, and commands run on them."""

import subprocess
import sys
from contextlib import contextmanager

from motewise_sink.config.logins import read_logins
from motewise_sink.config.site_file import load_site
from motewise_tools.bench.mosquitto import Mosquitto
from motewise_tools.bench.ports import HOST, free_port
from motewise_tools.site.setup.initialise import set_up
from support.gateway import frame
from support.sink import Observer

MOTEWISE = [sys.executable, "-m", "motewise_tools"]


def motewise(*words, **options):
    command = [*MOTEWISE, *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, timeout=240, **options)


def new_site(folder, zones=("hall=empty,busy",), nodes=("a", "b"), devices=(), **broker):
    """Its page has a free port too, and it commits quickly."""
    ports = {"port": free_port(), "tls_port": free_port()}
    set_up(folder, zones, nodes, {"listen": HOST} | ports | broker, devices=devices)
    edit(folder / "site.toml", "port = 8480", "port = 0")
    edit(folder / "site.toml", "[store]\n", "[store]\ncommit_s = 0.05\n")
    edit(folder / "site.toml", "version = 1\n", "version = 1\ntrust_clock = true\n")
    return load_site(folder)


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def client(site, user, filters=("#",)):
    password = read_logins(site.broker.logins_file)[user].password
    return Observer(*site.broker.address, filters, login=(user, password))


def is_confirmed(node, seq, name="a"):
    node.client.publish(f"motewise/node/{name}/up/frame", frame(seq))
    acks = node.messages(f"motewise/node/{name}/down/ack")
    return any(first <= seq <= last for ack in acks for first, last in ack["seqs"])


@contextmanager
def site_mosquitto(folder):
    """Mosquitto, run on the site's own mosquitto.conf as it stands."""
    broker = Mosquitto(folder)
    broker.port = load_site(folder).broker.port
    broker._command[-1] = str(folder / "mosquitto" / "mosquitto.conf")
    with broker:
        yield broker
