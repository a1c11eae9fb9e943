import json
from collections import Counter
from itertools import count, islice, pairwise
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from motewise_sink.config import BrokerConfig
from motewise_sink.gateway import Gateway
from motewise_tools.simulation.building import building
from motewise_tools.simulation.faults import Faults, Spells
from motewise_tools.simulation.fleet import Fleet
from motewise_tools.simulation.scene import Moment, Scene
from motewise_tools.simulation.script import Switches
from motewise_tools.simulation.target import site_for
from motewise_tools.simulation.virtual import VirtualNetwork

START = 1.8e9
SAMPLES = 2000


def frames(seed=0, **faults):
    """When each frame of a node that counts its samples reaches the broker, and what it says."""
    moments = (Moment({"n": [float(number)]}, None) for number in count())
    scene = Scene("z", [], {"n": ["x"]}, moments)
    fleet, heard = Fleet([scene], 1.0, START, Faults(spell=5, **faults), seed), []
    fleet.connected("n", START)
    now = START
    while now < START + SAMPLES:
        sent = [m.payload for m in fleet.advance(now) if m.topic.endswith("/frame")]
        heard += [(now - START, json.loads(payload)) for payload in sent]
        now = fleet.due
    return [(at - frame["up"] / 1000, frame["seq"], frame["r"]["x"]) for at, frame in heard]


def test_with_no_faults_every_frame_comes_once_and_at_once():
    heard = frames()
    assert [(seq, x) for _, seq, x in heard] == [(n, n) for n in range(SAMPLES)]
    assert max(late for late, _, _ in heard) < 0.002


@pytest.mark.parametrize(
    ("fault", "measure"),
    [
        ("loss", lambda heard: SAMPLES - len(heard)),
        ("dead", lambda heard: SAMPLES - len(heard)),
        ("duplicates", lambda heard: len(heard) - SAMPLES),
        ("bursts", lambda heard: sum(late > 0.5 for late, _, _ in heard)),
        ("spikes", lambda heard: sum(x != seq for _, seq, x in heard)),
        ("stuck", lambda heard: sum(a[2] == b[2] for a, b in pairwise(heard))),
    ],
)
def test_each_fault_takes_its_share_and_repeats_with_its_seed(fault, measure):
    heard = frames(**{fault: 0.2})
    assert measure(heard) / SAMPLES == pytest.approx(0.2, abs=0.06)
    assert heard == frames(**{fault: 0.2}) != frames(seed=1, **{fault: 0.2})


def test_delays_stay_in_bounds_and_reorder():
    lates, seqs, _ = zip(*frames(delay_s=3), strict=True)
    assert 2.9 < max(lates) < 3.002 and list(seqs) != sorted(seqs)


@settings(max_examples=15)
@given(st.floats(0, 1), st.floats(1, 5))
def test_spells_fill_their_share(share, length):
    spells = Spells(share, length, Random(0))
    assert sum(spells.step() for _ in range(10_000)) / 10_000 == pytest.approx(share, abs=0.05)


def test_through_every_fault_the_sink_stores_each_frame_once():
    scenes = building()
    faults = Faults(0.2, 0.2, 0.05, bursts=0.2, stuck=0.1, dead=0.2, delay_s=2, spell=5)
    fleet = Fleet(scenes, 1.0, START, faults)
    gateway = Gateway(site_for(scenes, BrokerConfig(), 1.0), START)
    network = VirtualNetwork(fleet, gateway, START)
    network.run(60)
    fleet.stop_sampling(network.now)
    network.run(5)
    assert fleet.unconfirmed == 0 and gateway.counters["duplicates"] > 0
    assert 200 < gateway.store.value("SELECT count(*) FROM frames") == fleet.samples < 360


@pytest.mark.parametrize("seed", range(3))
def test_a_tour_shows_every_class_in_the_first_thirty_samples(seed):
    for scene in building(seed=seed, tour=True):
        seen = Counter(moment.truth for moment in islice(scene.moments, 30))
        assert seen == {"empty": 10, "working": 10, "meeting": 10}


def test_a_touched_switch_ends_the_script():
    scenes = building()
    switches = Switches(Fleet(scenes, 1.0, START), scenes)
    switches.begin(0)
    switches.advance(10)
    switches.set("lab-air", False)
    for now in range(20, 200, 10):
        switches.advance(now)
    assert [name for name, on in switches.states().items() if not on] == ["office-mic", "lab-air"]
