"""A whole site, with real nodes on Mosquitto and answers that keep changing."""

import re
import signal
from itertools import pairwise

import pytest
from playwright.sync_api import expect

from motewise_tools.bench.mosquitto import Mosquitto
from motewise_tools.simulation.building import room
from support.browser import (
    PHONE,
    accessibility_faults,
    button,
    double_press,
    middle,
    next_poll,
    open_page,
    press,
)
from support.busy_site import STEP_S, busy_site

ZONES = 20
BARN = [f"barn-{n}" for n in range(12)]
CHORES = ["idle", "cleaning_with_the_big_machine_on", *(f"chore {n}" for n in range(10))]
KILLED = {"room7": "room7-air", "room19": "room19-mic", "barn": "barn-11"}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    barn = room("barn", BARN, CHORES, step_s=STEP_S)
    with (
        Mosquitto(tmp_path_factory.mktemp("broker")) as broker,
        busy_site(tmp_path_factory.mktemp("site"), broker, 3 * (ZONES - 1), [barn]) as site,
    ):
        yield site


def until_it_changes(locator):
    expect(locator).not_to_have_text(locator.text_content())


def test_zones_with_dead_nodes_come_first_on_a_phone(browser, site):
    with open_page(browser, site.url, **PHONE) as page:
        expect(page.locator("#summary")).to_have_text("No trouble in 20 zones")
        page.locator(".tile", has_text="room19").focus()
        for node in KILLED.values():
            site.fleet.switch(node, False)
        expect(page.locator("#summary")).to_have_text("Trouble in 3 of 20 zones")
        page.evaluate("scrollTo(0, 0)")
        for n, (zone, node) in enumerate(KILLED.items()):
            tile = page.locator(".tile").nth(n)
            expect(tile).to_contain_text(re.compile(f"{zone}1 of \\d+ down.*{node}"))
            expect(tile).to_be_in_viewport(ratio=1)
        expect(page.locator(".tile", has_text="room19")).to_be_focused()
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert page.locator(".answer").evaluate_all(
            "all => all.every(one => one.scrollWidth <= one.clientWidth)"
        )
        press(page.locator(".tile", has_text="barn"), "tap")
        expect(page.locator(".source").first).to_contain_text(re.compile("barn-11.*offline"))
        expect(page.locator("#zones")).to_contain_text("trouble in 2 other zones")
        button(page, "#sensors", "Show all 12").tap()
        expect(page.locator(".source")).to_have_count(12)
        page.go_back()
        expect(page.locator(".tile")).to_have_count(ZONES)
        press(last := page.locator(".tile").last, "tap")
        expect(page.locator("#marks")).to_be_visible()
        page.go_back()
        expect(last).to_be_in_viewport()
        heights = []
        for _ in range(3):
            until_it_changes(page.locator("#zones"))
            heights.append(page.locator(".steady").evaluate_all("a => a.map(s => s.offsetHeight)"))
        assert len(heights[0]) == ZONES
        assert all(list(one) == sorted(one) for one in zip(*heights, strict=True))


def test_twelve_classes_on_a_small_phone_held_either_way(browser, site):
    with open_page(browser, site.url + "#zone=barn&range=7776000000", **PHONE) as page:
        expect(page.locator("#answer")).to_have_text("any class but idle")
        tints = "all => all.map(one => getComputedStyle(one).borderColor)"
        assert len(set(page.locator("#tell .class").evaluate_all(tints))) == len(CHORES)
        page.get_by_text("Type times").tap()
        for width, height in ((320, 568), (568, 320)):
            page.set_viewport_size({"width": width, "height": height})
            expect(page.locator("#cancel")).to_be_in_viewport(ratio=0.99)
            assert page.evaluate("document.documentElement.scrollWidth") == width
        marks = page.locator("#axis span").evaluate_all(
            "all => all.map(one => [one.offsetLeft, one.offsetLeft + one.offsetWidth])"
        )
        assert len(marks) > 1
        assert all(left[1] < right[0] for left, right in pairwise(marks))


