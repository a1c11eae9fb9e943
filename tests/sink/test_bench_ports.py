"""A port for a benchmark or a test is not lost before its server takes it."""

import socket
from pathlib import Path

import pytest

from motewise_tools.bench import ports
from motewise_tools.bench.ports import HOST, free_port


def test_no_outgoing_connection_can_be_lent_the_port_or_the_next():
    lent_from = int(Path("/proc/sys/net/ipv4/ip_local_port_range").read_text().split()[0])
    assert free_port() + 1 < lent_from


def test_a_port_that_was_given_is_not_given_again_but_can_be_served(monkeypatch):
    monkeypatch.setattr(ports, "PORTS", range(port := free_port(), port + 1))
    with pytest.raises(OSError, match="no port"):
        free_port()
    socket.create_server((HOST, port)).close()


def test_a_port_is_passed_over_while_the_next_is_taken(monkeypatch):
    port = free_port()
    ports._claims.pop().close()
    monkeypatch.setattr(ports, "PORTS", range(port, port + 1))
    with socket.create_server((HOST, port + 1)), pytest.raises(OSError, match="no port"):
        free_port()
    assert free_port() == port
