import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from motewise.stream.settings import Source
from motewise.stream.zone.bucket import Bucket
from motewise.stream.zone.smoothing import Smoother

STEPS = st.one_of(
    st.tuples(st.just("add"), st.sampled_from("abc"), st.integers(0, 80).map(lambda n: n / 4)),
    st.tuples(st.just("close")),
    st.tuples(st.just("seek"), st.integers(0, 20)),
    st.tuples(st.just("silence"), st.sampled_from("abc")),
)


def column(bucket, ticks):
    return [None if math.isnan(v) else v for v in (bucket.close().row[0] for _ in range(ticks))]


@given(st.lists(STEPS, max_size=80))
def test_every_sample_is_counted_once(steps):
    bucket, added = Bucket(1.0), 0
    bucket.seek(0)
    for verb, *arguments in steps:
        if verb == "add":
            arguments = [bucket.feed(arguments[0]), arguments[1], {"x": 1.0}]
        getattr(bucket, verb)(*arguments)
        added += verb == "add"
        done = sum(feed.placed + feed.late + feed.duplicates for feed in bucket.feeds.values())
        assert done + bucket.waiting == added


@given(st.permutations([(0.2, 1.0), (0.7, 3.0), (0.7, 3.0), (1.1, 5.0), (3.5, 7.0)]))
def test_order_and_duplicates_change_no_row(samples):
    bucket = Bucket(1.0, [Source("a", period_s=0.5)])
    bucket.seek(0)
    for at, value in samples:
        bucket.add(bucket.feed("a"), at, {"x": value})
    assert column(bucket, 4) == [2.0, 5.0, None, 7.0]


@given(st.lists(st.integers(0, 50), max_size=50))
def test_the_smoother_conserves_rows_and_keeps_to_its_bounds(arrivals):
    smoother, released = Smoother(3, 10), 0
    for arrived in arrivals:
        count = smoother.release(arrived)
        released += count
        assert count <= 10 and (count >= 3 or not smoother.waiting)
    assert released + smoother.waiting == sum(arrivals)


def test_a_burst_fills_the_lull_after_it():
    smoother = Smoother(3, 10)
    assert [smoother.release(n) for n in (17, 5, 1, 0, 0, 0)] == [10, 5, 3, 3, 2, 0]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (Source("a", period_s=1), [4.0, None, None, None, None]),
        (Source("a", period_s=3), [4.0, 4.0, 4.0, 4.0, None]),
        (Source("a", hold_s=math.inf), [4.0] * 5),
    ],
)
def test_a_reading_stands_for_its_hold(source, expected):
    bucket = Bucket(1.0, [source])
    bucket.seek(0)
    bucket.add(bucket.feed("a"), 0.25, {"x": 4.0})
    assert column(bucket, 5) == expected


def test_a_slow_sources_rhythm_is_measured():
    bucket = Bucket(1.0)
    bucket.seek(0)
    for at in range(0, 50, 10):
        bucket.add(bucket.feed("a"), at, {"x": at})
    assert column(bucket, 57)[30:] == [30] * 10 + [40] * 15 + [None] * 2


def test_late_data_is_not_shown_as_the_present():
    bucket = Bucket(1.0, [Source("a", period_s=1)])
    bucket.seek(10)
    bucket.add(bucket.feed("a"), 3.5, {"x": 1.0})
    assert column(bucket, 1) == [None]
    assert bucket.feeds["a"].late == 1


def test_a_silenced_source_stands_no_longer():
    bucket = Bucket(1.0, [Source("a", hold_s=math.inf)])
    bucket.seek(0)
    bucket.add(bucket.feed("a"), 0.5, {"x": 1.0})
    bucket.silence("a")
    bucket.add(bucket.feed("a"), 2.5, {"x": 2.0})
    assert column(bucket, 4) == [1.0, None, 2.0, 2.0]


def test_channels_that_come_in_separate_messages_each_stand():
    bucket = Bucket(1.0, [Source("a", hold_s=5)])
    bucket.seek(0)
    for at, readings in (
        (0.1, {"x": 1.0}),
        (0.2, {"y": 8.0}),
        (0.3, {"x": 0.0}),
        (0.4, {"x": 2.0}),
    ):
        bucket.add(bucket.feed("a"), at, readings)
    rows = [dict(zip(bucket.channels, tick.row)) for tick in (bucket.close(), bucket.close())]
    assert rows == [{("a", "x"): 1.0, ("a", "y"): 8.0}, {("a", "x"): 2.0, ("a", "y"): 8.0}]
