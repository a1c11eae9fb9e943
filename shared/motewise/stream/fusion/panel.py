"""The learned sources of a zone, and the evidence that they give on a run of rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from motewise.core.model import Model
from motewise.stream.bucket import Channel, Claim
from motewise.stream.compiled import lean_kernel
from motewise.stream.fusion.memory import HALF_LIVES, Memory, Scaling
from motewise.stream.fusion.trust import Trust
from motewise.stream.fusion.zone_model import Forest, Neighbours, Networks
from motewise.stream.tree import HoeffdingTree

FLOOR = 0.02  # no source may rule a class out
FOREST, NETWORKS, NEIGHBOURS, TREE, PRIOR, PAST = range(6)  # the first terms of the evidence
NODES = PAST + len(HALF_LIVES)  # the sources' terms follow
_RATES = 1 - 0.5 ** (1 / np.array(HALF_LIVES))


@dataclass
class Panel:
    channels: list[Channel]
    classes: list[str]
    prior: np.ndarray
    scaling: Scaling
    forest: Forest
    networks: Networks
    neighbours: Neighbours
    tree: HoeffdingTree  # its labels are class names
    node_models: dict[str, bytes]  # a source with none is a lower sink

    @cached_property
    def sources(self) -> list[str]:
        return list(dict.fromkeys(source for source, _ in self.channels))

    @cached_property
    def owners(self) -> np.ndarray:
        return np.array([self.sources.index(source) for source, _ in self.channels])


class Evidence(NamedTuple):
    terms: np.ndarray  # log plausibilities: rows by terms by classes
    masses: np.ndarray  # rows by sources by classes, short of 1 by the ignorance
    live: np.ndarray  # this and the next two are rows by sources
    lying: np.ndarray
    contradiction: np.ndarray
    present: np.ndarray  # the number of readings used
    novelty: np.ndarray
    zone: np.ndarray  # the zone model's probabilities
    tree: np.ndarray  # by the panel's classes, then by any that the tree has met since


class Witness:
    """Gives one source's mass: its own claim where that can be used, else from its readings."""

    def __init__(self, panel: Panel, name: str) -> None:
        self.name, self._classes = name, panel.classes
        self._file = panel.node_models.get(name)
        self.model_id = int.from_bytes(self._file[-4:], "little") if self._file else -1
        self._columns = {c: j for j, (source, c) in enumerate(panel.channels) if source == name}

    @cached_property
    def _model(self) -> Model:
        assert self._file
        return Model(self._file)

    def form(self, rows: np.ndarray) -> np.ndarray:
        masses = np.zeros((len(rows), len(self._classes)))
        if self._file:
            own = self._model.masses(rows[:, [self._columns[c] for c in self._model.channels]])
            masses[:, [self._classes.index(c) for c in self._model.classes]] = own[:, :-1]
            return masses
        for c, name in enumerate(self._classes):
            if name in self._columns:
                masses[:, c] = np.nan_to_num(rows[:, self._columns[name]]).clip(0, 1)
        return masses / np.maximum(masses.sum(axis=1, keepdims=True), 1)


