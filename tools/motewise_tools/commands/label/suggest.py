from pathlib import Path
from typing import Annotated

import typer

from motewise_tools.daily.options import SiteOption, Zone


def command(
    count: Annotated[int, typer.Option(min=1, max=50, metavar="N", help="At most so many.")] = 5,
    zone: Zone = None,
    site: SiteOption = Path(),
) -> None:
    """Point to the past stretches most worth labelling, the best first."""
    from motewise_sink.moments import Moments
    from motewise_sink.suggestions import suggestions
    from motewise_tools.daily.labelling import open_zone
    from motewise_tools.daily.stored import history_of
    from motewise_tools.daily.typed_times import shown

    config, zone = open_zone(site, zone)
    with history_of(config) as history:
        found = suggestions(Moments(history, zone, config.zones[zone]), count)
    for start, end, why in found:
        print(f'--from "{shown(start)}" --to "{shown(end)}"  # {why}')
    if not found:
        print(f"{zone} has no unlabelled stretch with readings that would add anything")
