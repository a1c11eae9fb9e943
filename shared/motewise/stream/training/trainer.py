"""One training of a zone: what there is to learn, and what becomes of the models in use."""

from collections.abc import Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from motewise.stream.fusion.models import ZoneModels
from motewise.stream.labels import MIN_ROWS_A_CLASS, Label, Piece, labelled_pieces, names_at
from motewise.stream.results import Keep, ModelFigures, Outcome, Replace, Withdraw
from motewise.stream.settings import Source, ZoneSettings
from motewise.stream.training.history import MAX_CHANNELS, History, Stored, load
from motewise.stream.zone.hinted import findings_at


def train(
    settings: ZoneSettings,
    sources: Sequence[Source],
    stored: Stored,
    labels: Sequence[Label],
    previous: bytes | None,
) -> Outcome:
    pieces = labelled_pieces(labels, settings.tick_s, stored.end)
    history = load(settings, sources, stored, pieces)
    old = ZoneModels.from_bytes(previous) if previous else None
    if np.count_nonzero(np.bincount(history.truth[history.labelled]) >= MIN_ROWS_A_CLASS) < 2:
        note = f"needs two classes with {MIN_ROWS_A_CLASS} labelled ticks each"
        return Withdraw(note) if old and _mistaught(old, pieces, settings) else Keep(note)
    cause = _cause(old, history, settings, sources, pieces) if old else "the first models"
    if not cause:
        return Keep("no new labels")

    from motewise.stream.training.candidate import Candidate  # scikit-learn is slow to import

    ticks = history.ticks[history.labelled]
    read = stored.read_hinted or stored.read
    findings = findings_at(settings, sources, read, ticks) if settings.hints else None
    with threadpool_limits(1):  # the same result on any machine, and a core left for the sink
        candidate = Candidate(history, settings, sources, findings)
        models, record = candidate.finish()
    notes = [
        cause,
        f"on held-out time {record.error:.0%} wrong, against {record.commonest:.0%} for always"
        " the commonest class",
        *(f"{name} gets no model: {trouble}" for name, trouble in candidate.troubles.items()),
    ]
    if history.left_out:
        notes.append(f"{history.left_out:,} channels are unused, past the first {MAX_CHANNELS:,}")
    figures = ModelFigures(
        hit_rate=1 - record.error,
        commonest_hit_rate=1 - record.commonest,
        set_size=record.set_size,
        labelled_s=len(ticks) * settings.tick_s,
        stretches=sum(models.summary.stretches),
        classes=tuple(models.classes),
    )
    return Replace("; ".join(notes), models.to_bytes(), figures)


def _cause(
    old: ZoneModels,
    history: History,
    settings: ZoneSettings,
    sources: Sequence[Source],
    pieces: Sequence[Piece],
) -> str:
    """Why the old models are out of date; empty if they are not."""
    if not old.summary.suits(settings):
        return "the settings changed"
    if set(old.classes) != set(history.classes):  # a rename can change their order
        return "the classes changed"
    if set(old.summary.channels) != set(history.channels):
        return "the sensors changed"
    if not all(source.takes(old.node_models.get(source.name, b"")) for source in sources):
        return "a node's model was too large for it"
    if _mistaught(old, pieces, settings):
        return "a label was changed or withdrawn"
    return "" if np.isin(history.ticks[history.labelled], old.lessons.ticks).all() else "new labels"


def _mistaught(old: ZoneModels, pieces: Sequence[Piece], settings: ZoneSettings) -> bool:
    ticks = (old.lessons.ticks + 0.5) * old.summary.tick_s // settings.tick_s
    return bool((names_at(ticks, pieces) != np.array(old.classes, object)[old.lessons.truth]).any())
