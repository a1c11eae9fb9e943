"""All that a zone has learned, and its file: a sealed NumPy archive with no pickles."""

import io
import json
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from motewise.stream.fusion.discounts import Discounts
from motewise.stream.fusion.memory import Scaling
from motewise.stream.fusion.panel import Panel
from motewise.stream.fusion.zone_model import Forest, Neighbours, Networks
from motewise.stream.sealed import Seal
from motewise.stream.tree import HoeffdingTree

VERSION = 1
SEAL = Seal("set of zone models", b"MWZM", VERSION)


class Lessons(NamedTuple):
    """The labelled ticks that were learned from; any others are a fair test."""

    ticks: np.ndarray
    truth: np.ndarray


@dataclass
class ZoneModels:
    panel: Panel
    discounts: Discounts
    lessons: Lessons
    tick_s: float
    risk: float

    @property
    def node_models(self) -> dict[str, bytes]:
        return self.panel.node_models

    @property
    def classes(self) -> list[str]:
        return self.panel.classes

    def to_bytes(self) -> bytes:
        panel = self.panel
        header = {
            "tick_s": self.tick_s,
            "risk": self.risk,
            "channels": panel.channels,
            "classes": panel.classes,
            "nodes": list(panel.node_models),
        }
        files = {"header": json.dumps(header).encode(), "tree": panel.tree.to_bytes()}
        files |= {f"node{i}": file for i, file in enumerate(panel.node_models.values())}
        arrays = {name: np.frombuffer(file, np.uint8) for name, file in files.items()}
        for group in (
            panel.scaling,
            panel.forest,
            panel.networks,
            panel.neighbours,
            self.discounts,
            self.lessons,
        ):
            arrays |= {f"{type(group).__name__}.{k}": a for k, a in group._asdict().items()}
        out = io.BytesIO()
        np.savez_compressed(out, allow_pickle=False, prior=panel.prior, **arrays)
        return SEAL.wrap(out.getvalue())

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """For what `to_bytes` wrote: the seal shows damage, but the arrays are not checked."""
        arrays = dict(np.load(io.BytesIO(SEAL.unwrap(data)), allow_pickle=False))
        header = json.loads(arrays["header"].tobytes())
        scaling, forest, networks, neighbours, discounts, lessons = (
            kind(*(arrays[f"{kind.__name__}.{name}"] for name in kind._fields)) for kind in _GROUPS
        )
        panel = Panel(
            [(source, name) for source, name in header["channels"]],
            header["classes"],
            arrays["prior"],
            scaling,
            forest,
            networks,
            neighbours,
            HoeffdingTree.from_bytes(arrays["tree"].tobytes()),
            {name: arrays[f"node{i}"].tobytes() for i, name in enumerate(header["nodes"])},
        )
        return cls(panel, discounts, lessons, header["tick_s"], header["risk"])


_GROUPS: list = [Scaling, Forest, Networks, Neighbours, Discounts, Lessons]
