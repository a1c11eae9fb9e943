"""An evaluation as a few lines of text, and as one HTML file that loads nothing."""

from base64 import b64encode

from jinja2 import Environment, PackageLoader, StrictUndefined

from motewise_tools.offline import plots
from motewise_tools.offline.evaluation import Evaluation
from motewise_tools.offline.examples import Examples

FIGURES = (
    (
        "Error against imprecision",
        "Wider sets miss less often. Each line is what any width would give. Risk moves the dot.",
        plots.error_against_imprecision,
    ),
    (
        "Error as sensors are lost",
        "Sensors are lost at random. Sets should widen, so that they miss no more often.",
        plots.error_as_sensors_die,
    ),
    (
        "Calibration",
        "Below the dashed line the model is too sure of itself. A larger dot holds more rows.",
        plots.calibration,
    ),
    (
        "Confusion",
        "Rows by true and answered class. The shade is the share of the true class.",
        plots.confusion,
    ),
    (
        "Margin curves",
        "The margin is the truth's probability less that of its best rival. Left of 0 is an error.",
        plots.margin_curves,
    ),
    (
        "Which sensor matters most",
        "A sensor that others can stand in for scores little here, however good it is alone.",
        plots.sensor_worth,
    ),
)


def headline(evaluation: Evaluation) -> dict[str, str]:
    whole = evaluation.whole
    return {
        "Best class is wrong": f"{whole.error:.1%}",
        "Majority class is wrong": f"{evaluation.majority_error:.1%}",
        "Set misses the truth": f"{whole.missed:.1%}",
        "Set has several classes": f"{whole.imprecision:.1%}",
        "Calibration error": f"{whole.calibration_error:.3f}",
    }


def warnings(evaluation: Evaluation) -> list[str]:
    found = [
        f"all rows of class {name} were held out at once, so they count as errors: record it again"
        for name in evaluation.unseen
    ]
    if evaluation.whole.error >= evaluation.majority_error:
        found.append("the model does no better than always answering the commonest class")
    return found


def to_html(name: str, method: str, examples: Examples, evaluation: Evaluation) -> str:
    """`name` is the table's, and `method` a sentence on how it was tested."""
    classes, whole = list(examples.classes), evaluation.whole
    counts = whole.confusion
    templates = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined
    )
    templates.filters["percent"] = "{:.1%}".format
    return templates.get_template("report.html").render(
        name=name,
        method=method,
        headline=headline(evaluation),
        warnings=warnings(evaluation),
        notes=examples.notes,
        evaluation=evaluation,
        figures=[
            (title, caption, b64encode(plots.to_svg(plot, evaluation, classes)).decode())
            for title, caption, plot in FIGURES
        ],
        classes=[
            (
                label,
                counts[i].sum(),
                1 - counts[i, i] / counts[i].sum(),
                1 - whole.sets[whole.truth == i, i].mean(),
            )
            for i, label in enumerate(classes)
        ],
    )