class Hearing:
    """Runs a panel over consecutive rows, and keeps what it remembers between them."""

    def __init__(self, panel: Panel, limits: np.ndarray) -> None:
        self._panel = panel
        self._memory = Memory(panel.scaling)
        self._trust = Trust(limits, panel.prior)
        self._witnesses = [Witness(panel, name) for name in panel.sources]
        self._ownership = panel.owners[:, None] == np.arange(len(panel.sources))
        self._past = np.zeros((len(HALF_LIVES), len(panel.classes)))
        self._tree_classes: list[str] = []
        self._tree_order: list[int] = []

    def hear(
        self, measured: np.ndarray, repaired: np.ndarray, claims: Sequence[Mapping[str, Claim]] = ()
    ) -> Evidence:
        """Only the tree reads `repaired`: the others were trained on gaps, and know their cost."""
        panel, known = self._panel, np.isfinite(measured)
        live = known @ self._ownership
        masses = self._masses(measured, live, claims)
        nodes = np.empty_like(masses)
        _plausibilities(masses, panel.prior, nodes)
        lying, contradiction = self._trust.judge(nodes, live)
        ignored = lying.take(panel.owners, axis=1)
        features, novelty = self._memory.features(measured, ignored)
        tree = self._tree_proba(np.where(ignored, np.nan, repaired))
        present = (known > ignored).sum(axis=1)
        own = self._own_proba(features, tree, present)
        terms = np.empty((len(measured), NODES + len(self._witnesses), len(panel.classes)))
        _gather(own, nodes, lying, panel.prior, _RATES, self._past, terms)
        zone = own[:TREE].sum(axis=0) / TREE
        return Evidence(terms, masses, live, lying, contradiction, present, novelty, zone, tree)

    @property
    def tree_classes(self) -> list[str]:
        """The columns of `Evidence.tree`."""
        return self._tree_classes

    def _own_proba(self, features: np.ndarray, tree: np.ndarray, present: np.ndarray) -> np.ndarray:
        """Members by rows by classes. With no readings, none knows more than the prior."""
        panel, heard = self._panel, np.count_nonzero(present)
        own = np.empty((PRIOR, len(features), len(panel.classes)))
        if heard:
            own[FOREST] = panel.forest.proba(features)
            own[NETWORKS] = panel.networks.proba(features)
            own[NEIGHBOURS] = panel.neighbours.proba(features)
            own[TREE] = tree[:, : len(panel.classes)]
        if heard < len(present):
            own[:, present == 0] = panel.prior
        return own

    def _masses(
        self, rows: np.ndarray, live: np.ndarray, claims: Sequence[Mapping[str, Claim]]
    ) -> np.ndarray:
        classes = self._panel.classes
        masses, unformed = np.zeros((*live.shape, len(classes))), live.copy()
        for i, offered in enumerate(claims):
            for s, witness in enumerate(self._witnesses):
                mass, model = offered.get(witness.name, (None, None))
                if mass and model == witness.model_id and unformed[i, s]:
                    masses[i, s] = [mass.get(name, 0.0) for name in classes]
                    unformed[i, s] = False
        for s in np.flatnonzero(unformed.any(axis=0)).tolist():
            masses[unformed[:, s], s] = self._witnesses[s].form(rows[unformed[:, s]])
        return masses

    def _tree_proba(self, rows: np.ndarray) -> np.ndarray:
        tree = self._panel.tree
        if len(self._tree_order) != len(tree.classes_):
            self._tree_classes = list(dict.fromkeys(self._panel.classes + tree.classes_.tolist()))
            self._tree_order = [self._tree_classes.index(name) for name in tree.classes_]
        proba = np.zeros((len(rows), len(self._tree_classes)))
        proba[:, self._tree_order] = tree.predict_proba(rows)
        return proba


@lean_kernel
def _plausibilities(masses: np.ndarray, prior: np.ndarray, out: np.ndarray) -> None:
    """With the prior taken out, or each source would count it again. No mass gives zeros."""
    for i in range(masses.shape[0]):
        for s in range(masses.shape[1]):
            committed = 0.0
            for c in range(len(prior)):
                committed += masses[i, s, c]
            for c in range(len(prior)):
                odds = masses[i, s, c] / prior[c] + max(1 - committed, 0.0)
                out[i, s, c] = np.log(FLOOR + (1 - FLOOR) * odds)


@lean_kernel
def _gather(
    own: np.ndarray,
    nodes: np.ndarray,
    lying: np.ndarray,
    prior: np.ndarray,
    rates: np.ndarray,
    past: np.ndarray,
    terms: np.ndarray,
) -> None:
    for i in range(len(terms)):
        for c in range(len(prior)):
            for member in range(len(own)):
                terms[i, member, c] = np.log(FLOOR + own[member, i, c] / prior[c])
            terms[i, PRIOR, c] = np.log(prior[c])
            for h in range(len(rates)):
                terms[i, PAST + h, c] = past[h, c]
                now = (terms[i, FOREST, c] + terms[i, NETWORKS, c]) / 2
                past[h, c] += rates[h] * (now - past[h, c])
            for s in range(nodes.shape[1]):
                terms[i, NODES + s, c] = 0.0 if lying[i, s] else nodes[i, s, c]
