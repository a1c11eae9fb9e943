import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from motewise.stream.labels import Label
from motewise.stream.zone.suggest import suggest

HOUR = 3600
DAY = (0, 24 * HOUR)
STATES = np.array([[20, 400], [20, 900], [25, 400]], float)


def state(times):
    """0 nearly all day, 1 from 09:00 to 11:00, and 2 from 15:00 to 16:00."""
    hours = np.asarray(times) // HOUR
    return np.isin(hours, (9, 10)) + 2 * (hours == 15)


def look(times):
    noise = np.random.default_rng(0).normal(size=(len(times), 2)) * (0.1, 10)
    return STATES[state(times)] + noise, np.zeros(len(times))


def picked(labels, count, look=look):
    return [int(state(one.start)) for one in suggest(DAY, labels, 30, look, count)]


def test_day_one_gets_each_kind_of_readings_once():
    assert sorted(picked([], 3)) == [0, 1, 2]


def test_what_is_labelled_is_not_asked_for_again():
    assert picked([Label(0, HOUR, "a"), Label(9 * HOUR, 9.5 * HOUR, "b")], 1) == [2]


def test_neither_a_glitch_nor_a_dead_sensor_nor_an_outage_is_worth_a_label():
    def faulty(times):
        rows, doubt = look(times)
        rows[np.argmin(abs(times - 3.2 * HOUR)), 0] = 1e30
        rows[times // HOUR == 5, 1] = np.nan
        rows[times >= 20 * HOUR] = np.nan
        return rows, doubt

    assert sorted(picked([Label(0, HOUR, "a")], 2, faulty)) == [1, 2]


@given(st.data(), st.integers(0, 3), st.integers(0, 3 * 86400), st.sampled_from([0.5, 30, 3600]))
def test_suggestions_lie_apart_in_unlabelled_time(data, channels, end, tick_s):
    edges = sorted(data.draw(st.sets(st.integers(0, 4 * 86400), max_size=8)))
    labels = [Label(a, b, "a") for a, b in zip(edges[::2], edges[1::2])]
    values = data.draw(st.lists(st.sampled_from([np.nan, 0, 1, -3e38]), min_size=1, max_size=9))

    def any_readings(times):
        return np.resize(values, (len(times), channels)), np.zeros(len(times))

    found = suggest((0, end), labels, tick_s, any_readings, 5)
    spans = sorted(one[:2] for one in [*found, *labels])
    assert len(found) <= 5 and all(0 <= one.start < one.end <= end for one in found)
    assert all(before[1] <= after[0] for before, after in zip(spans, spans[1:]))
