from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from motewise.core.errors import InputError

EVENING = datetime(2024, 1, 31, 18, tzinfo=UTC).timestamp()


def timed(*times, name="time"):
    return f"{name};x\n" + "".join(f"{time};{n}\n" for n, time in enumerate(times))


@pytest.mark.parametrize(
    "text",
    [
        "2024-01-31T18:00:00",
        "2024-01-31 18:00",
        "2024-01-31T19:00:00.000+01:00",
        "2024-01-31T18:00:00Z",
        "2024-01-31 18:00:00 UTC",
        "2024-01-31 18:00:00,000",
        "2024/01/31 18:00:00",
        "20240131T180000",
        "31/01/2024 18:00",
        "31-01-24 18:00",
        "1/31/2024 6:00:00 PM",
        "31.01.2024, 18.00.00",
        "31 Jan 2024 18:00:00",
        "31-Jan-24 18:00",
        "January 31, 2024 6:00 pm",
        "Wed, 31 Jan 2024 18:00:00 GMT",
        "1706724000",
        "1706724000000",
        "1706724000000000000",
        "45322,75",
    ],
)
def test_spellings_of_a_time(read, text):
    table = read(timed(text))
    assert list(table.times) == [EVENING]
    assert list(table.readings) == ["x"]


@pytest.mark.parametrize("cells", ["31/01/2024;18.00.00", "2024-01-31;6:00 PM", "45322;18:00"])
def test_a_date_column_and_a_time_column_are_one_time(read, cells):
    table = read(f"Date;Time;x\n{cells};1\n")
    assert list(table.times) == [EVENING]
    assert list(table.readings) == ["x"]


@given(
    st.lists(st.datetimes(datetime(1971, 1, 1), datetime(2060, 1, 1)), min_size=1, max_size=5),
    st.sampled_from(
        [
            ("%d/%m/%Y %H:%M:%S.%f", "dmy"),
            ("%m/%d/%y %I:%M:%S.%f %p", "mdy"),
            ("%y-%m-%d %H:%M:%S.%f", "ymd"),
        ]
    ),
)
def test_what_strftime_writes_comes_back(read, moments, form):
    moments.sort()
    table = read(timed(*(moment.strftime(form[0]) for moment in moments)), date_order=form[1])
    expected = [moment.replace(tzinfo=UTC).timestamp() for moment in moments]
    assert list(table.times) == pytest.approx(expected, abs=1e-3, rel=0)


def test_day_and_month_are_never_guessed_in_silence(read):
    text = timed("02/01/2024", "02/02/2024", "02/03/2024")
    with pytest.raises(InputError, match="line 2.*'02/01/2024'.*--date-order"):
        read(text)
    table = read(text, exact_dates=False)
    assert table.times[1] - table.times[0] == 86400
    assert "read as mdy" in table.notes[0]


def test_an_impossible_time_names_its_line(read):
    with pytest.raises(InputError, match="line 3, column time: '2024-02-31' is not a time"):
        read(timed("2024-01-31", "2024-02-31", "2024-03-01"))


def test_local_time_runs_on_through_the_hour_that_autumn_repeats(read):
    clocks = ["01:30", "02:00", "02:30", "02:00", "02:30", "03:00"]
    times = read(timed(*(f"2024-10-27 {c}" for c in clocks)), timezone="Europe/Rome").times
    start = datetime(2024, 10, 26, 23, 30, tzinfo=UTC).timestamp()
    assert list(times) == [start + 1800 * n for n in range(6)]
    assert read(timed("2024-01-31T18:00:00.5Z"), timezone="Asia/Tokyo").times[0] == EVENING + 0.5
    with pytest.raises(InputError, match="no such zone"):
        read(timed("2024-01-31"), timezone="Mars/Olympus")


def test_days_as_eight_digits_and_days_long_ago(read):
    assert list(read(timed(19700102, 19700201, name="date")).times) == [86400, 31 * 86400]
    assert read(timed("0001-01-01")).times[0] == datetime(1, 1, 1, tzinfo=UTC).timestamp()


def test_a_time_of_day_passes_midnight(read):
    assert list(read(timed("23:59:30", "0:00:00")).times) == [86370, 86400]


def test_recordings_that_each_start_at_zero_are_laid_end_to_end(read):
    rows = "".join(f"{250 * n},{name},1\n" for name in "ab" for n in range(8))
    table = read("time_ms,sequence,x\n" + rows)
    assert list(table.times) == [n / 4 for n in range(16)]
    assert list(table.groups) == ["a"] * 8 + ["b"] * 8


@pytest.mark.parametrize(
    ("name", "values"),
    [("date", [0, 0.1, 0.2]), ("Ts", [20] * 30 + [21, 20]), ("time", [5, 1, 9, 2])],
)
def test_a_reading_that_is_named_like_a_time_stays_a_reading(read, name, values):
    table = read(timed(*values, name=name))
    assert table.times is None
    assert list(table.readings[name]) == values


def test_any_column_can_be_named_as_the_time(read):
    assert list(read(timed(3, 5, name="n"), time="n").times) == [3, 5]


def test_a_file_with_the_newest_row_first_is_turned_round(read):
    table = read(timed("2024-01-03", "2024-01-02", "2024-01-01"))
    assert list(table.readings["x"]) == [2, 1, 0]
    assert list(table.row_of_input) == [2, 1, 0]


def test_a_row_with_no_time_keeps_its_place(read):
    table = read(timed("1970-01-02", "", "n/a", "1970-01-03", "1970-01-04"))
    assert list(table.times / 86400) == [1, 1, 1, 2, 3]
