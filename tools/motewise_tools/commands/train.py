from pathlib import Path
from typing import Annotated

import typer

from motewise_tools.tables.options import TableOptions, with_table_options


@with_table_options
def command(
    file: Annotated[Path, typer.Argument(help="A table with a column of classes.")],
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The model file to write.")],
    table_options: TableOptions,
    risk: Annotated[float, typer.Option(help="How often a set may miss the truth.")] = 0.05,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same model.")] = 0,
) -> None:
    """Train a node-sized model on a labelled table."""
    from motewise_tools.offline import terminal
    from motewise_tools.tables.output import check_target, replacing

    check_target(out, file)
    with terminal.working("Reading"):
        from motewise.learn import CredalClassifier
        from motewise_tools.offline.examples import read_examples
        from motewise_tools.offline.splits import choose_split
        from motewise_tools.tables.spelling import listed

        examples = read_examples(file, table_options)
    terminal.tell(examples.notes)
    with terminal.working("Training"):
        model = CredalClassifier(risk=risk, random_state=seed)
        model.fit(examples.readings, examples.labels, groups=choose_split(examples).stretches)
    with replacing(out) as draft:
        size = draft.write_bytes(model.to_bytes())
    rows, columns = examples.readings.shape
    typer.echo(f"Wrote {out} ({size / 1024:.1f} KB), trained on {rows} rows.")
    typer.echo(f"{columns} readings: {listed(examples.readings)}")
    typer.echo(f"{len(examples.classes)} classes: {listed(examples.classes)}")
