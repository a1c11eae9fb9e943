import time
from pathlib import Path
from typing import Annotated

import typer

from motewise_tools.tables.options import TableOptions, with_table_options


@with_table_options
def command(
    file: Annotated[Path, typer.Argument(help="A recording, with --label naming its classes.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The CSV file of answers to write.")],
    table_options: TableOptions,
    node: Annotated[
        list[str] | None, typer.Option(metavar="NAME=GLOB", help="A node's columns. Repeatable.")
    ] = None,
    risk: Annotated[float, typer.Option(help="How often a set may miss the truth.")] = 0.05,
    rule: Annotated[str, typer.Option(help="How evidence is combined.")] = "learned",
    predictor: Annotated[str, typer.Option(help="How ARC fills gaps.")] = "auto",
) -> None:
    """Play a recording through the whole network, in virtual time."""
    started = time.monotonic()
    from motewise_tools.offline import terminal
    from motewise_tools.recording import node_columns
    from motewise_tools.replay import Replay, summary
    from motewise_tools.tables import read_table
    from motewise_tools.tables.answers import write_answers
    from motewise_tools.tables.output import check_target
    from motewise_tools.tables.spelling import listed

    check_target(out, file)
    with terminal.working("Reading"):
        table = read_table(file, table_options, exact_dates=False)
    nodes = node_columns(table, node or [])
    unused = table.readings.columns.difference([c for own in nodes.values() for c in own])
    terminal.tell(table.notes + [f"No --node matches {listed(unused)}."] * bool(len(unused)))
    result = Replay(table, nodes, risk, rule, predictor).run(terminal.track)
    rows = table.row_of_input
    details = {name: [column[row] for row in rows] for name, column in result.details.items()}
    write_answers(out, result.classes, result.proba[rows], result.sets[rows], details, source=file)
    typer.echo(f"Wrote {len(rows):,} answers to {out} in {time.monotonic() - started:.1f} s.")
    typer.echo(summary(result, table, len(nodes)))
