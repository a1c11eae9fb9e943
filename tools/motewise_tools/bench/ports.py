"""Loopback ports that stay free until a server takes them, and while it restarts."""

import socket
from collections import deque
from contextlib import ExitStack, suppress
from random import SystemRandom

HOST = "127.0.0.1"
# Systems lend higher ports to any outgoing connection. `init` takes the next port for TLS.
PORTS = range(20_000, 32_000, 2)
CLAIMS_KEPT = 64

_claims: deque[ExitStack] = deque()


def free_port() -> int:
    """The port after it is free too."""
    for port in SystemRandom().sample(PORTS, min(len(PORTS), 100)):
        with suppress(OSError), ExitStack() as claim:
            # Its UDP namesake keeps other callers, in any process, off the port.
            claim.enter_context(socket.socket(type=socket.SOCK_DGRAM)).bind((HOST, port))
            for one in (port, port + 1):
                socket.create_server((HOST, one)).close()
            _claims.append(claim.pop_all())
            if len(_claims) > CLAIMS_KEPT:
                _claims.popleft().close()
            return port
    raise OSError(f"no port from {PORTS.start} to {PORTS.stop} is free on {HOST}")
