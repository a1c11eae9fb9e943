"""A table as what the nodes see, one row for each sampling period."""

from collections.abc import Iterator, Sequence

import numpy as np

from motewise_tools.simulation.recording import as_numbers, node_columns, zone_classes
from motewise_tools.simulation.scene import Moment, Scene
from motewise_tools.tables import Table

ZONE = "zone"


def playback(table: Table, groups: Sequence[str], nodes: int | None = None) -> list[Scene]:
    """`groups` are NAME=GLOB. More `nodes` than groups fill further zones, from other rows on."""
    channels = node_columns(table, groups)
    values = {name: as_numbers(table.readings[columns]) for name, columns in channels.items()}
    labels = [None] * len(table.readings) if table.labels is None else table.labels.tolist()
    classes = zone_classes(labels)
    total, scenes = nodes or len(channels), []
    for number, first in enumerate(range(0, total, len(channels))):
        suffix = f"-{number + 1}" if number else ""
        names = list(channels)[: total - first]
        own = {name + suffix: values[name] for name in names}
        moments = moments_of(own, labels, start=len(labels) * first // total)
        scenes.append(
            Scene(ZONE + suffix, classes, {n + suffix: channels[n] for n in names}, moments)
        )
    return scenes


def moments_of(values: dict[str, np.ndarray], labels: list, start: int = 0) -> Iterator[Moment]:
    """`values` are rows by node. A node whose cells are all empty is silent in that row."""
    speaks = {name: (~np.isnan(rows).all(axis=1)).tolist() for name, rows in values.items()}
    for step in range(len(labels)):
        row = (start + step) % len(labels)
        heard = {name: v[row].tolist() for name, v in values.items() if speaks[name][row]}
        yield Moment(heard, labels[row])
