import pytest

from motewise.stream.zone.clock import SourceClock


def test_the_quickest_delivery_sets_the_offset():
    clock = SourceClock()
    assert clock.place(1, 10, None, 1012, True) == 1012
    assert clock.place(1, 11, None, 1012.1, True) == pytest.approx(1012.1)
    assert clock.place(1, 12, None, 1016, True) == pytest.approx(1013.1)


def test_a_queue_that_drains_is_placed_in_the_past():
    clock = SourceClock()
    placed = [clock.place(1, up, 1000 + up, 5000 + up / 10, True) for up in range(0, 900, 30)]
    assert placed == list(range(1000, 1900, 30))


def test_a_hint_from_the_future_is_not_believed():
    assert SourceClock().place(1, 10, 9999, 1010, True) == 1010


@pytest.mark.parametrize("step", [-3600, 3600])
def test_frames_are_the_present_again_soon_after_the_sinks_clock_steps(step):
    clock = SourceClock()
    for up in range(0, 600, 30):
        now = 5000 + up + step * (up >= 300)
        at = clock.place(1, up, 5000 + up, now, True)
    assert at == now


def test_a_backlog_is_dated_by_its_boot_then_by_its_hint():
    clock = SourceClock()
    clock.place(2, 500, None, 9000, True)
    assert clock.place(2, 100, None, 9001, False) == 8600
    assert clock.place(1, 100, 7000, 9001, False) == 7000
    assert clock.place(1, 100, None, 9001, False) == 100


def test_a_reboot_starts_a_new_offset():
    clock = SourceClock()
    clock.place(1, 5000, None, 9000, True)
    assert clock.place(2, 1, None, 9030, True) == 9030
