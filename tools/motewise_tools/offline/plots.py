"""The report's plots, each as an SVG image."""

import io
import warnings
from collections.abc import Callable

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from motewise.learn import scores
from motewise_tools.offline.evaluation import Evaluation

BLUE, ORANGE, GREEN, GREY = "#0072b2", "#d55e00", "#009e73", "#6b7280"  # safe for colour blindness
FEWEST_IN_BIN = 10
MOST_SENSORS = 12
MOST_NAMED_CLASSES = 32
MOST_COUNTED_CLASSES = 12
STYLE = {
    "svg.fonttype": "none",  # the browser has fonts for every script
    "svg.hashsalt": "motewise",
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}

Plot = Callable[[Axes, Evaluation, list[str]], None]


def to_svg(plot: Plot, evaluation: Evaluation, classes: list[str]) -> bytes:
    image = io.BytesIO()
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(5.2, 3.8), layout="constrained")
        plot(figure.add_subplot(), evaluation, classes)
        figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})
    return image.getvalue()


def _finish(axes: Axes, x: str, y: str, percent_x: bool = False) -> None:
    axes.set(xlabel=x, ylabel=y)
    axes.set_ylim(bottom=0)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    if percent_x:
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.25)
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2)


def _majority_line(axes: Axes, evaluation: Evaluation) -> None:
    axes.axhline(evaluation.majority_error, color=GREY, ls="--", label="Majority class")


def _short(name: str) -> str:
    return name if len(name) <= 22 else f"{name[:8]}…{name[-13:]}"


def _losses_shown(evaluation: Evaluation) -> list[tuple[int, str, str]]:
    """No loss, and about half of the sensors lost: each with its name and colour."""
    count = len(evaluation.sensors)
    half = max(lost for lost in evaluation.by_loss if lost <= count / 2)
    shown = [(0, "No sensor lost", BLUE), (half, f"{half} of {count} lost", ORANGE)]
    return shown if half else shown[:1]


def error_against_imprecision(axes: Axes, evaluation: Evaluation, classes: list[str]) -> None:
    for lost, name, colour in _losses_shown(evaluation):
        trial = evaluation.by_loss[lost]
        curve = [trial.with_threshold(t) for t in [*np.geomspace(1, 1e-4, 60), 0]]
        axes.plot([t.imprecision for t in curve], [t.missed for t in curve], c=colour, label=name)
        axes.plot(trial.imprecision, trial.missed, "o", color=colour, clip_on=False)
    axes.plot([], [], "o", color=GREY, label="The sets as answered")
    _finish(axes, "Answers with several classes", "Sets that miss the truth", percent_x=True)


def error_as_sensors_die(axes: Axes, evaluation: Evaluation, classes: list[str]) -> None:
    lost, trials = list(evaluation.by_loss), evaluation.by_loss.values()
    axes.plot(lost, [t.error for t in trials], "o-", color=BLUE, label="Best class is wrong")
    axes.plot(lost, [t.missed for t in trials], "s-", color=ORANGE, label="Set misses the truth")
    axes.plot(lost, [t.imprecision for t in trials], ":", color=GREEN, label="Several classes")
    _majority_line(axes, evaluation)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    _finish(axes, f"Sensors lost, of {len(evaluation.sensors)}", "Share of rows")


def calibration(axes: Axes, evaluation: Evaluation, classes: list[str]) -> None:
    axes.plot([0, 1], [0, 1], color=GREY, ls="--", label="Perfect")
    for lost, name, colour in _losses_shown(evaluation):
        trial = evaluation.by_loss[lost]
        confidence, right = trial.proba.max(axis=1), trial.proba.argmax(axis=1) == trial.truth
        rows, claimed, earned = (
            np.histogram(confidence.clip(0, 1), scores.CONFIDENCE_BINS, (0, 1), weights=weights)[0]
            for weights in (None, confidence, right.astype(float))
        )
        shown = rows >= min(FEWEST_IN_BIN, rows.max())
        x, y = (total[shown] / rows[shown] for total in (claimed, earned))
        axes.plot(x, y, color=colour, label=name, linewidth=1)
        axes.scatter(x, y, s=6 + 200 * rows[shown] / rows.sum(), color=colour, clip_on=False)
    _finish(axes, "Probability given to the best class", "How often it is right", percent_x=True)


def confusion(axes: Axes, evaluation: Evaluation, classes: list[str]) -> None:
    counts = evaluation.whole.confusion
    shares = counts / counts.sum(axis=1, keepdims=True)
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1, rasterized=counts.size > 1024)
    axes.invert_yaxis()
    axes.set(xlabel="Best class answered", ylabel="True class")
    if len(classes) <= MOST_NAMED_CLASSES:
        middles, names = np.arange(len(classes)) + 0.5, [_short(name) for name in classes]
        size = min(9, 120 / len(classes))
        slant = {"rotation": 40, "ha": "right"} if sum(map(len, names)) > 30 else {}
        axes.set_xticks(middles, names, fontsize=size, **slant)  # type: ignore[arg-type]
        axes.set_yticks(middles, names, fontsize=size)
    if len(classes) <= MOST_COUNTED_CLASSES:
        for true, best in np.argwhere(counts):
            colour = "white" if shares[true, best] > 0.55 else "black"
            text, size = str(counts[true, best]), min(9, 70 / len(classes))
            axes.text(best + 0.5, true + 0.5, text, ha="center", va="center", c=colour, size=size)


def margin_curves(axes: Axes, evaluation: Evaluation, classes: list[str]) -> None:
    shares = np.linspace(0, 1, 401)
    for lost, name, colour in _losses_shown(evaluation):
        trial = evaluation.by_loss[lost]
        margins = scores.margins(trial.proba, trial.truth)
        axes.plot(np.quantile(margins, shares), shares, color=colour, label=name)
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.set_xlim(-1.02, 1.02)
    _finish(axes, "Margin", "Rows with at most this margin")


def sensor_worth(axes: Axes, evaluation: Evaluation, classes: list[str]) -> None:
    shown = evaluation.sensors[:MOST_SENSORS]
    axes.barh(range(len(shown)), [100 * sensor.error_added for sensor in shown], color=BLUE)
    axes.set_yticks(range(len(shown)), [_short(sensor.name) for sensor in shown])
    axes.invert_yaxis()
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.grid(axis="x", alpha=0.25)
    axes.set_xlabel("Points of error added when it is lost")
