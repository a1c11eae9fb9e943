"""Tables 2 and 3: five folds, with n values removed at random from each test row."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from sklearn.model_selection import StratifiedKFold

from motewise_tools.bench.goals import Goal
from motewise_tools.bench.papers.published import TABLE_2, TABLE_3
from motewise_tools.bench.papers.trials import METHODS, answer, rates, remove, table, timed

FOLDS = 5
SMALL_SET, SMALL_SET_REPEATS = 1000, 10
# The literal method and SVR fit models for each pattern of gaps, which would take days in full.
SAMPLE_TRAIN, SAMPLE_TEST, SAMPLE_PATTERNS = 1000, 240, 6


@dataclass
class Result:
    channels: int
    # By method and number of gaps: each fold's sets and truth.
    answers: dict = field(default_factory=lambda: defaultdict(list))
    proba: dict = field(default_factory=lambda: defaultdict(list))  # of the full trial, by gaps
    seconds: dict = field(default_factory=lambda: defaultdict(lambda: np.zeros(2)))
    model_bytes: int = 0

    def joined(self, method: str, gaps: int) -> tuple[np.ndarray, np.ndarray]:
        sets, truth = zip(*self.answers[method, gaps], strict=True)
        return np.concatenate(sets), np.concatenate(truth)

    def error_at(self, gaps: int, imprecision: float) -> float:
        """The full trial's error if that per cent of rows, the least sure, get two classes."""
        proba, truth = np.concatenate(self.proba[gaps]), self.joined("full", gaps)[1]
        ranked = np.argsort(-proba, axis=1, kind="stable")
        runner_up = np.take_along_axis(proba, ranked[:, 1:2], 1).ravel()
        paired = np.argsort(-runner_up, kind="stable")[: int(len(truth) * imprecision / 100)]
        right = ranked[:, 0] == truth
        right[paired] |= ranked[paired, 1] == truth[paired]
        return 100 * float(1 - right.mean())


def measure(name: str, x: np.ndarray, y: np.ndarray) -> Result:
    result = Result(x.shape[1])
    folds = list(StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(x, y))
    for trial in (_full_trial, _sampled_trial):
        rng = np.random.default_rng(0)
        for fold in folds:
            trial(result, name, x, y, fold, rng)
    return result


def _full_trial(
    result: Result, name: str, x: np.ndarray, y: np.ndarray, fold: tuple, rng: np.random.Generator
) -> None:
    train, test = fold
    model = METHODS["default"]().fit(x[train], y[train])
    result.model_bytes = max(result.model_bytes, len(model.to_bytes()))
    test = np.tile(test, SMALL_SET_REPEATS if len(x) < SMALL_SET else 1)
    for gaps in TABLE_2[name]:
        rows = remove(x[test], gaps, rng)
        result.answers["full", gaps].append((model.predict_set(rows), y[test]))
        result.proba[gaps].append(model.predict_proba(rows))


def _sampled_trial(
    result: Result, name: str, x: np.ndarray, y: np.ndarray, fold: tuple, rng: np.random.Generator
) -> None:
    train, test = fold
    train, test = rng.permutation(train)[:SAMPLE_TRAIN], rng.permutation(test)[:SAMPLE_TEST]
    trials = {gaps: remove(x[test], gaps, rng, SAMPLE_PATTERNS) for gaps in TABLE_2[name]}
    for method, make in METHODS.items():
        model, seconds = timed(make().fit, x[train], y[train])
        result.seconds[method][0] += seconds / FOLDS
        for gaps, rows in trials.items():
            sets, seconds = timed(answer, model, rows, y.max() + 1)
            result.seconds[method][1] += seconds / FOLDS / len(trials)
            result.answers[method, gaps].append((sets, y[test]))


def table_2(results: dict[str, Result]) -> str:
    rows: dict[str, dict] = {}
    for name, result in results.items():
        for gaps, cell in TABLE_2[name].items():
            ours = {method: rates(*result.joined(method, gaps)) for method in (*METHODS, "full")}
            rows[f"{name} {gaps}"] = {
                **{m: (getattr(cell, m), ours.pop(m)[0]) for m in ("mean", "knn", "svr")},
                "published": (cell.error, cell.imprecision),
                **ours,
                "matched": result.error_at(gaps, cell.imprecision),
            }
    columns = next(iter(rows.values()))
    rows["average"] = {c: np.mean([row[c] for row in rows.values()], 0) for c in columns}
    title = (
        "Table 2, per cent. Baselines: published/measured error. Others: error/imprecision.\n"
        f"Each fold is cut to {SAMPLE_TRAIN} training rows, and {SAMPLE_TEST} test rows with "
        f"{SAMPLE_PATTERNS} patterns of gaps.\n"
        "scaled: the literal method on channels mapped to 0-1. full: the default on all rows,\n"
        "each with its own gaps. matched: its error at the published imprecision."
    )
    return table(title, rows)


def table_3(results: dict[str, Result]) -> str:
    rows = {
        name: {
            "published svr": TABLE_3[name][:2],
            "published": TABLE_3[name][2:],
            **{method: result.seconds[method] for method in ("svr", "literal", "default")},
        }
        for name, result in results.items()
    }
    title = (
        "Table 3, seconds to train/test one cut fold. Published times are from another machine.\n"
        "Our svr and literal fit their imputers while testing, once they see the gaps."
    )
    return table(title, rows, digits=3)


def goals(results: dict[str, Result]) -> Iterator[Goal]:
    cells = [(results[name], n, cell) for name in results for n, cell in TABLE_2[name].items()]
    forced = float(np.mean([result.error_at(n, 0) for result, n, _ in cells]))
    yield Goal(f"error with one class: {forced:.2f}%; at most 8.7", forced <= 8.7)
    matched = np.array([result.error_at(n, cell.imprecision) for result, n, cell in cells])
    mean = float(matched.mean())
    yield Goal(f"error at the published imprecision: {mean:.2f}%; at most 6.2", mean <= 6.2)
    wins = int(np.sum(matched < [cell.error for *_, cell in cells]))
    yield Goal(f"published cells beaten: {wins} of {len(cells)}; at least 16", wins >= 16)
    answers = [result.joined("full", n) for result, n, _ in cells]
    missed = max(rates(*pair)[0] for pair in answers)
    yield Goal(f"sets that miss, in the worst cell: {missed:.1f}%; at most 7", missed <= 7)
    size = float(np.mean([sets.sum(1).mean() for sets, _ in answers]))
    yield Goal(f"classes in a set: {size:.2f}; at most 1.2", size <= 1.2)
    for name, result in results.items():
        kb, limit = result.model_bytes / 1024, 64 if result.channels > 19 else 32
        yield Goal(f"model for {name}: {kb:.1f} KB; at most {limit}", kb <= limit)
