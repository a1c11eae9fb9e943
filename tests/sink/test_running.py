"""The sink on its thread, against real Mosquitto."""

import json
import signal
import subprocess
import time

import pytest

from motewise.core.errors import InputError
from motewise_sink.config.schema import WebConfig
from motewise_sink.gateway.adapter import Adapter
from motewise_sink.labels.commands import LabelNow
from motewise_sink.sink import Sink
from support.gateway import frame, hall
from support.sink import DEADLINE_S, Observer, make_site, running_sink, wait_for


def quick(**changes):
    return hall(tick_s=0.2, wait_s=0.05, **changes)


def confirmed(user, node, seq):
    """Send a frame as a node would: until it is confirmed."""
    topic = f"motewise/node/{node}/down/ack"

    def done():
        user.client.publish(f"motewise/node/{node}/up/frame", frame(seq, up=seq))
        return any(a <= seq <= b for ack in user.messages(topic) for a, b in ack["seqs"])

    return wait_for(done, f"an ack for {node}")


def test_frames_are_confirmed_and_answered_across_a_broker_restart(tmp_path, mosquitto):
    site = make_site(tmp_path, mosquitto, hall=quick())
    with running_sink(site) as sink, Observer(*sink.address) as user:
        confirmed(user, "a", 0)
        assert sorted(user.wait_answer("hall")["set"]) == ["busy", "empty"]
        mosquitto.kill()
        wait_for(lambda: [alert.kind for alert in sink.status().alerts] == ["broker"])
        assert sink.command("hall", LabelNow("busy")).ok
        mosquitto.start()
        confirmed(user, "a", 1)
        assert sink.status().alerts == []
        with sink.history() as history:
            assert [f.seq for f in history.frames("hall")] == [0, 1]


def test_a_sink_that_wakes_from_a_stall_blames_no_node(tmp_path, mosquitto):
    def stall(gateway, now):
        sink.clock.now = lambda: time.time() + 1000
        sink.clock.steady = lambda: time.monotonic() + 1000

    site = make_site(tmp_path, mosquitto, hall=hall(nodes=["a"], tick_s=60))
    with running_sink(site) as sink, Observer(*sink.address) as user:
        confirmed(user, "a", 0)
        sink.call(stall)
        assert sink.status().zones["hall"].sources[0].state == "unreachable"


def test_a_command_waits_in_the_broker_but_a_label_for_now_does_not(tmp_path, mosquitto):
    site = make_site(tmp_path, mosquitto, hall=quick())
    with Observer(mosquitto.host, mosquitto.port) as user:
        with running_sink(site):
            pass
        wait_for(lambda: user.payloads("motewise/sink/main/status") == [b"online", b"offline"])
        user.publish("motewise/zone/hall/label", "empty")
        label = {"v": 1, "id": "x", "do": "label", "class": "busy", "start": 1000, "end": 2000}
        user.publish("motewise/zone/hall/command", label)
        with running_sink(site) as sink, sink.history() as history:
            assert wait_for(lambda: user.messages("motewise/zone/hall/reply"))[0]["ok"]
            assert history.labels("hall") == [(1, 2, "busy")]


def test_zones_split_between_sinks_on_one_broker(tmp_path, mosquitto):
    east = make_site(tmp_path / "east", mosquitto, hall=quick(nodes=["a"]))
    west = make_site(tmp_path / "west", mosquitto, lab=quick(nodes=["b"]))
    west.name = "west"
    with running_sink(east) as one, running_sink(west) as two, Observer(*one.address) as user:
        for sink, zone, node in ((one, "hall", "a"), (two, "lab", "b")):
            confirmed(user, node, 0)
            user.label_now(zone, "busy")
            user.wait_answer(zone)
            assert sink.status().zones[zone].label == "busy"
        for sink in (one, two):
            counters = sink.status().counters
            assert (counters["frames"], counters["commands"], counters["unknown_topic"]) == (
                1,
                1,
                0,
            )


def test_a_node_that_moved_to_another_sink_is_no_longer_heard(tmp_path, mosquitto):
    with running_sink(make_site(tmp_path, mosquitto, hall=quick())):
        pass
    site = make_site(tmp_path, mosquitto, hall=quick(nodes=["a"]))
    with running_sink(site) as sink, Observer(*sink.address) as user:
        user.publish("motewise/node/b/up/frame", frame(0))
        confirmed(user, "a", 0)
        assert sink.status().counters["unknown_topic"] == 0