def test_typing_key_by_key_and_the_days_when_the_clocks_change(browser, site):
    address = site.url + "#zone=lab&range=3600000"
    with open_page(browser, address, timezone_id="Europe/Berlin") as page:
        page.get_by_text("Type times").click()
        expect(page.locator("#from")).to_have_attribute("step", "60")
        page.fill("#from", "2024-03-31T02:30")
        expect(page.locator("#chosen")).to_have_text("The clocks skipped that time.")
        page.fill("#from", "2024-10-27T01:00")
        expect(page.locator("#ranges [aria-pressed=true]")).to_have_text("90 d")
        page.fill("#to", "2024-10-27T03:00")
        expect(page.locator("#chosen")).to_have_text(re.compile("3 h: .*1:00 CEST.*3:00 CET"))
        expect(page.locator("#axis")).to_have_text(re.compile("27 Oct0?1:00(0?2:00){2}0?3:00"))
        page.keyboard.press("Escape")
        page.get_by_text("Type times").click()
        page.keyboard.type("0202")
        page.keyboard.type("2023", delay=50)
        expect(page.locator("#from")).to_have_value(re.compile("^2023-02-02"))


@pytest.mark.parametrize(("scheme", "screen"), [("light", PHONE), ("dark", {})])
def test_all_text_can_be_read(browser, site, scheme, screen):
    site.fleet.switch(KILLED["barn"], False)
    with open_page(browser, site.url, color_scheme=scheme, **screen) as page:
        expect(page.locator(".tile.bad").first).to_be_visible()
        page.locator(".answer b").evaluate_all(
            "all => all.forEach((b, n) => b.style.setProperty('--colour', `var(--class${n % 8})`))"
        )
        assert accessibility_faults(page) == []
        press(page.locator(".tile", has_text="barn"))
        page.get_by_text("Type times").click()
        expect(page.locator("#grade")).to_be_visible()
        assert accessibility_faults(page) == []


def test_tab_passes_every_tile_and_a_slow_click_counts(browser, site):
    with open_page(browser, site.url) as page:
        page.locator(".tile").first.focus()
        passed = {page.locator(":focus").get_attribute("href")}
        for n in range(1, ZONES):
            if n % 5 == 0:
                until_it_changes(page.locator("#zones"))
            page.keyboard.press("Tab")
            passed.add(page.locator(":focus").get_attribute("href"))
        assert len(passed) == ZONES
        link = page.locator(":focus").get_attribute("href")
        double_press(page, None, "keyboard", expect(page.locator(".back")).to_be_focused)
        next_poll(page)
        expect(page.locator(".back")).to_be_focused()
        press(page.locator(".back"), "keyboard")
        expect(page.locator(".tile:focus")).to_have_attribute("href", link)
        first = page.locator(".tile").first  # later rows may move as answers take more lines
        zone = first.get_attribute("href").removeprefix("#zone=")
        page.evaluate("scrollTo(0, 0)")
        page.mouse.move(**middle(first))
        page.mouse.down()
        next_poll(page)
        page.mouse.up()
        expect(page.locator("#zone-name")).to_have_text(zone)


@pytest.mark.parametrize(
    ("hand", "zone"), [("click", "room3"), ("tap", "room4"), ("keyboard", "room5")]
)
def test_labelling_while_the_answer_changes(browser, site, hand, zone):
    with open_page(browser, f"{site.url}#zone={zone}", **PHONE if hand == "tap" else {}) as page:
        page.select_option("#now-for", label="for 2 h")
        (meeting := button(page, "#tell", "meeting")).focus()
        until_it_changes(page.locator("#chances"))
        expect(meeting).to_be_focused()
        press(meeting, hand)
        expect(page.locator("#toast")).to_contain_text("Labelled 2 h as meeting")
        button(page, "#toast", "Undo").press("Shift")  # the keyboard's focus keeps it there
        page.evaluate("location.hash = 'zone=lab'")
        expect(page.locator("#toast")).to_contain_text(f"{zone}: Labelled")
        press(button(page, "#toast", "Undo"), hand)
        expect(page.locator("#toast")).to_contain_text("Took back")
        assert site.api.get(f"zones/{zone}").json()["label"] is None


