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
    from motewise_tools.daily.labelling import open_zone
    from motewise_tools.daily.stored import history_of
    from motewise_tools.daily.typed_times import shown

    config, zone = open_zone(site, zone)
    with history_of(config) as history:
        log = history.label_log(zone, count)
    for label in reversed(log):
        ending = label.start == label.end
        span = f"{shown(label.start):<19}" + ("" if ending else f" to {shown(label.end)}")
        name = label.name or ("(label ended)" if ending else "(no label)")
        origin = label.origin + ", undone" * label.undone
        print(f"{label.action:>4}  {span:<42}  {name}  ({origin})")
    if not log:
        print(f"{zone} has no labels yet")
