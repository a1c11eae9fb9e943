from motewise_tools.bench import ahead, recordings


def test_on_a_simulated_room_the_later_hours_are_answered_and_the_sets_keep_their_promise():
    results = dict(ahead.trials(recordings.simulated_room(seed=3, days=1.5)))
    for result in results.values():
        assert result.errors[ahead.WHOLE] < result.rival_error + 0.05
        assert result.missed < ahead.MOST_MISSED
    assert len(set(results["outages"].errors.values())) > 5  # each ablation is another model
