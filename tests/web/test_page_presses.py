"""A press does not act on what came under it too late to be seen."""

from contextlib import contextmanager

import httpx
import pytest
from playwright.sync_api import expect

from motewise_sink.labels.commands import LabelNow, LabelSpans, Undo
from support.browser import DOUBLE_CLICK_MS, PHONE, button, middle, open_page, press, press_at
from support.lived_site import write_site
from support.sink import running_sink

NOTE_THE_CHANGE = """element => {
    window.changed = new Promise((resolve) => {
        const before = element.innerText;
        new MutationObserver(() => element.innerText !== before && resolve(Date.now()))
            .observe(element, { subtree: true, childList: true, characterData: true });
    });
}"""


@pytest.fixture
def sink(tmp_path, mosquitto):
    with running_sink(write_site(tmp_path, mosquitto)) as sink:
        for start in (1e9, 1e9 + 60):
            sink.command("hall", LabelSpans([(start, start + 60, "busy")]), "api")
        yield sink


@contextmanager
def loaded_page(browser, sink, **options):
    """With every part that would push the list down on its arrival."""
    with open_page(browser, sink.web.url, **options) as page:
        for part in ("#chart", "#grade", "#label-log li:has-text('busy')"):
            expect(page.locator(part).first).to_be_visible()
        yield page


def change(page, within, cause):
    """Returns the time at which the `cause` changed the text `within` an element."""
    page.locator(within).evaluate(NOTE_THE_CHANGE)
    cause()
    page.evaluate("dispatchEvent(new Event('online'))")  # spares waiting for the next reload
    return page.evaluate("changed") / 1000


def assert_refused(page, sink, point, hand, within, cause):
    changed = change(page, within, cause)
    given = sink.status().counters["commands"]
    press_at(page, point, hand, changed + 0.2)
    said = page.locator("#unseen, #toast").first.inner_text()
    assert "nothing was done" in said and sink.status().counters["commands"] == given


@pytest.mark.parametrize("hand", ["click", "tap"])
def test_another_browsers_label_slides_a_row_under_the_press(browser, sink, hand):
    theirs = LabelSpans([(1e9 + 120, 1e9 + 180, "empty")])
    with loaded_page(browser, sink, **PHONE if hand == "tap" else {}) as page:
        point = middle(button(page, "#label-log", "Undo").first)
        assert_refused(
            page, sink, point, hand, "#label-log", lambda: sink.command("hall", theirs, "web")
        )
        press(button(page, "#label-log li:has-text('empty')", "Undo"), hand)
        expect(page.locator("#toast")).to_contain_text("Took back 1 min as empty")


@pytest.mark.parametrize(
    ("within", "theirs", "hand"),
    [("#label-log", Undo(), "keyboard"), ("#running", LabelNow("empty"), "click")],
)
def test_a_button_comes_to_mean_something_else_in_its_place(browser, sink, within, theirs, hand):
    sink.command("hall", LabelNow("busy"), "web")
    with loaded_page(browser, sink) as page:
        (control := page.locator(f"{within} .writes").first).focus()
        assert_refused(
            page, sink, middle(control), hand, within, lambda: sink.command("hall", theirs, "web")
        )


def test_a_zone_in_trouble_takes_the_place_of_the_one_that_is_tapped(browser, sink):
    site = httpx.get(sink.web.url + "api/zones", trust_env=False).json()
    well = site["zones"][0] | {"down": 0, "trouble_count": 0}
    site["zones"] = [well | {"name": name} for name in "abcde"]
    with open_page(browser, sink.web.url + "#zone=none", **PHONE) as page:
        page.route("**/api/zones", lambda route: route.fulfill(json=site))
        expect(page.locator(".tile")).to_have_count(5)
        point = middle(page.locator(".tile").first)
        assert_refused(page, sink, point, "tap", "#zones", lambda: site["zones"][4].update(down=1))
        expect(page).to_have_url(sink.web.url + "#zone=none")


def test_the_toast_goes_from_over_a_button(browser, sink):
    def set_toast(toast):
        page.evaluate("async toast => (await import('./state.js')).update({ toast })", toast)

    with loaded_page(browser, sink, **PHONE) as page:
        undo = middle(button(page, "#label-log", "Undo").first)
        set_toast({"text": "labelled"})
        point = undo | {"y": middle(page.locator("#toast"))["y"]}
        page.evaluate("by => scrollBy(0, by)", undo["y"] - point["y"])
        page.wait_for_timeout(DOUBLE_CLICK_MS)
        assert_refused(page, sink, point, "tap", "#dock", lambda: set_toast(None))


def test_a_tap_on_the_refusal_does_not_reach_what_it_covers(browser, sink):
    with loaded_page(browser, sink, **PHONE) as page:
        point = middle(button(page, "#label-log", "Undo").first)
        assert_refused(
            page, sink, point, "tap", "#label-log", lambda: sink.command("hall", Undo(), "web")
        )
        hit = "({x, y}) => document.elementFromPoint(x, y).id"
        assert page.evaluate(hit, middle(page.locator("#unseen"))) == "unseen"


def test_end_it_spares_a_label_that_came_after_the_last_news(browser, sink):
    def label_first(route):
        sink.command("hall", LabelNow("empty"), "web")
        route.continue_()

    sink.command("hall", LabelNow("busy"), "web")
    with loaded_page(browser, sink) as page:
        page.route("**/command", label_first)
        press(button(page, "#running", "End it"))
        expect(page.locator("#toast")).to_contain_text("is now empty, so nothing was done")
        expect(page.locator("#running")).to_contain_text("Labelled empty")


def test_a_short_label_shows_in_a_long_view(browser, sink):
    sink.command("hall", LabelNow("busy", 60), "web")
    with open_page(browser, f"{sink.web.url}#range={90 * 86_400_000}", **PHONE) as page:
        expect(button(page, "#past", "90 d")).to_have_attribute("aria-pressed", "true")
        assert page.locator("#lanes .lane").last.locator("rect").last.bounding_box()["width"] > 0.9


def test_news_that_leaves_a_button_where_it_was_costs_no_press(browser, sink):
    with loaded_page(browser, sink) as page:
        point = middle(button(page, "#tell", "busy"))
        page.wait_for_timeout(DOUBLE_CLICK_MS)
        changed = change(page, "#label-log", lambda: sink.command("hall", Undo(), "web"))
        press_at(page, point, "click", changed + 0.2)
        expect(page.locator("#toast")).to_contain_text("Labelled 30 min as busy")
