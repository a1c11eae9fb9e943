"""What the page shows of a zone."""

import re

from playwright.sync_api import expect

from motewise.stream.results import Replace
from motewise.stream.sealed import ZONE_MODELS
from motewise_sink.store.reader import Learning
from support.browser import open_page, press
from support.lived_site import Past, write_site
from support.sink import Observer, running_sink

MARKUP = "<img src=x onerror=alert(1)>"


def test_rollback_and_text_that_looks_like_markup(browser, tmp_path, mosquitto):
    site = write_site(tmp_path, mosquitto, classes=[])
    with Past(site) as past:
        past.store.record_training(
            "hall", Learning(None, 1.0, 0), Replace(MARKUP, ZONE_MODELS.wrap(b"1"))
        )
        past.store.record_training(
            "hall", Learning(1, 2.0, 0), Replace("second", ZONE_MODELS.wrap(b"2"))
        )
    with (
        running_sink(site) as sink,
        Observer(*sink.address) as node,
        open_page(browser, sink.web.url) as page,
    ):
        page.locator("#now-classes input").fill(MARKUP)
        page.keyboard.press("Enter")
        frame = {"v": 1, "boot": 1, "seq": 0, "up": 0, "r": {MARKUP: None}, "why": {MARKUP: MARKUP}}
        node.publish("motewise/node/a/up/frame", frame)
        expect(page.locator("#sources")).to_contain_text(f"{MARKUP}: {MARKUP}")
        for part in ("#running", "#label-log", "#models"):
            expect(page.locator(part)).to_contain_text(MARKUP)
        assert page.locator("main img").count() == 0
        press(page.get_by_text("Use this one"))
        expect(page.locator("#models li", has_text="in use")).to_contain_text("Model 1")


def test_text_states_are_shown_and_drawn_as_text(browser, tmp_path, mosquitto):
    tv = 'devices = [{ name = "tv", on_change = true, channels = [{ name = "is", topic = "tv" }] }]'
    site = write_site(tmp_path, mosquitto, more=tv)
    with Past(site, 360) as past:
        for past.tick, state in ((0, 0), (120, "playing"), (240, MARKUP)):
            past.device("tv", {"is": state})
            past.answer("busy")
    with running_sink(site) as sink, open_page(browser, sink.web.url) as page:
        with Observer(*sink.address) as device:
            device.publish("tv", MARKUP)
        expect(page.locator("#sensors")).to_contain_text(MARKUP)
        drawn = page.locator("#readings .measured").first
        expect(drawn).to_have_attribute("d", re.compile(r"^[\d\s.,MLHVhvl-]+$"))
        expect(page.locator("img[onerror]")).to_have_count(0)


def test_hints_are_listed_with_their_reliability(browser, tmp_path, mosquitto):
    hint = f'source = "a", channel = "x", state = "{MARKUP}", means = "busy", reliability = 0.8'
    site = write_site(tmp_path, mosquitto, more=f"hints = [{{ {hint} }}]")
    with running_sink(site) as sink, open_page(browser, sink.web.url) as page:
        expect(page.locator("#hints li")).to_have_count(2)
        expect(page.locator("#hints li").first).to_have_text(f"a x {MARKUP} means busyas stated80%")
