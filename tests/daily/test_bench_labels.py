from motewise_tools.bench import labels, recordings


def test_six_suggested_labels_beat_the_majority_on_a_room_of_another_seed():
    room = recordings.simulated_room(seed=5, days=0.5)
    given = labels.label(room, labels.suggested(room), 6)
    for start, end, name in given:
        assert set(room.truth[room.within(start, end)]) == {name}
    errors = labels.errors(room, sorted(given))
    assert errors.had_model and errors.overall < errors.majority / 2
