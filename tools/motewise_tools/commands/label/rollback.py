from pathlib import Path
from typing import Annotated

import typer

from motewise_tools.daily.options import SiteOption, Zone


def command(
    version: Annotated[int | None, typer.Argument(help="A number from `label models`.")] = None,
    zone: Zone = None,
    site: SiteOption = Path(),
) -> None:
    """Put another model in use; by default, the one before."""
    from motewise_sink.commands import Rollback
    from motewise_tools.daily.labelling import carry_out, open_zone

    carry_out(*open_zone(site, zone), Rollback(version))
