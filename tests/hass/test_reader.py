"""The adapter in virtual time, with sessions whose news the test writes."""

import math
import os
import queue
import time

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from motewise.core.errors import InputError
from motewise_sink.adapters.entities.client import HassError, TokenRefused
from motewise_sink.adapters.entities.news import Changed, Ended, Missed, Resumed
from motewise_sink.adapters.entities.reader import EntityReader
from motewise_sink.adapters.entities.states import State, label_spans
from motewise_sink.checks import check_site
from motewise_sink.config import Site, ZoneConfig
from motewise_sink.config.hints import HintConfig
from motewise_sink.config.home_assistant import HomeAssistantConfig, LabelEntityConfig
from motewise_sink.config.schema import LimitsConfig
from motewise_sink.labels.commands import LabelNow, LabelSpans
from motewise_sink.web import views
from motewise_tools.site.status import lines
from support.gateway import T0, Rig, Untrained

MOTION, POWER, SELECT = "binary_sensor.motion", "sensor.power", "input_select.den"
CLASSES = ["empty", "busy"]


class Scripted:
    def __init__(self, request):
        self.request, self.news, self.closed = request, queue.Queue(), False

    def close(self):
        self.closed = True


class Home(Rig):
    """Times are in seconds after T0."""

    def __init__(self, site, store=None, at=0):
        super().__init__(site, store, T0 + at, trainer=Untrained())
        self.sessions = []
        self.reader = EntityReader(self.gateway, self._connect)
        self.gateway.attach(self.reader)
        self.wait()

    def _connect(self, request):
        self.sessions.append(Scripted(request))
        return self.sessions[-1]

    def until(self, at):
        while self.now < T0 + at:
            self.wait(min(10, T0 + at - self.now))

    def tell(self, *news):
        for each in news:
            self.sessions[-1].news.put(each)
            self.gateway.wake(self.reader)
            self.wait()

    def resume(self, *rows):
        self.tell(Resumed(states(*rows), self.now))

    def change(self, at, entity, text, **attributes):
        self.until(at)
        self.tell(Changed([State(self.now, entity, text, attributes)], self.now, math.inf))

    def restarted(self, at, site=None):
        """As after a crash, which leaves the running label as it was."""
        self.gateway.commit(self.now)
        return Home(site or self.site, self.store, at)

    def reload(self, site):
        def adapters(gateway):
            self.reader = EntityReader(gateway, self._connect)
            return [self.reader] if site.entities() else []

        self.gateway.reload(site, self.now, adapters)
        self.wait()

    def stored(self, entity, zone="den"):
        self.gateway.commit(self.now)
        frames = (frame for frame in self.store.frames(zone) if frame.source == entity)
        return [(round(frame.at - T0, 2), *frame.body.r.values()) for frame in frames]

    def labels(self):
        return [(round(a - T0), round(b - T0), name) for a, b, name in self.store.labels("den")]

    def alerts(self):
        return {alert.kind: alert.text for alert in self.gateway.alerts.active}


def states(*rows):
    return [State(T0 + at, *rest) for at, *rest in rows]


@pytest.fixture(scope="module")
def make_site(tmp_path_factory):
    token = tmp_path_factory.mktemp("token") / "token"
    token.touch(0o600)
    token.write_text("secret")

    def make(entities=(MOTION,), more=None, limits=None, **changes):
        den = ZoneConfig(classes=CLASSES, entities=list(entities), **changes)
        config = HomeAssistantConfig(url="http://127.0.0.1:9", token_file=token)
        zones = {"den": den} | (more or {})
        return Site(zones=zones, home_assistant=config, limits=limits or LimitsConfig())

    return make


def test_states_become_readings_and_a_steady_one_stands(make_site):
    home = Home(make_site([MOTION, "media_player.tv"]))
    home.resume((-5000, MOTION, "off"), (-50, "media_player.tv", "playing"))
    for at, text in enumerate(["on", "unavailable", "unknown", "off", "off"], 1):
        home.change(at, MOTION, text)
    home.until(4000)
    assert home.stored(MOTION) == [(-600, 0), (1, 1), (2, None), (4, 0)]
    assert home.stored("media_player.tv") == [(-50, "playing")]
    zone = home.gateway.status(home.now).zones["den"]
    assert [source.state for source in zone.sources] == ["online", "online"]
    assert not zone.answer.dead and not zone.alerts and not home.alerts()


