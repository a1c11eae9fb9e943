"""The stretches of a zone's stored past that are most worth labelling."""

import numpy as np

from motewise.stream.zone.suggest import Suggestion, suggest
from motewise_sink.store.past import ZonePast, as_rows

RECALL_S = 7 * 86400  # nobody remembers the state of a room for longer
COUNT = 5


def suggestions(past: ZonePast, count: int = COUNT) -> list[Suggestion]:
    extent = past.history.extent(past.zone)
    if extent is None:
        return []
    tick_s = past.config.tick_s

    def look(times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        answers = past.answers(times, tick_s)
        doubt = [
            1 - answer.proba[answer.best] if answer and answer.best else 0 for answer in answers
        ]
        return as_rows(past.series(times), len(times)), np.array(doubt)

    span = max(extent[0], extent[1] - RECALL_S), extent[1]
    labels = past.history.labels(past.zone, min(past.labels_since(), span[0]))
    return suggest(span, labels, tick_s, look, count)