def test_a_frozen_sink_turns_the_page_grey_and_takes_no_label(browser, site):
    with open_page(browser, site.url + "#zone=lab") as page:
        page.clock.install()
        page.reload()
        expect(page.locator("#link")).to_have_text("live")
        site.process.send_signal(signal.SIGSTOP)
        try:
            page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 4)
            expect(page.locator("#link")).to_contain_text("not live since")
            expect(page.locator("#zone")).to_have_css("filter", "grayscale(1)")
            expect(page.locator("#sensors")).not_to_contain_text(" ago")
            button(page, "#tell", "meeting").click()
            expect(page.locator("#toast")).to_contain_text("nothing was sent")
            page.clock.resume()
        finally:
            site.process.send_signal(signal.SIGCONT)
        expect(page.locator("#link")).to_have_text("live")
        assert site.api.get("zones/lab/labels").json()["labels"] == []


def test_a_tab_that_was_hidden_is_grey_until_it_has_news(browser, site):
    def set_hidden(hidden):
        page.evaluate(
            """hidden => {
                Object.defineProperty(document, "hidden", {value: hidden, configurable: true});
                document.dispatchEvent(new Event("visibilitychange", {bubbles: true}));
            }""",
            hidden,
        )

    with open_page(browser, site.url + "#zone=lab") as page:
        expect(page.locator("#link")).to_have_text("live")
        set_hidden(True)
        held = []
        page.route("**/api/zones*", lambda route: held.append(route))
        page.route("**/api/zones/lab", lambda route: held.append(route))
        page.clock.set_system_time(page.evaluate("Date.now()") / 1000 + 600)
        set_hidden(False)
        assert page.locator("#link").text_content().startswith("not live since")
        page.unroute_all()
        expect(page.locator("#link")).to_have_text("live")


def test_a_slow_link_is_crossed_once_for_the_news_and_is_not_crowded(browser, site):
    with open_page(browser, site.url + "#zone=lab") as page:
        parts = []
        page.route("**/api/zones/office/*", lambda route: parts.append(route))
        page.evaluate("location.hash = 'zone=office'")
        expect(page.locator("#zone-name")).to_have_text("office")
        page.route("**/api/zones", lambda route: route.abort())
        expect(page.locator("#link")).to_contain_text("not live")
        page.wait_for_event("request", lambda request: request.url.endswith("/api/zones/office"))
        assert parts
        assert sum(not route.request.failure for route in parts) <= 4


def test_a_reply_that_is_cut_off_counts_as_none(browser, site):
    with open_page(browser, site.url + "#zone=lab") as page:
        expect(page.locator("#link")).to_have_text("live")
        page.route("**/api/zones", lambda route: route.fulfill(body='{"v":1,"zones":[{"na'))
        expect(page.locator("#link")).to_have_attribute("title", "the sink did not answer")
        expect(page.locator("#link")).to_contain_text("not live since")
        page.unroute_all()
        expect(page.locator("#link")).to_have_text("live")


def test_an_unknown_zone_in_the_address_and_a_lost_broker_are_told(browser, site):
    with open_page(browser, site.url + "#zone=<b>attic") as page:
        expect(page.get_by_role("alert")).to_have_text("This site has no zone “<b>attic”.")
        expect(page.locator(".tile")).to_have_count(ZONES)
        expect(page.locator("#zone")).to_be_hidden()
        cut_off = site.api.get("zones").json() | {"connected": False}
        page.route("**/api/zones", lambda route: route.fulfill(json=cut_off))
        expect(page.locator("#summary")).to_have_text("No zone is heard without the broker")