def test_each_zone_takes_its_own_attributes_of_an_entity(make_site):
    hall = ZoneConfig(entities=["climate.den", "climate.den.current_temperature"])
    home = Home(make_site(["climate.den.current_temperature"], {"hall": hall}))
    assert home.sessions[0].request.entities == {"climate.den": True}
    home.resume((0, "climate.den", "heat", {"current_temperature": 20.5}))
    home.change(1, "climate.den", "heat", current_temperature=[21])
    assert home.stored("climate.den") == [(0, 20.5), (1, None)]
    assert home.stored("climate.den", "hall") == [(0, 20.5, "heat"), (1, None, "heat")]


def test_a_pulse_within_one_batch_is_kept_and_a_flood_ends_on_its_last_word(make_site):
    home = Home(make_site([POWER], limits=LimitsConfig(messages_per_s=1)))
    home.resume((0, POWER, "0"))
    for watts in range(1, 31):
        news = Changed([State(T0, POWER, str(watts))], T0, time.monotonic())
        home.sessions[0].news.put(news)
    home.gateway.wake(home.reader)
    home.wait()
    home.wait(1.5)
    assert [watts for _, watts in home.stored(POWER)] == [*range(10), 30]
    assert home.counters["over_rate"] == 21


def test_a_short_loss_of_the_link_leaves_no_trace(make_site):
    home = Home(make_site())
    home.resume((0, MOTION, "on"))
    home.tell(Ended(HassError("lost")))
    home.until(90)
    home.tell(Ended(HassError("lost")))
    home.until(100)
    home.resume((0, MOTION, "on"))
    home.until(1000)
    assert home.stored(MOTION) == [(0, 1)] and not home.sent("sink/main/alerts")


def test_entities_are_not_blamed_while_home_assistant_is_away(make_site):
    home = Home(make_site([MOTION, POWER], alert_after_s=60))
    home.resume((0, MOTION, "on"), (0, POWER, "unavailable"))
    home.until(100)
    home.tell(Ended(HassError("cannot reach it")))
    home.until(2000)
    zone = home.gateway.status(home.now).zones["den"]
    assert [source.state for source in zone.sources] == ["unreachable", "offline"]
    home.resume((1990, MOTION, "unavailable"), (0, POWER, "unavailable"))  # it is still starting
    home.change(2100, MOTION, "on")
    home.until(2300)
    assert [[a["source"] for a in each["alerts"]] for each in home.sent("den/alerts")] == [[POWER]]


def test_a_long_loss_is_an_alert_and_a_gap_until_the_history_fills_it(make_site):
    home = Home(make_site())
    home.resume((0, MOTION, "on"))
    home.until(30)
    for at in (40, 170, 2000):
        home.tell(Ended(HassError("cannot reach it")))
        home.until(at)
    assert home.alerts() == {"home_assistant": "cannot reach it"}
    assert home.stored(MOTION) == [(0, 1), (30, None)]
    assert home.gateway.zones["den"].answer.dead == (MOTION,)
    home.tell(Missed(states((0, MOTION, "on"), (100, MOTION, "off"), (200, MOTION, "on"))))
    home.until(2060)
    assert home.gateway.zones["den"].answer.dead == (MOTION,), "the past is not the present"
    home.resume((200, MOTION, "on"))
    home.until(2200)
    assert home.stored(MOTION) == [(0, 1), (30, None), (30, 1), (100, 0), (200, 1)]
    assert not home.gateway.zones["den"].answer.dead and not home.alerts()


def test_a_restart_asks_for_what_it_missed_and_stores_nothing_twice(make_site):
    home = Home(make_site())
    home.resume((0, MOTION, "off"))
    home.change(50, MOTION, "on")
    home = home.restarted(70)
    assert home.sessions[0].request.progress.since == T0 + 50
    home.resume((50, MOTION, "on"), (60, MOTION, "off"), (65, MOTION, "on"), (65, MOTION, "on"))
    home = home.restarted(80)
    home.resume((65, MOTION, "on"))
    assert home.stored(MOTION) == [(0, 0), (50, 1), (60, 0), (65, 1)]
    assert home.gateway.sources[MOTION].state(home.now) == "online"


def test_what_the_store_could_not_date_is_asked_for_again(make_site):
    home = Home(make_site())
    home.resume((0, MOTION, "off"))
    home.store.in_doubt, home.store.shift_s = True, -T0
    home.change(10, MOTION, "on")
    assert home.gateway.sources[MOTION].readings == {"state": 1}
    home.store.in_doubt, home.store.shift_s = False, 0
    home.until(20)
    assert home.sessions[0].closed and home.sessions[1].request.progress.since == T0
    home.resume((10, MOTION, "on"))
    assert home.stored(MOTION) == [(0, 0), (10, 1)]


