import math
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from motewise.stream.inputs import kinds
from motewise.stream.inputs.local_time import times_of
from motewise.stream.inputs.past import DISCARD, Past, Request, Rows
from motewise.stream.inputs.scaling import fit_scaling
from motewise.stream.settings import ZoneSettings

CHANNELS = [("hall", "door"), ("bed", "door")]
EVERYTHING = Request(np.arange(2), kinds.all_inputs(2))


def rows(times, readings):
    times, readings = np.array(times, float), np.array(readings, float)
    return Rows(times, times, readings, readings)


def formed(times, readings, *inputs, tick_s=10):
    request = Request(np.arange(2), np.array(inputs))
    return Past(CHANNELS, tick_s).observe(rows(times, readings), request)


@given(st.lists(st.tuples(st.integers(1, 500), st.floats(-100, 100)), min_size=1, max_size=30))
def test_means_decay_by_seconds_as_those_of_pandas_do(steps):
    times, values = np.cumsum([step for step, _ in steps]), [value for _, value in steps]
    ours = formed(times, np.c_[values, values], (0, kinds.MEAN, 1), (0, kinds.CHANGE, 1))
    mean = pd.Series(values).ewm(halflife="80s", times=pd.to_datetime(times, unit="s")).mean()
    np.testing.assert_allclose(ours, np.c_[mean, values - mean], atol=1e-4)


def test_the_order_of_events_stands_for_hours_with_no_sensor_moving():
    times, readings = np.arange(0, 30_000, 10), np.zeros((3000, 2))
    readings[10, 0] = readings[16, 1] = 1  # each falls back a tick later
    wanted = kinds.SINCE_EVENT, kinds.EVENT_LAG, kinds.EVENT_RANK
    last = formed(times, readings, *((c, kind, 0) for kind in wanted for c in (0, 1)))[-1]
    assert last.tolist() == [29_880, 29_820, 60, 0, 1, 0]


def test_inputs_can_be_formed_between_ticks_and_leave_no_trace():
    past, other = Past(CHANNELS, 10), Past(CHANNELS, 10)
    for each in (past, other):
        each.observe(rows([10, 20], [[0, 0], [0, 0]]))
    request = Request(np.arange(2), np.array([(0, kinds.SINCE_EVENT, 0), (1, kinds.SILENT_FOR, 0)]))
    assert past.peek(rows([23.5], [[1, math.nan]]), request).tolist() == [[0, 3.5]]
    then = rows([30], [[0, 0]])
    np.testing.assert_array_equal(past.observe(then, EVERYTHING), other.observe(then, EVERYTHING))


def test_a_memory_comes_back_by_the_names_of_its_channels():
    readings = np.random.default_rng(0).normal(size=(50, 2))
    whole = Past(CHANNELS, 10)
    whole.observe(rows(range(0, 490, 10), readings[:-1]))
    swapped = Past(CHANNELS[::-1], 10)
    swapped.restore(whole.to_bytes())
    np.testing.assert_array_equal(
        swapped.observe(rows([490], readings[-1:, ::-1]), EVERYTHING._replace(columns=np.r_[1, 0])),
        whole.observe(rows([490], readings[-1:]), EVERYTHING),
    )


def test_a_discarded_channel_starts_afresh():
    readings = [[1000, 0], [DISCARD, 0], [2, 0]]
    means = formed([10, 20, 30], readings, (0, kinds.MEAN, 3))[:, 0]
    np.testing.assert_array_equal(means, [1000, math.nan, 2])


def test_a_clock_that_is_set_back_costs_the_memory_one_tick():
    since = formed([5000, 5010, 20], [[0, 0], [1, 0], [1, 0]], (0, kinds.SINCE_EVENT, 0))
    assert since[-1] == 10


@pytest.mark.parametrize(
    ("utc", "hours_from_midnight", "weekend"),
    [("2026-01-09T22:30", 0.5, 0), ("2026-07-10T22:30", 0.5, 1), ("2026-07-12T16:00", 6, 1)],
)
def test_the_clock_is_the_local_one(utc, hours_from_midnight, weekend):
    tick = datetime.fromisoformat(utc).replace(tzinfo=UTC).timestamp() // 10 - 1
    times = times_of(np.array([tick]), ZoneSettings(tick_s=10, timezone="Europe/Rome"))
    inputs = np.array([(kinds.NO_CHANNEL, kind, 0) for kind in kinds.CLOCK])
    seen = Rows(*times, np.zeros((1, 2)), np.zeros((1, 2)))
    clock = Past(CHANNELS, 10).observe(seen, Request(np.arange(2), inputs))
    assert clock.tolist() == [[hours_from_midnight, weekend]]


def test_a_scaled_threshold_is_shown_in_its_own_unit():
    values = np.random.default_rng(0).lognormal(5, 1, (500, 1)).astype(np.float32)
    scaling = fit_scaling(values, np.array([(0, kinds.READING, 0)]), 10)
    assert scaling.undo(0, scaling.apply(values)[7, 0]) == pytest.approx(values[7, 0], rel=1e-4)
    assert kinds.in_words(np.array([(1, kinds.RISE, 3)]), CHANNELS, 30) == [
        "the rise of bed door from its 1-hour low"
    ]
