from pathlib import Path
from typing import Annotated

import typer


def command(
    data: Annotated[
        Path,
        typer.Option(
            help="A folder with breast, iris, seeds, wine, segment, satimage and transformer.csv."
        ),
    ],
    check: Annotated[bool, typer.Option("--check", help="Exit 1 if a goal is missed.")] = False,
) -> None:
    """Repeat the evidence paper's experiments: published, literal and default side by side."""
    from threadpoolctl import threadpool_limits

    from motewise_tools.bench import goals, papers

    with threadpool_limits(1):
        goals.report(papers.measure(data), check)
