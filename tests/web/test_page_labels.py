"""Labels change only when the user means it, and are shown as they stand."""

import re
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from motewise_sink.labels.commands import LabelNow, LabelSpans
from support.browser import (
    DOUBLE_CLICK_MS,
    PHONE,
    button,
    double_press,
    drag,
    flick,
    lane_points,
    middle,
    next_poll,
    open_page,
    press,
)
from support.lived_site import Past, write_site
from support.sink import running_sink, wait_for

HANDS = {"click": {}, "tap": PHONE, "keyboard": {}}
HOUR = 3600


@pytest.fixture
def sink(tmp_path, mosquitto):
    """Its hall has an hour of readings."""
    site = write_site(tmp_path, mosquitto)
    with Past(site, 360) as past:
        past.live("empty", 180, "empty")
        past.live("busy", 180, "busy")
    with running_sink(site) as sink:
        yield sink


def labels(sink):
    with sink.history() as history:
        return history.labels("hall")


def commands(sink):
    return sink.status().counters["commands"]


def label_ago(sink, name, start_s, end_s, origin="api"):
    now = sink.clock.now() // 1
    sink.command("hall", LabelSpans([(now - start_s, now - end_s, name)]), origin)


def assert_labelled(sink, name, minutes_ago, minutes):
    [label] = wait_for(lambda: labels(sink))
    assert (label.name, label.end - label.start) == (name, pytest.approx(minutes * 60, abs=30))
    assert label.start == pytest.approx(sink.clock.now() - minutes_ago * 60, abs=120)


def stop_the_date(page, later_s=0):
    """Playwright's clock would also stop the times of presses, and make them all double."""
    page.evaluate("ms => { const at = Date.now() + ms; Date.now = () => at; }", later_s * 1000)


def lose_the_reply(route):
    route.fetch()
    route.abort()


def type_times(page, start, end):
    page.fill("#from", start)
    page.fill("#to", end)


def test_a_mouse_drags_a_label_on_and_sees_the_times_meanwhile(browser, sink):
    with open_page(browser, sink.web.url) as page:
        expect(page.locator("#ranges [aria-pressed=true]")).to_have_text("1 h")
        first, last = lane_points(page, 0.4, 0.15)
        page.mouse.move(**first)
        expect(page.locator("#pointed")).to_have_text(re.compile(r"^\d\d?:\d\d$"))
        page.mouse.down()
        page.mouse.move(**last, steps=3)
        expect(page.locator("#pointed")).to_have_text(re.compile(r":\d\d to \d.*, 1[45] min"))
        page.mouse.up()
        press(button(page, "#chooser", "empty"))
        assert_labelled(sink, "empty", 51, 15)
        expect(page.locator("#report")).to_contain_text("100%")
        press(button(page, "#label-log", "Undo"))
        expect(page.locator("#label-log .undone")).to_be_visible()
        assert labels(sink) == []
        press(button(page, "#label-log", "Redo"))
        assert_labelled(sink, "empty", 51, 15)


