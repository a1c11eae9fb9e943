"""The tree and ARC on real recordings."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd

from motewise.core.errors import InputError
from motewise.stream.arc import OUTLIER, PREDICTORS, Arc
from motewise_tools.bench.goals import Goal, Progress
from motewise_tools.bench.streams import Results, accuracy, by_mean

COLUMNS = {
    "posture": ["sequence", "node", "x", "y", "z", "label"],
    "ozone": ["time", "label"],
    "room": ["time", "label"],
    "motes": ["reading", "mote_id", "humidity", "temperature", "label"],
}
SEEDS = range(5)
WARM_UP = 50  # rows that are left undamaged


def load(folder: Path) -> dict[str, pd.DataFrame]:
    recordings = {}
    for name, columns in COLUMNS.items():
        path = folder / f"{name}.csv"
        try:
            recordings[name] = pd.read_csv(path)
        except ValueError as error:
            raise InputError(f"{path} is not a CSV table: {error}") from None
        if absent := [column for column in columns if column not in recordings[name]]:
            raise InputError(f"{path} has no column {', '.join(absent)}")
    return recordings


def recorded(recordings: dict[str, pd.DataFrame], show: Progress) -> Results:
    yield from _posture(recordings["posture"], show)
    yield from _ozone(recordings["ozone"], show)
    yield from _room(recordings["room"], show)
    yield from _motes(recordings["motes"], show)


def _readings(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.drop(columns=["time", "label"]).astype(float)


def _posture(frame: pd.DataFrame, show: Progress) -> Results:
    rng, y = np.random.default_rng(0), frame["label"].to_numpy()
    codes = [pd.factorize(frame[column])[0] for column in ("sequence", "node")]
    x = np.column_stack([*codes, frame[["x", "y", "z"]]])
    damaged, hit = x.copy(), np.flatnonzero(rng.random(len(x)) < 0.4)
    damaged[hit, rng.integers(0, 5, len(hit))] = np.nan
    yield "posture, one gap in 40% of the rows: right"
    yield f"  {'no gaps':24} {accuracy(x, y, (0, 1)):.2%}"
    yield f"  {'no repair':24} {accuracy(damaged, y, (0, 1)):.2%}"
    for predictor in PREDICTORS:
        show(f"posture with the predictor {predictor}")
        arc = Arc(5, nominal=(0, 1), predictor=predictor, cautious=predictor == "auto")
        yield f"  {'ARC, ' + predictor:24} {accuracy(arc.repair(damaged)[0], y, (0, 1)):.2%}"


def _ozone(frame: pd.DataFrame, show: Progress) -> Results:
    show("ozone")
    x, y = _readings(frame).to_numpy(), frame["label"].to_numpy()
    commonest = frame["label"].value_counts(normalize=True).max()
    yield f"ozone, its own {np.isnan(x).mean():.0%} gaps: right (commonest class {commonest:.2%})"
    for method, repaired in {
        "no repair": x,
        "mean": by_mean(x),
        "ARC, window 100": Arc(x.shape[1], window=100).repair(x)[0],
        "the same, top half by PCA": Arc(x.shape[1], window=100, treat=0.5).repair(x)[0],
    }.items():
        yield f"  {method:26} {accuracy(repaired, y):.2%}"


def _room(frame: pd.DataFrame, show: Progress) -> Results:
    """Each node is out 15% of the time. Errors are in standard deviations of the channel."""
    readings = _readings(frame)
    x, sources = readings.to_numpy(), pd.factorize(readings.columns.str.split("_").str[0])[0]
    for length in (1, 10, 60):
        show(f"room with outages of {length} rows")
        errors = np.hstack([_outage_errors(x, sources, length, seed) for seed in SEEDS])
        for name, (arc, last, mean) in {
            "mean absolute": np.abs(errors).mean(1),
            "root mean square": np.sqrt((errors**2).mean(1)),
        }.items():
            yield Goal(
                f"room, outages in steps of {length} rows: {name} error {arc:.3f} "
                f"(goal: below the last value's {last:.3f} and the mean's {mean:.3f})",
                arc < min(last, mean),
            )


def _outage_errors(x: np.ndarray, sources: np.ndarray, length: int, seed: int) -> np.ndarray:
    dead = np.random.default_rng(seed).random((len(x) // length + 1, sources.max() + 1)) < 0.15
    hidden = dead.repeat(length, axis=0)[: len(x), sources]
    hidden[:WARM_UP] = False
    damaged = np.where(hidden, np.nan, x)
    mean = by_mean(damaged)
    arc = Arc(x.shape[1], sources=sources.tolist()).repair(damaged)[0]
    arc = np.where(np.isnan(arc), mean, arc)  # where ARC declines, it is charged the mean's error
    methods = (arc, pd.DataFrame(damaged).ffill().to_numpy(), mean)
    return np.array([((repaired - x) / x.std(0))[hidden] for repaired in methods])


def _motes(frame: pd.DataFrame, show: Progress) -> Results:
    """Single spikes of 2 to 6 standard deviations, in 1% of the readings outside events."""
    show("motes with spikes")
    wide = frame.pivot(index="reading", columns="mote_id")
    x = wide[["humidity", "temperature"]].to_numpy(float)
    events = np.tile(wide["label"].to_numpy() == 1, 2)
    sources = list(range(x.shape[1] // 2)) * 2
    caught, longest, others = [], 0, []
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        spikes = (rng.random(x.shape) < 0.01) & ~events
        spikes[:WARM_UP] = False
        spikes[1:] &= ~spikes[:-1]
        sizes = rng.choice([-1, 1], x.shape) * rng.uniform(2, 6, x.shape) * np.nanstd(x, 0)
        rejected = Arc(x.shape[1], sources=sources).repair(x + spikes * sizes)[1] == OUTLIER
        caught.append(rejected[spikes])
        others.append(rejected[~spikes])
        longest = max(longest, *map(_longest_run, (rejected & events).T))
    share = np.concatenate(caught).mean()
    yield f"motes: {np.concatenate(others).mean():.3%} of the true readings were held back"
    yield Goal(f"motes: {share:.1%} of single spikes caught (goal 95%)", share >= 0.95)
    yield Goal(f"motes: real events held back for {longest} in a row (goal 2 ticks)", longest <= 2)


def _longest_run(flags: np.ndarray) -> int:
    return max((len(list(run)) for flag, run in itertools.groupby(flags) if flag), default=0)
