"""What the page shows of a zone."""

import re

from playwright.sync_api import expect

from motewise.stream.cards import Card, Score
from motewise.stream.results import ModelFigures, Replace
from motewise.stream.sealed import ZONE_MODELS
from motewise_sink.config.site_file import load_site
from motewise_sink.store import import_log, updates
from motewise_sink.store.reader import Learning
from motewise_tools.site.renaming import rename
from support.browser import button, next_poll, open_page, press
from support.lived_site import Past, write_site
from support.sink import Observer, running_sink

MARKUP = "<img src=x onerror=alert(1)>"
FIGURES = ModelFigures(0.93, 0.6, 1.25, 9000, 6, ("empty", "busy"))
FRAME = {"v": 1, "boot": 1, "seq": 0, "up": 0}


def test_rollback_and_text_that_looks_like_markup(browser, tmp_path, mosquitto):
    site = write_site(tmp_path, mosquitto, classes=[])
    with Past(site) as past:
        past.store.record_training(
            "hall", Learning(None, 1.0, 0), Replace(MARKUP, ZONE_MODELS.wrap(b"1"))
        )
        past.store.record_training(
            "hall", Learning(1, 2.0, 0), Replace("second", ZONE_MODELS.wrap(b"2"), FIGURES)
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
        expect(page.locator("#models li").first).to_contain_text(
            "93% right on held-out labels, where the commonest class has 60%"
            " · 1.25 classes in an answer · learned 2 h 30 min in 6 stretches"
        )
        assert page.locator("main img").count() == 0
        press(page.get_by_text("Use this one"))
        expect(page.locator("#models li", has_text="not loaded")).to_contain_text("Model 1")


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


def test_a_label_that_keeps_being_renewed_reloads_no_report(browser, tmp_path, mosquitto):
    def renewed(route):
        ends.append(ends[-1] + 1000)
        route.fulfill(json=route.fetch().json() | {"label": "busy", "label_until": ends[-1]})

    site, ends, reports = write_site(tmp_path, mosquitto), [2_000_000_000_000], []
    with running_sink(site) as sink, open_page(browser, sink.web.url + "#zone=none") as page:
        page.route("**/api/zones/hall", renewed)
        page.on("request", lambda request: request.url.endswith("/report") and reports.append(1))
        page.evaluate("location.hash = 'zone=hall'")
        expect(page.locator("#grade")).to_be_visible()
        reports.clear()
        next_poll(page)
        assert not reports
        page.unroute_all(behavior="ignoreErrors")


def test_the_report_card_opens_with_its_verdict_dates_and_target(browser, tmp_path, mosquitto):
    site = write_site(tmp_path, mosquitto)
    with Past(site, start=1_715_590_800) as past:  # 13 May 2024, 09:00 UTC
        past.label(*[past.live(name, 30, "empty") for name in ("empty", "busy") * 6])
    with running_sink(site) as sink, open_page(browser, sink.web.url) as page:
        expect(page.locator("#grade")).to_contain_text(re.compile("^Do not rely on it.*right 50%"))
        expect(page.locator("#report")).to_contain_text(re.compile(r"13 May 2024, 0?9:00\W+10:00"))
        expect(page.locator("#report")).to_contain_text("target 95%")
        expect(page.locator("#report h2")).to_contain_text(re.compile(r"Model \d is in use"))
        expect(page.locator("#models .pill")).to_have_text("in use")


def test_units_a_backlog_an_update_and_a_lost_broker(browser, tmp_path, mosquitto):
    site = write_site(tmp_path, mosquitto)
    (folder := updates.folder_of(site.store.path)).mkdir()
    (folder / "a").write_bytes(updates.file_contents(updates.Update(20, 4, b"s" * 32), b"data"))
    with (
        running_sink(site) as sink,
        Observer(*sink.address) as node,
        open_page(browser, sink.web.url) as page,
    ):
        row = page.locator(".source", has=page.get_by_role("heading", name=re.compile("^a")))
        node.publish("motewise/node/a/up/frame", FRAME | {"r": {"scd4x_co2": 123456}})
        health = {"v": 1, "boot": 1, "up": 0, "outbox": 46, "flashed_ms": 10}
        node.publish("motewise/node/a/up/health", health)
        expect(row).to_contain_text(re.compile(r"4\d frames waiting.*scd4x_co2 123,456 ppm"))
        expect(row).to_contain_text("update")
        expect(page.locator("#readings")).to_contain_text("123,456 ppm")
        for seq in range(1, 47):
            node.publish("motewise/node/a/up/backlog", FRAME | {"seq": seq, "r": {"scd4x_co2": 1}})
        expect(row).not_to_contain_text("frames waiting")
        mosquitto.kill()
        expect(page.locator("#link")).to_have_text("no broker")
        expect(row).to_contain_text("unreachable")
        expect(page.locator(".alert")).to_have_text([re.compile(r"\d: Connection refused")])


def test_an_import_and_a_rename_show_and_an_old_bookmark_works(browser, tmp_path, mosquitto):
    site = write_site(tmp_path, mosquitto)
    with Past(site, 10) as past:
        past.live("busy", 10)
        rates = {"empty": 0.9, "busy": 0.9}
        trial = Card(1e9, 2e9, 500, 12, [Score("Motewise", 0.9, 4)], 0.97, 1.1, [], rates)
        brought = import_log.Brought(1, MARKUP, 1e9, 1e9, 1.2e9, 7000, trial)
        import_log.add(past.store, "hall", brought)
    rename(tmp_path / "site.toml", "zone", "hall", "lobby", None)
    with (
        running_sink(load_site(tmp_path)) as sink,
        open_page(browser, sink.web.url + "#zone=hall") as page,
    ):
        expect(page).to_have_url(sink.web.url + "#zone=lobby")
        expect(page.locator("#renames")).to_contain_text("The zone hall is now lobby")
        expect(page.locator("#imports")).to_contain_text(f"{MARKUP}")
        expect(page.locator("#imports")).to_contain_text("7,000 readings · 90% right")
        expect(page.locator("#grade")).to_contain_text("imported history")
        button(page, "#imports", "Show").click()
        expect(page.locator("#window")).to_be_in_viewport()
        expect(page.locator("#window")).to_contain_text("10 Jan 2008")


def test_a_switch_keeps_the_focus_and_the_truth_is_shown(browser, tmp_path, mosquitto):
    class Switches(dict):
        states, set = dict.copy, dict.__setitem__

    with running_sink(write_site(tmp_path, mosquitto)) as sink:
        switches = sink.web.switches = Switches(a=True, b=True)
        sink.web.truth = {"hall": "busy"}
        with open_page(browser, sink.web.url) as page:
            press(switch := page.get_by_role("switch", name="b"), "keyboard")
            expect(switch).not_to_be_checked()
            next_poll(page)
            expect(switch).to_be_focused()
            assert switches == {"a": True, "b": False}
            expect(page.locator("#truth")).to_contain_text("truly busy")
            expect(page.locator("#chances")).to_have_text("empty–busy–")
