import io
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from motewise_tools.tables.options import TableOptions, with_table_options


@with_table_options
def command(
    model: Annotated[Path, typer.Argument(help="A model file from `motewise train`.")],
    file: Annotated[Path, typer.Argument(help="A table; columns are matched by name.")],
    table_options: TableOptions,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write here, not to standard output.")
    ] = None,
) -> None:
    """Answer each row of a table, as CSV."""
    from motewise_tools.offline import terminal
    from motewise_tools.tables.output import check_target

    if out:
        check_target(out, file, model)
    with terminal.working("Classifying"):
        from motewise_tools.offline.classifying import classify, load_model
        from motewise_tools.tables.answers import write_answers

        classifier = load_model(model)
        answers = classify(classifier, file, table_options)
    terminal.tell(answers.notes)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # the same CSV in any locale
    target = out or sys.stdout
    # A spinner would be drawn among answers that go to the terminal.
    with terminal.working("Writing") if out else nullcontext():
        write_answers(target, classifier.classes, answers.proba, answers.sets, answers.extra)