def test_a_refused_token_is_an_alert_and_is_not_tried_until_it_is_saved_again(make_site):
    home = Home(make_site())
    home.tell(Ended(TokenRefused("it refuses the token")))
    home.until(500)
    token = home.site.home_assistant.token_file
    assert len(home.sessions) == 1 and str(token) in home.alerts()["home_assistant"]
    os.utime(token, (1, 1))
    home.until(520)
    home.resume((0, MOTION, "on"))
    assert len(home.sessions) == 2 and not home.alerts()


def test_an_unknown_entity_is_an_alert_until_it_appears_or_leaves_the_site(make_site):
    home = Home(make_site([MOTION, POWER]))
    home.resume((0, MOTION, ""), (0, POWER, ""))
    assert f"no entity {MOTION}, {POWER};" in home.alerts()["entity"]
    home.change(5, POWER, "3")
    assert f"no entity {MOTION};" in home.alerts()["entity"]
    home.reload(make_site([POWER]))
    assert home.sessions[0].closed and not home.alerts()


def test_alerts_that_still_hold_outlast_a_reload_and_a_stop(make_site, caplog):
    caplog.set_level("INFO")
    hints = [HintConfig(source=POWER, above=50, means="busy")]
    home = Home(make_site([MOTION, POWER], hints=hints))
    home.resume((0, MOTION, ""), (0, POWER, "3", {"unit_of_measurement": "W"}))
    home.change(5, POWER, "1", unit_of_measurement="kW")
    home.tell(Ended(TokenRefused("it refuses the token")))
    held, sent = home.gateway.alerts.active, len(home.sent("sink/main/alerts"))
    assert {alert.kind for alert in held} == {"entity", "unit", "home_assistant"}
    home.reload(make_site([MOTION, POWER, "light.den"], hints=hints))
    home.gateway.close()
    home.wait()
    assert home.gateway.alerts.active == held and len(home.sent("sink/main/alerts")) == sent
    assert "over:" not in caplog.text


def test_alerts_end_when_the_site_reads_no_more_entities(make_site):
    home = Home(make_site())
    home.tell(Ended(TokenRefused("it refuses the token")))
    assert home.alerts()
    home.reload(make_site([]))
    assert not home.alerts()


def test_a_silent_source_stays_so_when_its_settings_are_edited(make_site, caplog):
    caplog.set_level("INFO")
    home = Home(make_site(["climate.den"], alert_after_s=60))
    home.resume((0, "climate.den", "unavailable"))
    home.until(100)
    home.reload(make_site(["climate.den", "climate.den.humidity"], alert_after_s=60))
    home.until(130)
    assert [alert.kind for alert in home.gateway.zones["den"].alerts.active] == ["silent"]
    assert "over:" not in caplog.text


def test_a_missing_token_keeps_the_sink_from_starting(make_site, tmp_path):
    site = make_site()
    site.home_assistant.token_file = tmp_path / "gone"
    with pytest.raises(InputError, match="gone"):
        check_site(site)


def labelled(make_site, first="empty", **settings):
    home = Home(make_site(label_entity=LabelEntityConfig(**{"entity": SELECT} | settings)))
    home.resume((-100, MOTION, "off"), (-100, settings.get("entity", SELECT), first))
    return home


def test_a_helper_labels_for_as_long_as_it_stands(make_site):
    home = labelled(make_site)
    home.change(4000, SELECT, "Busy")
    home.change(4100, SELECT, "unsure")
    home.until(4200)
    assert home.labels() == [(0, 4000, "empty"), (4000, 4100, "busy")]


def test_a_state_is_believed_for_for_s_even_across_restarts(make_site):
    home = labelled(make_site, "on", classes={"on": "busy"}, for_s=400)
    home.change(50, SELECT, "unavailable")
    home.change(60, SELECT, "on")
    home = home.restarted(100)
    home.resume((-100, MOTION, "off"), (60, SELECT, "on"))
    home.until(1000)
    assert home.labels() == [(0, 50, "busy"), (60, 300, "busy")]


def test_a_calendar_labels_by_the_title_of_its_running_event(make_site):
    home = labelled(make_site, "off", entity="calendar.plans")
    home.change(10, "calendar.plans", "on", message="busy")
    home.change(20, "calendar.plans", "on", message="Dentist")
    home.change(30, "calendar.plans", "off", message="empty")
    assert home.labels() == [(10, 20, "busy")]


