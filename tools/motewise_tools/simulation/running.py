"""A run of `motewise simulate`, from the first connection to the summary."""

import time
from collections.abc import Mapping, Sequence

from motewise_sink.config import Site
from motewise_tools.simulation.faults import Faults
from motewise_tools.simulation.fleet import Fleet
from motewise_tools.simulation.labels import Labeller
from motewise_tools.simulation.live import LiveFleet
from motewise_tools.simulation.scene import Scene
from motewise_tools.simulation.stopping import Stop
from motewise_tools.simulation.target import clients_for
from motewise_tools.terminal import working

SHOW_S = 0.5
NO_SINK_S = 3  # at the end, the wait for a sink that has never spoken
STALLED_S = 20  # and for one that has, but confirms nothing more


def run(
    site: Site,
    scenes: Sequence[Scene],
    period_s: Mapping[str, float],
    faults: Faults,
    seed: int,
    labels: bool,
    seconds: float | None,
) -> str:
    """Returns the summary."""
    labeller = Labeller(site.root)
    on_truth = labeller.note if labels else lambda truth: None
    fleet = Fleet(scenes, period_s, time.time(), faults, seed, site.root, on_truth)
    live = LiveFleet(fleet, site.broker.address, clients_for(site), labeller if labels else None)
    stop = Stop(seconds)
    with live, working("Connecting") as status:
        while fleet.sampling and not stop:
            _run_briefly(live, stop)
            online = len(live.online & fleet.nodes.keys())
            status.update(
                f"{online:,} of {len(fleet.nodes):,} nodes online; {_counts(live, labeller)}"
            )
        fleet.stop_sampling(live.now())
        labeller.finish()
        status.update("Waiting for the sink to confirm the rest; Ctrl-C gives up")
        _hand_in(live, labeller)
    summary = f"Nodes: {len(fleet.nodes):,}. Zones: {len(scenes):,}. {_counts(live, labeller)}."
    if unheard := [name for name, node in fleet.nodes.items() if not node.received_ms]:
        summary += f"\nNo sink answered {len(unheard):,} of the nodes, such as {unheard[0]}."
        summary += " Is one running, with these nodes in its site? --write-site writes such a site."
    return summary


def _run_briefly(live: LiveFleet, stop: Stop) -> None:
    end = live.now() + SHOW_S
    while live.now() < end and not stop:
        live.step()


def _hand_in(live: LiveFleet, labeller: Labeller) -> None:
    stop, fleet = Stop(None), live.fleet
    least, progress_at = None, live.now()
    while (left := fleet.unconfirmed + labeller.unconfirmed) and not stop:
        if least is None or left < least:
            least, progress_at = left, live.now()
        heard = [node for node in fleet.nodes.values() if node.received_ms]
        # A node that has stopped sampling sends again only after two periods.
        patience_s = STALLED_S + 2 * heard[0].period_ms / 1000 if heard else NO_SINK_S
        if live.now() > progress_at + patience_s:
            return
        _run_briefly(live, stop)


def _counts(live: LiveFleet, labeller: Labeller) -> str:
    fleet = live.fleet
    dropped = sum(node.outbox.spool.dropped for node in fleet.nodes.values())
    models = sum(node.model is not None for node in fleet.nodes.values())
    return (
        f"{fleet.samples:,} frames made, {fleet.samples - fleet.unconfirmed - dropped:,} confirmed,"
        f" {live.sent:,} messages sent, {labeller.confirmed:,} labels confirmed,"
        f" {models:,} nodes with a model"
    )
