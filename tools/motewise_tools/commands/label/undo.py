from pathlib import Path
from typing import Annotated

import typer

from motewise_tools.daily.options import SiteOption, Zone


def command(
    action: Annotated[
        int | None, typer.Argument(min=1, max=2**53, help="A number from `label list`.")
    ] = None,
    zone: Zone = None,
    site: SiteOption = Path(),
) -> None:
    """Take back a label or a whole import; by default, the latest."""
    from motewise_sink.commands import Undo
    from motewise_tools.daily.labelling import carry_out, open_zone

    carry_out(*open_zone(site, zone), Undo(action))
