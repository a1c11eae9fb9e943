import json
import tomllib

import pytest

from motewise_sink.config.site_file import site_of
from motewise_sink.sink import site_adapters
from motewise_sink.store import Store
from support.gateway import T0, Rig


class WiredRig(Rig):
    """A connected gateway with the adapters that its site asks for, in virtual time."""

    def __init__(self, text, folder, now):
        site = site_of(tomllib.loads(text), folder)
        super().__init__(site, Store(site.store.path), now)
        for adapter in site_adapters(self.gateway):
            self.gateway.attach(adapter)
        self.gateway.connected(now)
        self.wait()

    def say(self, topic, payload, retained=False):
        if not isinstance(payload, bytes):
            payload = (payload if isinstance(payload, str) else json.dumps(payload)).encode()
        self.gateway.receive(topic, payload, self.now, retained)
        self.wait(0.01)

    def run(self, seconds, step_s=10):
        for _ in range(round(seconds / step_s)):
            self.wait(step_s)

    def readings(self, source=0):
        return {k: v for k, v in self.status().sources[source].readings.items() if v is not None}

    def is_dead(self):
        """By the answer for a tick that starts after now."""
        self.run(3 * self.site.zones["hall"].tick_s)
        return bool(self.status().answer.dead)


@pytest.fixture
def start(tmp_path):
    """Each call stops the last gateway, and starts one on the same store `away_s` later."""
    rigs = []

    def start(text, away_s=0):
        if rigs:
            rigs[-1].gateway.commit(rigs[-1].now)
            rigs[-1].store.close()
        rigs.append(WiredRig(text, tmp_path, (rigs[-1].now if rigs else T0) + away_s))
        return rigs[-1]

    yield start
    if rigs:
        rigs[-1].store.close()
