"""A real Chromium, the one on PATH or else Playwright's own, and a hand to work it with."""

import os
import shutil
import time
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from support.sink import DEADLINE_S

PHONE = {"viewport": {"width": 390, "height": 720}, "is_mobile": True, "has_touch": True}
DOUBLE_CLICK_MS = 500

expect.set_options(timeout=DEADLINE_S * 1000)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )


@contextmanager
def open_page(browser, url, **options):
    """The test fails if a script fails, or if the page asks any other server for anything."""
    faults = []
    with browser.new_context(**{"timezone_id": "UTC", "locale": "en-GB"} | options) as context:
        page = context.new_page()
        page.set_default_timeout(DEADLINE_S * 1000)
        page.on("pageerror", faults.append)
        home = url.partition("#")[0]
        page.on("request", lambda r: r.url.startswith((home, "data:")) or faults.append(r.url))
        page.goto(url)
        yield page
    assert not faults


def button(page, within, name):
    return page.locator(within).get_by_role("button", name=name, exact=True)


def press(control, hand="click"):
    """A press that is meant: not the second of a double click, and on a page that is live.

    Like a person, it presses again if the page says that news had just moved the button.
    """
    for _ in range(3):
        expect(control).to_be_enabled()
        control.page.wait_for_timeout(DOUBLE_CLICK_MS)
        expect(control.page.locator("body")).not_to_have_class("stale")
        control.press("Enter") if hand == "keyboard" else getattr(control, hand)()
        if not control.page.locator("#unseen").is_visible():
            return
    raise AssertionError(f"the page keeps refusing {control}")


def middle(control):
    control.scroll_into_view_if_needed()
    box = control.bounding_box()
    return {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}


def press_at(page, point, hand, began, nth=1):
    """A press that `began` at a given time, however slow the machine is."""
    screen = page.context.new_cdp_session(page)
    for late_s, down in ((0, True), (0.03, False)):
        if hand == "tap":
            kind, points = ("touchStart", [point]) if down else ("touchEnd", [])
            call, event = "Touch", {"type": kind, "touchPoints": points}
        elif hand == "click":
            kind = "mousePressed" if down else "mouseReleased"
            call, event = "Mouse", {"type": kind, "button": "left", "clickCount": nth} | point
        else:
            kind = {"type": "keyDown", "text": "\r"} if down else {"type": "keyUp"}
            call, event = "Key", {"key": "Enter", "windowsVirtualKeyCode": 13} | kind
        screen.send(f"Input.dispatch{call}Event", event | {"timestamp": began + late_s})


def double_press(page, point, hand, between=lambda: None):
    began = time.time()
    press_at(page, point, hand, began)
    between()
    press_at(page, point, hand, began + 0.2, nth=2)


def drag(page, points):
    first, last = points
    page.mouse.move(**first)
    page.mouse.down()
    page.mouse.move(**last, steps=3)
    page.mouse.up()


def flick(page, points):
    """A finger that passes a point each 10 ms, however slow the machine is."""
    screen, began = page.context.new_cdp_session(page), time.time()
    moves = [("touchMove", [point]) for point in points[1:]]
    for n, (kind, touched) in enumerate([("touchStart", points[:1]), *moves, ("touchEnd", [])]):
        touch = {"type": kind, "touchPoints": touched, "timestamp": began + n / 100}
        screen.send("Input.dispatchTouchEvent", touch)


def lane_points(page, *shares):
    expect(page.locator("#readings .measured").first).to_be_attached()
    page.locator("#lanes").evaluate("lanes => lanes.scrollIntoView({block: 'center'})")
    box = page.locator("#marks").bounding_box()
    return [{"x": box["x"] + share * box["width"], "y": box["y"] + 30} for share in shares]


def next_poll(page):
    """Wait for a whole refresh that begins after now."""
    for _ in range(2):
        page.wait_for_event("requestfinished", lambda request: request.url.endswith("/api/zones"))


def accessibility_faults(page):
    """By axe-core's rules, which include a contrast of 4.5 for text."""
    page.evaluate((Path(os.environ["NODE_PATH"]) / "axe-core" / "axe.min.js").read_text())
    found = page.evaluate("axe.run({preload: false})")["violations"]
    return [
        (rule["id"], node["failureSummary"], node["html"])
        for rule in found
        for node in rule["nodes"]
    ]
