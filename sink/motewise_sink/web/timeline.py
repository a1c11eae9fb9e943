"""A window of a zone's past in columns, for drawing. A column shows its last tick."""

import math
from collections.abc import Mapping

import numpy as np

from motewise.stream.results import Answer
from motewise.stream.settings import Channel
from motewise_sink.labels.current import whole_labels
from motewise_sink.messages import millis
from motewise_sink.store.past import MAX_SOURCES, Series, ZonePast
from motewise_sink.web.parameters import Window
from motewise_sink.web.views import View, in_millis

MAX_CHANNELS = 96

Units = Mapping[Channel, str]


def timeline(past: ZonePast, window: Window, now: float, units: Units) -> View:
    history, zone, tick_s = past.history, past.zone, past.config.tick_s
    start, end = window.start / 1000, window.end / 1000
    step = math.ceil((end - start) / window.columns / tick_s) * tick_s
    first = math.floor(start / step)  # on a fixed grid, so that a moving window does not shimmer
    settled = now if any(past.unwritten) else min(now, history.last_commit())
    count = max(0, math.ceil(min(end, settled) / step) - first)
    ends = (first + 1 + np.arange(count)) * step
    answers = past.answers(ends - tick_s / 2, step)
    times = [a.at + tick_s if a else at for a, at in zip(answers, ends.tolist(), strict=True)]
    series = past.series(np.minimum(times, settled))
    repairs = _repairs(answers)
    extent = history.extent(zone)
    return {
        "start": millis(first * step),
        "step": millis(step),
        "first": extent and millis(extent[0]),
        "answers": [answer and (answer.classes if answer.best else ()) for answer in answers],
        "labels": [in_millis(label._asdict()) for label in whole_labels(history, zone, start, end)],
        "channels": [
            _channel(one, repairs.get(one.channel, {})) | {"unit": units.get(one.channel)}
            for one in series[:MAX_CHANNELS]
        ],
        "complete": len(series) <= MAX_CHANNELS and len(past.config.sources()) <= MAX_SOURCES,
    }


_Repairs = dict[int, tuple[str, float | None]]  # by column: the kind, and the value used


def _repairs(answers: list[Answer | None]) -> dict[tuple[str, str], _Repairs]:
    repairs: dict[tuple[str, str], _Repairs] = {}
    for column, answer in enumerate(answers):
        for source, channel, kind, value in answer.repairs if answer else ():
            repairs.setdefault((source, channel), {})[column] = kind, value
    return repairs


def _channel(series: Series, repairs: _Repairs) -> View:
    estimated: _Repairs = {column: ("filled", value) for column, value in series.estimates.items()}
    shown = {} if series.states else estimated | repairs  # a guessed number is no state
    return {
        "source": series.channel[0],
        "name": series.channel[1],
        "values": [series.states.get(i, v) for i, v in enumerate(series.values.tolist())],
        "repairs": [(column, *repair) for column, repair in shown.items()],
    }
