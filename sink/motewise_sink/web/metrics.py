"""A sink's status in Prometheus' text format."""

from collections.abc import Iterable, Iterator

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from motewise_sink.gateway.status import DROPPED, SiteStatus, SourceStatus, ZoneStatus

# A gauge's name, help and label names
_GAUGES = {
    "start_time_seconds": ("When the sink started", []),
    "connected": ("Whether the sink is connected to its broker", []),
    "clock_set": ("Whether the sink trusts its clock", []),
    "store_bytes": ("The room that the store uses", []),
    "alerts": ("Alerts that stand; the sink's own have no zone", ["zone"]),
    "answer_time_seconds": ("The start of the last tick that was answered", ["zone"]),
    "answer_probability": ("The probability of a class", ["zone", "class"]),
    "answer_in_set": ("Whether a class is in the answer's set", ["zone", "class"]),
    "answer_ignorance": ("The mass on no class in particular", ["zone"]),
    "answer_conflict": ("How far the sources deny the best class", ["zone"]),
    "model_version": ("The version of the models in use", ["zone"]),
    "source_up": ("Whether a source is online or asleep", ["zone", "source"]),
    "source_last_seen_seconds": ("When a source was last heard", ["zone", "source"]),
    "source_gaps": ("Channels that have no reading", ["zone", "source"]),
    "node_health_time_seconds": ("When a node last told its health", ["zone", "source"]),
    "node_rssi_dbm": ("The strength of a node's Wi-Fi signal", ["zone", "source"]),
    "node_heap_bytes": ("A node's free memory", ["zone", "source"]),
    "node_outbox_frames": ("Frames that wait on a node", ["zone", "source"]),
}

_Sample = tuple[str, list[str], float | None]


def exposition(status: SiteStatus) -> bytes:
    registry = CollectorRegistry()
    registry.register(_Collector(status))
    ProcessCollector(registry=registry)
    return generate_latest(registry)


class _Collector:
    def __init__(self, status: SiteStatus) -> None:
        self._status = status

    def collect(self) -> Iterable[Metric]:
        gauges = {
            name: GaugeMetricFamily(f"motewise_{name}", text, labels=labels)
            for name, (text, labels) in _GAUGES.items()
        }
        for name, labels, value in _site_samples(self._status):
            if value is not None:
                gauges[name].add_metric(labels, float(value))
        yield from gauges.values()
        dropped = CounterMetricFamily("motewise_dropped", "Messages dropped", labels=["cause"])
        for name, count in self._status.counters.items():
            if name in DROPPED:
                dropped.add_metric([name], count)
            else:
                yield CounterMetricFamily(f"motewise_{name}", f"{name} since the start", count)
        yield dropped


def _site_samples(status: SiteStatus) -> Iterator[_Sample]:
    yield "start_time_seconds", [], status.started
    yield "connected", [], status.connected
    yield "clock_set", [], status.clock_set
    yield "store_bytes", [], status.store_bytes
    yield "alerts", [""], len(status.alerts)
    for zone in status.zones.values():
        yield from _zone_samples(zone)
        for source in zone.sources:
            yield from _source_samples([zone.name, source.name], source)


def _zone_samples(zone: ZoneStatus) -> Iterator[_Sample]:
    yield "alerts", [zone.name], len(zone.alerts)
    yield "model_version", [zone.name], zone.model_version
    if answer := zone.answer:
        yield "answer_time_seconds", [zone.name], answer.at
        yield "answer_ignorance", [zone.name], answer.ignorance
        yield "answer_conflict", [zone.name], answer.conflict
        for name, probability in answer.proba.items():
            yield "answer_probability", [zone.name, name], probability
            yield "answer_in_set", [zone.name, name], name in answer.classes


def _source_samples(labels: list[str], source: SourceStatus) -> Iterator[_Sample]:
    is_up = source.state in ("online", "asleep")
    yield "source_up", labels, None if source.state == "unreachable" else is_up
    yield "source_last_seen_seconds", labels, source.last_seen
    yield "source_gaps", labels, sum(value is None for value in source.readings.values())
    yield "node_outbox_frames", labels, source.waiting
    yield "node_health_time_seconds", labels, source.health_at
    if is_up and (health := source.health):
        yield "node_rssi_dbm", labels, health.rssi
        yield "node_heap_bytes", labels, health.heap