def test_a_reload_reads_on_and_ends_the_label_of_an_entity_that_has_left(make_site):
    home = labelled(make_site)
    home.change(60, MOTION, "on")

    def adapters(gateway):
        home.reader = EntityReader(gateway, home._connect)
        return [home.reader]

    home.gateway.reload(make_site([MOTION, POWER]), home.now, adapters)
    home.until(61)
    assert home.sessions[0].closed and list(home.sessions[1].request.entities) == [MOTION, POWER]
    home.resume((-900, POWER, "5"), (60, MOTION, "on"))
    assert (home.stored(MOTION), home.stored(POWER)) == ([(-100, 0), (60, 1)], [(60, 5)])
    assert home.labels() == [(0, 60, "empty")]


def test_a_persons_word_stands(make_site):
    home = labelled(make_site)
    home.until(100)
    home.gateway.command("den", LabelNow("busy", 3000), home.now)
    home.change(200, SELECT, "unsure")
    home.change(300, SELECT, "empty")
    home.change(3500, SELECT, "unsure")
    assert home.labels() == [(0, 100, "empty"), (100, 3100, "busy"), (3100, 3500, "empty")]


def test_labels_end_with_a_long_absence_and_the_history_gives_them_back(make_site):
    home = labelled(make_site)
    home.until(60)
    home = home.restarted(9000)
    assert home.labels() == [(0, 60, "empty")]
    home.gateway.command("den", LabelSpans([(T0 + 2000, T0 + 2500, None)]), home.now)
    home.tell(Missed(states((0, SELECT, "empty"), (1000, SELECT, "busy"), (3000, SELECT, "x"))))
    home.resume((-100, MOTION, "off"), (3000, SELECT, "x"))
    assert home.labels() == [(0, 1000, "empty"), (1000, 2000, "busy"), (2500, 3000, "busy")]


WORDS = st.sampled_from([*CLASSES, "unsure", "unavailable"])


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(2, 900), WORDS, st.booleans()), max_size=8))
def test_restarts_change_neither_readings_nor_labels(make_site, steps):
    """One zone reads the helper and the other is labelled by it. A step may be missed."""
    config = LabelEntityConfig(entity=SELECT)
    home = Home(make_site([], {"hall": ZoneConfig(entities=[SELECT])}, label_entity=config))
    rows, at = [(0, SELECT, "empty")], 0
    home.resume(*rows)
    for later_s, word, is_missed in [*steps, (5, "unsure", False)]:
        at += later_s
        if is_missed:
            home = home.restarted(at + 1)
            home.resume(rows[-1], (at, SELECT, word))
        else:
            home.change(at, SELECT, word)
        rows.append((at, SELECT, word))
    home.until(at + 2)
    stored = home.stored(SELECT, "hall")
    for moment in range(1, at, 7):
        said = [word for t, _, word in rows if t < moment + 0.5][-1]
        kept = [value for t, value in stored if t < moment + 0.5][-1]
        assert kept == (None if said == "unavailable" else said)
        assert home.store.timeline("den").at(T0 + moment + 0.5) == (
            said if said in CLASSES else None
        )
    imported = label_spans(config, CLASSES, states(*rows), T0 + at)
    assert sum(b - a for a, b, name in imported if name) == sum(b - a for a, b, _ in home.labels())


def test_a_changed_unit_is_an_alert_until_it_is_back_or_the_hint_is_mended(make_site):
    def site(above):
        return make_site([POWER], hints=[HintConfig(source=POWER, above=above, means="busy")])

    def alert_in(home, unit):
        home.resume((home.now - T0, POWER, "0", {"unit_of_measurement": unit}))
        return home.alerts().get("unit")

    home = Home(site(0.02))
    assert not alert_in(home, "kW")
    assert "sensor.power is now in W, and its hints in kW" in alert_in(home, "W")
    assert not alert_in(home, "kW")
    assert alert_in(home := home.restarted(10), "W")
    assert not alert_in(home.restarted(20, site(20)), "W")


def test_status_gives_a_steady_entity_with_its_unit(make_site):
    home = Home(make_site([POWER], {"hall": ZoneConfig(entities=[POWER])}))
    home.resume((0, POWER, "204", {"unit_of_measurement": "W"}))
    home.until(600)
    status = msgspec.to_builtins(views.site(home.gateway.status(home.now))) | {"live": True}
    assert list(lines(status)).count(f"  {POWER}  online, steady for 10 min, state=204 W") == 2
