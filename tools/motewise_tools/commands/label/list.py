from pathlib import Path
from typing import Annotated

import typer

from motewise_tools.daily.options import SiteOption, Zone


def command(
    count: Annotated[int, typer.Option(min=1, max=10**9, metavar="N", help="How many.")] = 20,
    zone: Zone = None,
    site: SiteOption = Path(),
) -> None:
    """List the latest labels as they were given, each with its number for undo."""
    from motewise_sink.store import History
    from motewise_tools.daily.labelling import open_zone
    from motewise_tools.daily.typed_times import shown

    config, zone = open_zone(site, zone)
    with History(config.store.path) as history:
        log = history.label_log(zone, count)
    for label in reversed(log):
        span = f"{shown(label.start):<19} to {shown(label.end):<19}"
        origin = label.origin + ", undone" * label.undone
        print(f"{label.action:>4}  {span}  {label.name or '(no label)'}  ({origin})")
    if not log:
        print(f"{zone} has no labels yet")
