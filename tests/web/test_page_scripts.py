"""The page's own plumbing, run in the browser."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from motewise_sink.labels.lengths import spoken_length
from motewise_tools.bench.mosquitto import Mosquitto
from support.browser import open_page
from support.lived_site import write_site
from support.sink import running_sink

DAY_MS = 86_400_000
KEYS = st.lists(st.sampled_from("abcdefg"), unique=True)
ELEMENTS = st.recursive(
    st.sampled_from([None, False, 0, "", "text", "<b>"]),
    lambda children: st.fixed_dictionaries(
        {
            "tag": st.sampled_from(["p", "b"]),
            "settings": st.dictionaries(
                st.sampled_from(["key", "class", "aria-busy"]), st.sampled_from(["x", "y", False])
            ),
            "children": st.lists(children, max_size=4),
        }
    ),
    max_leaves=12,
)


@pytest.fixture(scope="module")
def run(browser, tmp_path_factory):
    with (
        Mosquitto(tmp_path_factory.mktemp("broker")) as broker,
        running_sink(write_site(tmp_path_factory.mktemp("site"), broker)) as sink,
        open_page(browser, sink.web.url) as page,
    ):
        yield lambda module, function, *arguments: page.evaluate(
            f"async all => ({function})(await import('./{module}.js'), ...all)", arguments
        )


@given(st.lists(ELEMENTS, max_size=4), st.lists(ELEMENTS, max_size=4))
def test_changing_in_place_gives_what_building_anew_does(run, before, after):
    compare = """({ render }, before, after) => {
        const [changed, fresh] = [document.createElement("div"), document.createElement("div")];
        render(changed, before);
        render(changed, after);
        render(fresh, after);
        return changed.isEqualNode(fresh);
    }"""
    assert run("dom", compare, before, after)


@given(KEYS, KEYS)
def test_focus_stays_on_its_button_however_the_others_move(run, before, after):
    shuffle = """({ h, render }, before, after) => {
        const list = document.body.appendChild(document.createElement("div"));
        const show = (keys) => render(list, keys.map((key) => h("button", { key }, key)));
        const kept = before.filter((key, place) => {
            show(before);
            list.children[place].focus();
            show(after);
            const inOrder = list.textContent === after.join("");
            return inOrder && document.activeElement.textContent === key;
        });
        list.remove();
        return kept;
    }"""
    assert run("dom", shuffle, before, after) == [key for key in before if key in after]


@pytest.mark.parametrize(
    ("seconds", "words"),
    [
        (-3, "under 1 s"),
        (0.5, "1 s"),
        (59.6, "1 min"),
        (90, "1 min 30 s"),
        (754, "12 min 34 s"),
        (9000, "2 h 30 min"),
        (86_399, "1 d"),
        (100_000, "1 d 4 h"),
        (824 * 3600, "34 d 8 h"),
        (1461 * 86_400, "1,461 d"),
    ],
)
def test_durations(run, seconds, words):
    assert run("words", "(words, ms) => words.duration(ms)", seconds * 1000) == words
    assert spoken_length(seconds) == words


@given(st.integers(0, 120), st.sampled_from([500, 30_000, 1_800_000, DAY_MS]), st.integers(-1, 1))
def test_the_sink_words_a_length_as_the_page_does(run, count, size_ms, off_ms):
    ms = count * size_ms + off_ms
    assert spoken_length(ms / 1000) == run("words", "(words, ms) => words.duration(ms)", ms)


@pytest.mark.parametrize(
    ("value", "words"),
    [(123456, "123,456 W"), (1013.25, "1,013.25 W"), (21.529999, "21.53 W"), (4e-4, "0.0004 W")],
)
def test_readings_keep_their_digits(run, value, words):
    assert run("words", "(words, value) => words.reading(value, 'W')", value) == words