def test_a_second_sink_on_one_store_is_refused(tmp_path, mosquitto):
    site = make_site(tmp_path, mosquitto, hall=quick())
    with running_sink(site) as sink, Observer(*sink.address) as user:
        with pytest.raises(InputError, match="another sink is using"), Sink(site):
            pass
        confirmed(user, "a", 0)


class Faulty(Adapter):
    topics = ["faulty/now", "faulty/later"]

    def receive(self, topic, payload, now, retained):
        if topic == "faulty/later":
            self.due = now
            return ()
        raise ZeroDivisionError

    def advance(self, now):
        raise ZeroDivisionError


def test_a_fault_in_a_callback_is_counted_and_one_in_the_loop_ends_the_sink(tmp_path, mosquitto):
    site = make_site(tmp_path, mosquitto, hall=quick())
    with Sink(site, adapters=lambda _: [Faulty()]) as sink, Observer(*sink.address) as user:
        wait_for(sink.connected.is_set)
        user.publish("faulty/now", "x")
        confirmed(user, "a", 0)
        assert sink.status().counters["errors"] == 1
        user.publish("faulty/later", "x")
        with pytest.raises(ZeroDivisionError):
            sink.wait(60)
        with pytest.raises(ConnectionError):
            sink.status()


class Threaded(Adapter):
    def __init__(self, gateway):
        self.events = []
        self.wake = lambda: gateway.wake(self)

    def open(self):
        self.events.append("open")

    def advance(self, now):
        self.events.append("advance")
        return ()

    def close(self):
        self.events.append("close")


def test_an_adapter_is_opened_woken_from_another_thread_and_closed(tmp_path, mosquitto):
    made = []
    site = make_site(tmp_path, mosquitto, hall=quick())
    with running_sink(site, adapters=lambda gateway: made.append(Threaded(gateway)) or made):
        made[0].wake()
        wait_for(lambda: "advance" in made[0].events)
    assert made[0].events == ["open", "advance", "close"]


def test_models_are_trained_in_another_process_and_offered(tmp_path, mosquitto):
    site = make_site(tmp_path, mosquitto, hall=hall(nodes=["a"], tick_s=1))
    start = round(time.time()) - 1000
    with running_sink(site) as sink, Observer(*sink.address) as user:
        for seq in range(240):
            x = 20 + 6 * (seq // 30 % 2) + seq % 7 / 10
            old = frame(seq, t=(start + seq) * 1000 + 500, r={"x": x})
            user.client.publish("motewise/node/a/up/backlog", old)
        wait_for(lambda: sink.status().counters["frames"] == 240)
        for n in range(8):
            user.label("hall", ["empty", "busy"][n % 2], start + 30 * n, start + 30 * n + 30)
        user.publish("motewise/node/a/up/health", {"v": 1, "boot": 7, "up": 0})
        setups = "motewise/node/a/down/setup"
        setup = wait_for(lambda: next((s for s in user.messages(setups) if "model" in s), None))
        assert setup["size"] > 0


def test_the_command_runs_a_folder_and_stops_cleanly(tmp_path, mosquitto):
    (tmp_path / "site.toml").write_text(
        f'[broker]\nhost = "{mosquitto.host}"\nport = {mosquitto.port}\n[web]\nenabled = false\n'
        '[zones.hall]\nnodes = ["a"]\n'
    )
    with Observer(mosquitto.host, mosquitto.port) as user:
        with subprocess.Popen(["motewise", "sink", tmp_path], stderr=subprocess.PIPE) as process:
            try:
                confirmed(user, "a", 0)
            finally:
                process.send_signal(signal.SIGTERM)
            assert b"Traceback" not in process.communicate()[1]
        assert process.returncode == 0
        assert json.loads(user.payloads("motewise/sink/main/alerts")[-1])["alerts"] == []
    assert (tmp_path / "motewise.db").stat().st_mode & 0o077 == 0


def test_a_stop_that_comes_while_the_sink_starts_ends_it_cleanly(tmp_path, mosquitto):
    site = make_site(tmp_path, mosquitto, hall=quick())
    site.web = WebConfig(port=0)
    sink = Sink(site, adapters=lambda gateway: sink.stop() or ())
    with sink:
        sink.wait(DEADLINE_S)
    assert not sink.running
