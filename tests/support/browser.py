"""A real Chromium: the one on PATH, or else Playwright's own."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from support.sink import DEADLINE_S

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