def test_a_finger_does_too_and_nothing_leaves_a_phones_screen(browser, sink):
    with open_page(browser, sink.web.url, **PHONE) as page:
        flick(page, lane_points(page, 0.6, 0.7, 0.8, 0.9))
        expect(page.locator("#chooser")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert page.locator("#to").evaluate("to => to.getBoundingClientRect().right") < 380
        press(button(page, "#chooser", "busy"), "tap")
        assert_labelled(sink, "busy", 24, 18)
        expect(page.locator("#chooser")).to_be_hidden()
        [point], scrolled = lane_points(page, 0.3), page.evaluate("scrollY")
        flick(page, [{"x": point["x"] + 2 * n, "y": point["y"] + 30 * n} for n in range(4)])
        wait_for(lambda: page.evaluate("scrollY") < scrolled, "an upright swipe to scroll")
        expect(page.locator("#cursor")).to_have_count(0)
        expect(page.locator("#chooser")).to_be_hidden()


def test_the_chooser_leaves_the_chosen_stretch_in_sight(browser, sink):
    with open_page(browser, sink.web.url, **PHONE) as page:
        points = lane_points(page, 0.6, 0.7, 0.8, 0.9)
        page.evaluate("by => scrollBy(0, by)", points[0]["y"] - 650)
        flick(page, [point | {"y": 650} for point in points])
        cover = page.locator("#chooser").bounding_box()
        lanes = page.locator("#lanes").bounding_box()
        assert 0 < lanes["y"] < lanes["y"] + lanes["height"] < cover["y"] < 650


def test_a_tap_does_not_press_the_button_that_it_brings_up(browser, sink):
    label_ago(sink, "empty", 2 * HOUR, 0)
    with open_page(browser, sink.web.url, **PHONE) as page:
        page.touchscreen.tap(**lane_points(page, 0.5)[0])
        for name in ("busy", "No label", "Cancel"):
            point = middle(button(page, "#chooser", name))
            press(page.locator("#cancel"), "tap")
            lane = middle(page.locator("#readings svg").last)
            page.evaluate("by => scrollBy(0, by)", lane["y"] - point["y"])
            page.wait_for_timeout(600)
            double_press(page, point, "tap", expect(page.locator("#chooser")).to_be_visible)
            assert middle(button(page, "#chooser", name)) == point
        next_poll(page)
        assert commands(sink) == 1


def test_a_double_tap_on_a_class_does_not_reach_the_timeline_beneath(browser, sink):
    label_ago(sink, "empty", 2 * HOUR, 0)
    with open_page(browser, sink.web.url, **PHONE) as page:
        flick(page, lane_points(page, 0.6, 0.7, 0.8, 0.9))
        expect(page.locator("#chosen")).to_contain_text("labelled empty")
        point = middle(button(page, "#chooser", "busy"))
        lane = middle(page.locator("#readings svg").last)
        page.evaluate("by => scrollBy(0, by)", lane["y"] - point["y"])
        next_poll(page)

        def uncover():
            button(page, "#toast", "Undo").and_(page.locator(".writes")).wait_for()
            page.locator("#toast").evaluate("toast => toast.parentNode.style.display = 'none'")

        double_press(page, point, "tap", uncover)
        next_poll(page)
        expect(page.locator("#chooser")).to_be_hidden()
        expect(page.locator("#toast")).to_contain_text("as busy")


def test_a_drag_names_the_labels_under_it_and_the_lanes_names_choose_nothing(browser, sink):
    label_ago(sink, "empty", 2 * HOUR, 2400)
    label_ago(sink, "busy", 1800, 1200)
    with open_page(browser, sink.web.url + "#range=3600000") as page:
        for shares in ((-0.2, -0.2), (-0.2, -0.05)):
            drag(page, lane_points(page, *shares))
            assert page.locator("#chooser").is_hidden()
        for shares, said in (
            ((-0.1, 0.2), r"^1[12] min[ \ds]*, labelled empty: "),
            ((0.25, 0.9), r", partly labelled empty, busy: "),
            ((0.8, 0.9), r"^[ \dmins]+: "),
        ):
            drag(page, lane_points(page, *shares))
            expect(page.locator("#chosen")).to_have_text(re.compile(said))


def test_a_drag_in_a_view_that_was_left_in_the_wrong_year_asks_first(browser, sink):
    with open_page(browser, sink.web.url) as page:
        page.get_by_text("Type times").click()
        type_times(page, "2024-05-13T14:00", "2024-05-13T15:00")
        expect(page.locator("#window")).to_have_text(re.compile(r"^\D+13 May 2024[^a-z]+$"))
        page.keyboard.press("Escape")
        box = page.locator("#marks").bounding_box()
        drag(page, [{"x": box["x"] + x, "y": box["y"] + 30} for x in (100, 200)])
        press(button(page, "#chooser", "busy"))
        expect(page.locator("#chosen")).to_contain_text(re.compile("2024.* No readings"))
        assert commands(sink) == 0


@pytest.mark.parametrize("hand", HANDS)
def test_a_double_press_labels_once_and_undoes_once(browser, sink, hand):
    label_ago(sink, "busy", 900, 600, "another browser")
    earlier = labels(sink)
    with open_page(browser, sink.web.url, **HANDS[hand]) as page:
        for within, name, outcome in (("#tell", "empty", "Labelled"), ("#toast", "Undo", "Took")):
            control = button(page, within, name)
            control.focus()
            next_poll(page)
            shown = page.locator("#toast", has_text=outcome).wait_for
            double_press(page, middle(control), hand, shown)
        next_poll(page)
        assert (labels(sink), commands(sink)) == (earlier, 3)
        expect(page.locator("#running")).to_be_hidden()
        press(button(page, "#toast", "Redo"), hand)
        expect(page.locator("#running")).to_contain_text("Labelled empty until")


def test_trying_again_after_a_lost_reply_labels_once(browser, sink):
    with open_page(browser, sink.web.url) as page:
        page.route("**/command", lose_the_reply, times=2)
        for control in (button(page, "#tell", "empty"),) * 2:
            with page.expect_event("requestfailed"):
                press(control)
        expect(page.locator("#toast")).to_contain_text("may have been made")
        page.route("**/api/zones", lambda route: route.abort())
        expect(page.locator("#link")).to_contain_text("not live")
        page.wait_for_timeout(DOUBLE_CLICK_MS)
        button(page, "#toast", "Try again").click()
        expect(page.locator("#toast")).to_contain_text("live; the label “right now it is empty”")
        page.unroute_all()
        press(button(page, "#toast", "Try again"))
        press(button(page, "#toast", "Undo"))
        expect(page.locator("#toast")).to_contain_text("Took back")
        assert labels(sink) == []
        expect(page.locator("#label-log li")).to_have_count(1)
        page.route("**/command", lambda route: route.abort(), times=1)
        press(button(page, "#tell", "busy"))
        expect(page.locator("#toast")).to_contain_text("may have been made")
        stop_the_date(page, HOUR)
        press(button(page, "#toast", "Try again"))
        expect(page.locator("#toast")).to_contain_text("too long ago")
        assert labels(sink) == []


@pytest.mark.parametrize("is_answered", [True, False])
def test_a_correction_waits_for_the_reply_to_its_mistake(browser, sink, is_answered):
    with open_page(browser, sink.web.url) as page:
        held = []
        page.route("**/command", lambda route: held.append(route), times=1)
        for name in ("busy", "empty"):
            press(button(page, "#tell", name))
        next_poll(page)
        assert commands(sink) == 0
        if is_answered:
            held.pop().continue_()
        else:
            lose_the_reply(held.pop())
            expect(page.locator("#toast")).to_contain_text("it is empty” was not sent")
            press(button(page, "#toast", "Try again"))
        expect(page.locator("#toast")).to_contain_text("as empty")
        assert (sink.status().zones["hall"].label, commands(sink)) == ("empty", 2)


def test_a_press_after_a_lost_label_has_run_out_gives_a_new_one(browser, sink):
    with open_page(browser, sink.web.url) as page:
        page.select_option("#now-for", label="for 1 min")
        page.route("**/command", lose_the_reply, times=1)
        press(button(page, "#tell", "empty"))
        expect(page.locator("#toast")).to_contain_text("may have been made")
        stop_the_date(page, 61)
        next_poll(page)
        press(button(page, "#tell", "empty"))
        expect(page.locator("#label-log li")).to_have_count(2)


def test_an_impatient_user_and_a_slow_reply(browser, sink):
    with open_page(browser, sink.web.url) as page:
        stop_the_date(page)
        actions = set()
        for _ in range(2):
            with page.expect_response("**/command") as reply:
                press(button(page, "#tell", "empty"))
            actions.add(reply.value.json()["action"])
        assert len(actions) == 1
        held = []
        page.route("**/command", lambda route: held.append(route))
        page.get_by_text("Type times").click()
        expect(page.locator("#toast")).to_be_hidden()
        # The times on offer may reach the running label, and the page would then ask first.
        type_times(page, "2024-05-13T14:00", "2024-05-13T15:00")
        press(page.locator("#unlabel"))
        expect(page.locator("#toast")).to_contain_text("Sending")
        expect(button(page, "#toast", "Undo")).to_be_disabled()
        page.fill("#from", "2024-05-13T14:30")
        held.pop().continue_()
        expect(page.locator("#toast")).not_to_contain_text("Sending")
        expect(page.locator("#from")).to_have_value("2024-05-13T14:30")


@pytest.mark.parametrize("hand", HANDS)
def test_no_label_takes_off_all_of_a_label_that_is_partly_in_view(browser, sink, hand):
    label_ago(sink, "busy", 2.5 * HOUR, 0)
    with open_page(browser, sink.web.url + "#range=3600000", **HANDS[hand]) as page:
        expect(page.locator("#label-log")).to_contain_text("for 2 h 30 min")
        [point] = lane_points(page, 0.5)
        if hand == "keyboard":
            for key in [*["ArrowLeft"] * 20, "Enter"]:
                page.locator("#chart").press(key)
            expect(page.locator("#from")).to_be_focused()
        else:
            page.touchscreen.tap(**point) if hand == "tap" else page.mouse.click(**point)
        expect(page.locator("#chosen")).to_contain_text("2 h 30 min, labelled busy")
        press(page.locator("#unlabel"), hand)
        if hand == "keyboard":
            expect(page.locator("#chart")).to_be_focused()
        expect(page.locator("#label-log")).to_contain_text("all replaced since")
        assert labels(sink) == []


def test_a_running_label_can_be_taken_off_whole(browser, sink):
    sink.call(lambda gateway, now: gateway.command("hall", LabelNow("busy", HOUR), now - 900.0004))
    with open_page(browser, sink.web.url) as page:
        page.mouse.click(**lane_points(page, 0.9)[0])
        press(page.locator("#unlabel"))
        expect(page.locator("#toast")).to_contain_text("Cleared")
        assert labels(sink) == []


def test_typed_times_are_checked_and_move_the_view(browser, sink):
    start = datetime(2024, 5, 13, 9, tzinfo=UTC).timestamp()
    with open_page(browser, sink.web.url, timezone_id="Asia/Kolkata") as page:
        page.get_by_text("Type times").press("Enter")
        expect(page.locator("#from")).to_be_focused()
        for first, last, trouble in (
            ("2124-05-13T14:30", "2124-05-13T15:30", re.compile(r"start, .*2124.* yet; .* 20\d\d")),
            ("2024-05-13T14:30", "2124-05-13T15:30", re.compile(r"end, .*2124.* not come yet")),
            ("0027-05-13T14:30", "2024-05-13T15:30", "Check the year: it reads 27"),
            ("2024-05-13T16:30", "2024-05-13T15:30", "must come after"),
            ("", "2024-05-13T15:30", "in full"),
        ):
            type_times(page, first, last)
            expect(page.locator("#chosen")).to_contain_text(trouble)
            expect(button(page, "#chooser", "empty")).to_be_disabled()
        type_times(page, "2024-05-13T14:30", "2024-05-13T15:30")
        press(button(page, "#chooser", "empty"), "keyboard")
        expect(page.locator("#chosen")).to_contain_text(re.compile("13 May 2024.* No readings"))
        assert commands(sink) == 0
        press(page.locator("#confirm"), "keyboard")
        expect(page.locator("#by-hand")).to_be_focused()
        assert labels(sink) == [(start, start + HOUR, "empty")]
        for _ in ("as moved", "after a reload"):
            expect(page.locator("#window")).to_have_text(re.compile(r"13 May 2024, 12:00\W+18:00"))
            page.reload()

        page.get_by_text("Type times").click()
        type_times(page, "2023-06-01T00:00", "2024-06-01T00:00")
        press(button(page, "#chooser", "busy"), "keyboard")
        expect(page.locator("#chosen")).to_contain_text(
            re.compile("2023.*2024.* covers 366 d, and takes off 1 h of empty")
        )
        press(page.locator(":focus"), "keyboard")
        expect(page.locator("#confirm")).to_be_hidden()
        assert commands(sink) == 1
        type_times(page, "2024-05-13T15:00", "2024-05-13T16:00")
        press(button(page, "#chooser", "busy"))
        expect(page.locator("#chosen")).to_contain_text("takes off 30 min of empty")
        press(page.locator("#confirm"))
        wait_for(lambda: len(labels(sink)) == 2)
        assert labels(sink)[1] == (start + HOUR / 2, start + 1.5 * HOUR, "busy")


def test_the_list_has_suggested_ended_and_imported_labels_as_they_stand(browser, sink):
    with open_page(browser, sink.web.url) as page:
        expect(page.locator("#key")).to_contain_text("worth labelling")
        press(page.locator("#suggestions button").first)
        press(button(page, "#chooser", "busy"))
        expect(page.locator("#label-log")).to_contain_text("for 2 min")
        expect(page.locator("#now")).to_contain_text(re.compile("second"))
        many = [(1e9 + 60 * n, 1e9 + 60 * n + 30, ("busy", "empty")[n % 2]) for n in range(300)]
        sink.command("hall", LabelSpans(many), "import")
        sink.call(lambda gateway, now: gateway.command("hall", LabelNow("busy", HOUR), now - 5))
        press(button(page, "#running", "End it"))
        expect(page.locator("#label-log li")).to_contain_text(
            [
                "A label ended",
                re.compile(r" s, ended early"),
                "2 h 30 min in 300 stretches",
                "2 min",
            ]
        )
        label_ago(sink, "empty", 3000, 2400)
        label_ago(sink, "busy", 2700, 2000)
        expect(page.locator("#label-log")).to_contain_text("for 10 min, of which 5 min")
        press(button(page, "#label-log li:has-text('ended early')", "Undo"))
        expect(page.locator("#label-log .undone")).to_contain_text(
            re.compile(r"for 1 h, of which \d+ s would stand")
        )


def test_a_mistyped_class_goes_with_its_label_and_colours_stay(browser, tmp_path, mosquitto):
    def tint(name):
        return button(page, "#tell", name).evaluate("b => getComputedStyle(b).borderColor")

    site = write_site(tmp_path, mosquitto, classes=[])
    with running_sink(site) as sink, open_page(browser, sink.web.url) as page:
        tints = {}
        for name in ("working", "emtpy", "away"):
            expect(page.locator("#link")).to_have_text("live")
            page.locator("#tell input").press_sequentially(name)
            page.keyboard.press("Enter")
            tints[name] = tint(name)
        press(button(page, "#label-log li:has-text('emtpy')", "Undo"))
        expect(page.locator("#now")).not_to_contain_text("emtpy")
        assert len(set(tints.values())) == 3
        assert (tint("working"), tint("away")) == (tints["working"], tints["away"])


def test_the_times_that_are_offered_for_typing_replace_no_label_unasked(browser, sink):
    end = datetime(2024, 5, 13, 9, 0, 40, tzinfo=UTC).timestamp()
    sink.command("hall", LabelSpans([(end - HOUR, end, "busy")]), "api")
    with open_page(browser, f"{sink.web.url}#range=3600000&end={end * 1000:.0f}") as page:
        page.get_by_text("Type times").click()
        press(button(page, "#chooser", "empty"))
        expect(page.locator("#chosen")).to_contain_text("takes off 15 min of busy")
        assert commands(sink) == 1


def test_enter_on_unlabelled_time_offers_the_time_up_to_there(browser, sink):
    end = datetime(2024, 5, 13, 9, tzinfo=UTC).timestamp()
    with open_page(browser, f"{sink.web.url}#range=3600000&end={end * 1000:.0f}") as page:
        for key in [*["ArrowLeft"] * 20, "Enter"]:
            page.locator("#chart").press(key)
        expect(page.locator("#chosen")).to_have_text(re.compile(r"15 min: .*8:25\W+0?8:40"))
        page.keyboard.press("Escape")
        expect(page.locator("#chart")).to_be_focused()
        expect(page.locator("#pointed")).to_have_text("8:40")


def test_the_keyboard_keeps_its_place_as_buttons_go(browser, sink):
    with open_page(browser, sink.web.url) as page:
        press(busy := button(page, "#tell", "busy"), "keyboard")
        expect(page.locator("#running")).to_be_visible()
        stop_the_date(page, 10)
        button(page, "#toast", "Close").focus()
        next_poll(page)
        double_press(page, None, "keyboard", expect(busy).to_be_focused)
        next_poll(page)
        assert commands(sink) == 1
        press(button(page, "#running", "End it"), "keyboard")
        expect(page.locator("#afterword")).to_be_focused()
