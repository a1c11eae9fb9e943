"""A table as what the nodes see, one row for each sampling period."""

from collections.abc import Iterator, Sequence

import numpy as np

from motewise.core.errors import InputError
from motewise_sink.config import check_name
from motewise_tools.simulation.scene import Moment, Scene
from motewise_tools.tables import Table
from motewise_tools.tables.spelling import listed, matches

ZONE = "zone"
WHOLE_TABLE = "node"


def recording(table: Table, groups: Sequence[str], nodes: int | None = None) -> list[Scene]:
    """`groups` are NAME=GLOB. More `nodes` than groups fill further zones, from other rows on."""
    channels = _channels(table, groups)
    amounts = table.readings.apply(
        lambda column: (
            column.cat.codes.where(column.notna()) if column.dtype == "category" else column
        )
    )
    values = {name: amounts[columns].to_numpy(float) for name, columns in channels.items()}
    labels = [None] * len(amounts) if table.labels is None else table.labels.tolist()
    classes = sorted({label for label in labels if label is not None})
    total, scenes = nodes or len(channels), []
    for number, first in enumerate(range(0, total, len(channels))):
        suffix = f"-{number + 1}" if number else ""
        names = list(channels)[: total - first]
        own = {name + suffix: values[name] for name in names}
        moments = _moments(own, labels, start=len(labels) * first // total)
        scenes.append(
            Scene(ZONE + suffix, classes, {n + suffix: channels[n] for n in names}, moments)
        )
    return scenes


def _channels(table: Table, groups: Sequence[str]) -> dict[str, list[str]]:
    columns = list(table.readings)
    channels: dict[str, list[str]] = {}
    for group in groups:
        name, _, pattern = group.partition("=")
        found = [column for column in columns if matches(column, [pattern])]
        if not found:
            raise InputError(f"--node {group}: give NAME=GLOB, matching some of {listed(columns)}")
        channels[name] = list(dict.fromkeys(channels.get(name, []) + found))
    channels = channels or table.sources or {WHOLE_TABLE: columns}
    for name in channels:
        check_name(name, "node")
    return channels


def _moments(values: dict[str, np.ndarray], labels: list, start: int) -> Iterator[Moment]:
    for step in range(len(labels)):
        row = (start + step) % len(labels)
        heard = {name: v[row].tolist() for name, v in values.items() if not np.isnan(v[row]).all()}
        yield Moment(heard, labels[row])
