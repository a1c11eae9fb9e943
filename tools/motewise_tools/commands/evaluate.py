from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from motewise_tools.tables.options import TableOptions, with_table_options


@with_table_options
def command(
    file: Annotated[Path, typer.Argument(help="A table with a column of classes.")],
    table_options: TableOptions,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The HTML report. Default: NAME-report.html, here."),
    ] = None,
    method: Annotated[
        Literal["credal", "interval", "mean", "knn", "svr"],
        typer.Option(help="What `train` makes, the published method, or one of its baselines."),
    ] = "credal",
    split: Annotated[
        Literal["auto", "group", "time", "random"],
        typer.Option(help="What is held out together. auto keeps ordered rows together."),
    ] = "auto",
    folds: Annotated[int, typer.Option(min=2, max=20, help="Parts held out in turn.")] = 5,
    risk: Annotated[float, typer.Option(help="How often a set may miss the truth.")] = 0.05,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same report.")] = 0,
) -> None:
    """Test a method on held-out rows of a table, and write a report with plots."""
    from motewise_tools.offline import terminal
    from motewise_tools.tables.output import check_target, replacing

    out = out or Path(f"{file.stem}-report.html")
    check_target(out, file)
    with terminal.working("Reading"):
        from motewise_tools.offline import report
        from motewise_tools.offline.evaluation import evaluate, make_estimator
        from motewise_tools.offline.examples import read_examples
        from motewise_tools.offline.splits import choose_split

        examples = read_examples(file, table_options)
        held = choose_split(examples, split, seed)
        estimator = partial(make_estimator, method, risk, seed)
        estimator()  # loads scikit-learn while there is a spinner
    terminal.tell(examples.notes)
    result = evaluate(examples, held, estimator, folds, seed, terminal.track)
    rows, columns = examples.readings.shape
    how = (
        f"{rows} labelled rows, {columns} readings, {len(examples.classes)} classes. "
        f"Method {method}, tested in {result.folds} folds by holding out {held}."
    )
    with terminal.working("Drawing"), replacing(out) as draft:
        page = report.to_html(typer.format_filename(file.name), how, examples, result)
        draft.write_text(page, encoding="utf-8")
    terminal.tell(report.warnings(result))
    typer.echo(how)
    for title, figure in report.headline(result).items():
        typer.echo(f"  {title:<26}{figure:>7}")
    typer.echo(f"The sensor that matters most is {result.sensors[0].name}. Report: {out}")
