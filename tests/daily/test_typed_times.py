from contextlib import suppress
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from motewise.core.errors import InputError
from motewise_tools.site.typed_times import length_s, moment, shown, span

pytestmark = pytest.mark.usefixtures("rome")


def at(text):
    return datetime.fromisoformat(text).timestamp()


NOW = at("2026-03-31T10:00+02:00")  # a Tuesday, two days after the clocks went forward


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("now", "03-31T10:00+02"),
        ("9:30", "03-31T09:30+02"),
        ("9.30", "03-31T09:30+02"),
        ("9h30", "03-31T09:30+02"),
        ("22:15", "03-30T22:15+02"),
        ("12am", "03-31T00:00+02"),
        ("12:30 P.M.", "03-30T12:30+02"),
        ("Yesterday  at 10pm", "03-30T22:00+02"),
        ("yesterday noon", "03-30T12:00+02"),
        ("today", "03-31T00:00+02"),
        ("sat 8:00", "03-28T08:00+01"),
        ("sunday 8:00", "03-29T08:00+02"),
        ("tuesday 11:00", "03-24T11:00+01"),
        ("1h30 ago", "03-31T08:30+02"),
        ("2 days ago", "03-29T10:00+02"),
        ("2026-02-03 14:00", "02-03T14:00+01"),
        ("2026-02-03T14:00:05", "02-03T14:00:05+01"),
        ("2026-02-03T14:00Z", "02-03T14:00+00"),
        ("2026-02-03 14:00:00 -05:00", "02-03T14:00-05"),
        ("3.2.2026 14:00", "02-03T14:00+01"),
        ("3.2.2026", "02-03T00:00+01"),
        ("2/13/2026, 2:00 PM", "02-13T14:00+01"),
        ("3 Feb 2026 2pm", "02-03T14:00+01"),
    ],
)
def test_times_as_people_type_them(typed, meant):
    assert moment(typed, NOW) == at("2026-" + meant)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (("22:00", "6:30", None), ("03-30T22:00+02", "03-31T06:30+02")),
        (("saturday 22:00", "6:00", None), ("03-28T22:00+01", "03-29T06:00+02")),
        (("sunday", "sunday", None), ("03-29T00:00+01", "03-30T00:00+02")),
        (("yesterday 18:00", "midnight", None), ("03-30T18:00+02", "03-31T00:00+02")),
        (("9:00", None, None), ("03-31T09:00+02", "03-31T10:00+02")),
        (("9:00", None, "20min"), ("03-31T09:00+02", "03-31T09:20+02")),
        ((None, None, "1,5 h"), ("03-31T08:30+02", "03-31T10:00+02")),
    ],
)
def test_an_end_follows_its_start(typed, meant):
    assert span(*typed, NOW) == tuple(at("2026-" + one) for one in meant)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        (("01/02/2026 9:00", None, None), "either order"),
        (("9", None, None), "cannot read"),
        (("25:00", None, None), "cannot read"),
        (("13pm", None, None), "cannot read"),
        (("2026-02-30", None, None), "cannot read"),
        (("", None, None), "cannot read"),
        (("9:00", None, "30"), "not a length"),
        (("today 9:00", "today 8:00", None), "does not come after"),
        (("9:00", "9:30", "1h"), "not all three"),
        ((None, "9:00", None), "say when"),
    ],
)
def test_a_doubtful_time_is_refused(typed, cause):
    with pytest.raises(InputError, match=cause):
        span(*typed, NOW)


def test_lengths():
    assert [length_s(text) for text in ("45s", "1h30m", "2 hours", "1w")] == [
        45,
        5400,
        7200,
        604800,
    ]


@given(st.integers(int(at("2026-01-01T00:00Z")), int(at("2026-10-01T00:00Z"))))
def test_a_shown_time_reads_back(seconds):
    assert moment(shown(seconds), NOW) == seconds


@given(st.lists(st.sampled_from([*"0123456789:./- Th", "pm", "mon", " ago", "2026", "0000"])))
def test_any_text_gives_a_time_or_a_message(parts):
    with suppress(InputError):
        start, end = span("".join(parts), None, None, NOW)
        assert start < end == NOW
