"""Runs a fleet against a gateway in virtual time, with no broker between them."""

from motewise_sink.gateway import Gateway
from motewise_tools.simulation.fleet import Fleet

LATENCY_S = 0.01


class VirtualNetwork:
    def __init__(self, fleet: Fleet, gateway: Gateway, now: float) -> None:
        self.now = now
        self._fleet, self._gateway = fleet, gateway
        for name in fleet.nodes:
            fleet.connected(name, now)

    def run(self, seconds: float) -> None:
        fleet, gateway, end = self._fleet, self._gateway, self.now + seconds
        while self.now < end:
            for _, topic, payload in fleet.advance(self.now):
                gateway.receive(topic, payload, self.now)
            for topic, payload, _ in gateway.advance(self.now):
                fleet.receive(topic, payload, self.now)
            self.now = min(max(min(fleet.due, gateway.due), self.now + LATENCY_S), end)
