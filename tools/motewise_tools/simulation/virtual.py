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
        """Wake the nodes and the gateway whenever they have work."""
        end = self.now + seconds
        while self.now < end:
            self._carry_up()
            self._carry_down()
            due = min(self._fleet.due, self._gateway.due)
            self.now = min(max(due, self.now + LATENCY_S), end)

    def leap(self, seconds: float) -> None:
        """The gateway hears the nodes meanwhile, but is woken only at the end, which is quicker.

        Messages then pass both ways until there are none, so that a new model arrives whole.
        """
        end = self.now + seconds
        while (due := self._fleet.due) < end:
            self.now = max(self.now, due)
            self._carry_up()
        self.now = end
        self._carry_down()
        while self._carry_up():
            self._carry_down()

    def _carry_up(self) -> bool:
        sent = self._fleet.advance(self.now)
        for _, topic, payload in sent:
            self._gateway.receive(topic, payload, self.now)
        return bool(sent)

    def _carry_down(self) -> None:
        for topic, payload, _ in self._gateway.advance(self.now):
            self._fleet.receive(topic, payload, self.now)
