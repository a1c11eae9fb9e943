from pathlib import Path
from typing import Annotated

import typer

from motewise_tools.daily.options import SiteArgument


def command(
    out: Annotated[Path, typer.Option(metavar="FILE", help="The .tar.gz to write.")],
    site: SiteArgument = Path(),
) -> None:
    """Save a site's settings, secrets, history and learning. The sink may be running."""
    from motewise_tools.daily.backing_up import OUTSIDE, back_up
    from motewise_tools.offline.terminal import tell, working

    with working("Backing up"):
        backup = back_up(site, out)
    tell(
        f"{path} is not in the site's folder; it is saved under {OUTSIDE}/"
        for path in backup.outside
    )
    if out.stat().st_mode & 0o077:
        tell([f"{out} holds secrets, but its file system cannot keep it from other users"])
    print(f"{out}: {len(backup.names)} files. To restore, stop the sink and unpack it with tar")
