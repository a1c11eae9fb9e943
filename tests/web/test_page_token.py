import pytest
from playwright.sync_api import expect

from support.browser import accessibility_faults, button, next_poll, open_page, press
from support.lived_site import write_site
from support.sink import running_sink, wait_for

WRONG = "That is not the token."


def token(site):
    return site.web.token_file.read_text().strip()


def give(page, text):
    page.fill("#token", text)
    page.keyboard.press("Enter")


def test_the_first_label_asks_for_the_token_and_is_then_made(browser, tmp_path, mosquitto):
    site = write_site(tmp_path, mosquitto, 'port = 0, token_file = "token", token_for = "writes"')
    with running_sink(site) as sink, open_page(browser, sink.web.url) as page:
        press(button(page, "#tell", "empty"))
        press(button(page, "#login", "Cancel"))
        press(button(page, "#tell", "empty"), "keyboard")
        page.locator("#token").press("Escape")
        expect(button(page, "#tell", "empty")).to_be_focused()
        press(button(page, "#tell", "busy"))
        expect(page.locator("#token")).to_be_focused()
        expect(page.locator("#login")).to_contain_text("A change in hall")
        give(page, "wrong")
        next_poll(page)
        expect(page.locator("#login-trouble")).to_have_text(WRONG)
        page.fill("#token", "")
        expect(page.locator("#login-trouble")).to_be_empty()
        give(page, token(site))
        expect(page.locator("#login")).to_be_hidden()
        wait_for(lambda: sink.status().zones["hall"].label == "busy")
        assert sink.status().counters["commands"] == 1


@pytest.mark.parametrize("needed_for", ["writes", "everything"])
def test_an_old_link_does_not_replace_a_good_token(browser, tmp_path, mosquitto, needed_for):
    web = 'port = 0, token_file = "token"' + ', token_for = "writes"' * (needed_for == "writes")
    site = write_site(tmp_path, mosquitto, web)
    with (
        running_sink(site) as sink,
        open_page(browser, f"{sink.web.url}#token={token(site)}") as page,
    ):
        expect(page.locator("#link")).to_have_text("live")
        page.goto(sink.web.url + "#zone=hall&token=old")
        expect(page).to_have_url(sink.web.url + "#zone=hall")
        page.reload()
        press(button(page, "#tell", "busy"))
        expect(page.locator("#running")).to_be_visible()


def test_only_a_token_that_the_sink_refused_is_called_wrong(browser, tmp_path, mosquitto):
    site = write_site(tmp_path, mosquitto, 'port = 0, token_file = "token"')
    with running_sink(site) as sink, open_page(browser, sink.web.url + "#token=old") as page:
        expect(page.locator("#login-trouble")).to_be_empty()
        expect(page.locator("#token")).to_be_focused()
        give(page, "wrong")
        expect(page.locator("#login-trouble")).to_have_text(WRONG)
        assert accessibility_faults(page) == []
        page.route("**/api/**", lambda route: route.abort())
        give(page, token(site))
        expect(page.locator("#login-trouble")).to_contain_text("The sink did not answer")
        page.unroute_all()
        page.keyboard.press("Enter")
        expect(page.locator("#zone-name")).to_have_text("hall")
